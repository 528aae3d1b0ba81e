"""VEEGAN, by Srivastava et al. (arXiv:1705.07761). Score: minus the logit of the pair.

A reconstructor F maps samples back to noise, and D tells pairs (z, G(z)) from pairs (F(x), x).
With the authors' settings for points, one mode of the ring remains.
"""

import torch
from torch import Tensor, nn

from bench import Architecture, Batch, Loss, Networks, Phase, Variant
from bench.settings import NonNegative

from .gan import logistic

HIDDEN = 128


class PairCritic(nn.Module):
    """The logit that a pair is generated, from the architecture's encoder and one joint layer."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.sample = architecture.encoder(HIDDEN)
        self.noise = nn.Linear(architecture.latent, HIDDEN, bias=False)
        self.joint = nn.Sequential(nn.LeakyReLU(0.2), nn.Linear(HIDDEN, 1), nn.Flatten(0))

    def forward(self, z: Tensor, samples: Tensor) -> Tensor:
        return self.joint(self.sample(samples) + self.noise(z))


class VEEGAN(Variant):
    threshold = 0.0
    paper_on_points = {"lr": 1e-3, "latent": 254}

    reconstruction: NonNegative = 1.0
    spread: NonNegative = 1.0
    """Deviation of the Gaussian around F(x) that D sees a sample from."""

    def networks(self, architecture: Architecture) -> Networks:
        reconstructor = architecture.encoder(architecture.latent)
        return Networks(architecture.generator(), PairCritic(architecture), reconstructor=reconstructor)

    def phases(self, d_steps: int) -> list[Phase]:
        return [Phase(self.d_loss, ("d",), d_steps), Phase(self.g_loss, ("g", "reconstructor"))]

    def scores(self, nets: Networks, batch: Batch) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            inferred = nets["reconstructor"](batch.real) + self.spread * torch.randn_like(batch.z)
        return -nets.d(inferred, batch.real), -nets.d(batch.z, batch.fake)

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, fake = self.scores(nets, batch)
        return Loss(logistic(real, fake), scores=(real, fake))

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        """F appears only in the second term, so one backward pass gives both G and F their own gradient."""
        error = (batch.z - nets["reconstructor"](batch.fake)).square().sum(1).mean() / 2
        return Loss(nets.d(batch.z, batch.fake).mean() + self.reconstruction * error, noise_error=error)
