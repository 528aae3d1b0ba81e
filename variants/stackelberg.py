"""The Stackelberg GAN of Zhang et al. (arXiv:1811.08010): several generators and one discriminator. Score: the logit.

Departures: the generators share one batch, so the losses are means over them where the paper has sums; and there is
no which-generator classifier, which the authors' MNIST code adds.
"""

import torch
from torch import Tensor, nn

from bench import Architecture, Networks
from bench.plugins.settings import Training
from bench.settings import Count

from .nsgan import NSGAN


class Mixture(nn.ModuleList):
    """In training each generator takes an equal part of the batch. In evaluation each sample draws its generator."""

    def forward(self, z: Tensor) -> Tensor:
        if self.training:
            return torch.cat([generator(part) for generator, part in zip(self, z.chunk(len(self)), strict=True)])
        drawn = torch.randint(len(self), (len(z),), device="cpu")
        samples = torch.cat([self[index](z[drawn == index]) for index in drawn.unique().tolist()])
        return samples[drawn.argsort(stable=True).argsort()]


class Stackelberg(NSGAN):
    conditionings = ("none",)
    paper = {"lr": 2e-4, "betas": (0.5, 0.999), "generators": 10}
    paper_on_points = paper | {"generators": 8}
    departures = ("the generators share one batch", "no classifier of which generator made a sample")

    generators: Count = 8

    def objection(self, training: Training, batch_size: int) -> str | None:
        if batch_size % self.generators or batch_size == self.generators:
            return f"needs a batch of {self.generators} equal parts, each of two samples or more, not {batch_size}"
        return None

    def networks(self, architecture: Architecture) -> Networks:
        return Networks(Mixture(architecture.generator() for _ in range(self.generators)), architecture.critic())
