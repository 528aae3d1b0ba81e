"""The variational autoencoder of Kingma and Welling (arXiv:1312.6114), as a reference that is no GAN.

The generator is the decoder, and a sample is its mean. Pixels are Bernoulli; points are Gaussian, with a learnt
deviation. The loss is the negative ELBO of one sample in nats, without the Gaussian's constant.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from bench import Architecture, Batch, Loss, Networks, Phase, Variant
from bench.plugins.settings import Training

LOG_VARIANCE = -20.0, 10.0
"""Bounds that only an untrained encoder reaches."""


def divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Of each sample's posterior from N(0, I)."""
    return (mean.square() + log_variance.exp() - 1 - log_variance).sum(1) / 2


class PixelDecoder(nn.Module):
    """A pixel's mean in [-1, 1] is tanh(a), so its logit is 2a. The loss takes a, as tanh rounds to ±1."""

    def __init__(self, generator: nn.Module, bounded: bool) -> None:
        super().__init__()
        if isinstance(generator, nn.Sequential) and isinstance(generator[-1], nn.Tanh):
            generator, bounded = generator[:-1], False
        self.generator, self.bounded = generator, bounded

    def forward(self, z: Tensor, real: Tensor | None = None) -> Tensor:
        """The mean, or the negative log-likelihood of each real sample."""
        values = self.generator(z).float()
        values = values.clamp(-1 + 1e-6, 1 - 1e-6).atanh() if self.bounded else values
        if real is None:
            return values.tanh()
        return binary_cross_entropy_with_logits(2 * values, (real + 1) / 2, reduction="none").flatten(1).sum(1)


class PointDecoder(nn.Module):
    def __init__(self, generator: nn.Module) -> None:
        super().__init__()
        self.generator, self.log_deviation = generator, nn.Parameter(torch.tensor(-2.0))

    def forward(self, z: Tensor, real: Tensor | None = None) -> Tensor:
        mean = self.generator(z)
        if real is None:
            return mean
        return (((real - mean) / self.log_deviation.exp()).square() / 2 + self.log_deviation).sum(1)


class VAE(Variant):
    revision = 1
    defaults = {"lr": 1e-3, "betas": (0.9, 0.999)}
    paper = {**defaults, "latent": 20}

    def objection(self, training: Training, batch_size: int) -> str | None:
        return None if training.noise == "normal" else "has a normal prior; set `noise: normal` in its entry"

    def networks(self, architecture: Architecture) -> Networks:
        generator, points = architecture.generator(), architecture.takes == "points"
        decoder = PointDecoder(generator) if points else PixelDecoder(generator, architecture.bounded)
        return Networks(decoder, encoder=architecture.encoder(2 * architecture.latent))

    def phases(self, d_steps: int) -> list[Phase]:
        return [Phase(self.g_loss, ("g", "encoder"), fakes=False)]

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        mean, log_variance = nets["encoder"](batch.real).float().chunk(2, 1)
        log_variance = log_variance.clamp(*LOG_VARIANCE)
        error = nets.g(mean + (log_variance / 2).exp() * batch.z, batch.real).mean()
        prior = divergence(mean, log_variance).mean()
        return Loss(error + prior, reconstruction_error=error, prior_divergence=prior)
