"""InfoGAN, by Chen et al. (arXiv:1606.03657), with its codes for MNIST. It needs no labels. Score: the logit.

G takes codes beside the noise, and a head Q on D's trunk recovers them. The codes are read off the end of z: one value
picks the category, and the rest are the continuous codes.
"""

from dataclasses import replace
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus

from bench import Architecture, Batch, Loss, Networks, Variant
from bench.nets.conditioning import one_hot
from bench.plugins.settings import Training
from bench.settings import NUMBER, Count, NonNegative

from ._heads import HeadedCritic
from .gan import logistic


class Codes(nn.Module):
    """From z to G's input: the noise, the one-hot category and the continuous codes."""

    def __init__(self, categories: int, continuous: int) -> None:
        super().__init__()
        self.categories, self.continuous = categories, continuous

    def parts(self, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        noise, choice, codes = z.split([z.shape[1] - 1 - self.continuous, 1, self.continuous], 1)
        return noise, ((choice[:, 0] + 1) * (self.categories / 2)).long().clamp(0, self.categories - 1), codes

    def forward(self, z: Tensor) -> Tensor:
        noise, category, codes = self.parts(z)
        return torch.cat([noise, one_hot(category, self.categories, z), codes], 1)


class InfoGAN(Variant):
    revision = 1
    defaults = {"g_lr": 1e-3, "d_lr": 2e-4, "noise": "uniform"}
    threshold = 0.0
    paper = {"g_lr": 1e-3, "d_lr": 2e-4, "latent": 62, "categories": 10, "continuous": 2, "information": 1.0}

    categories: Count = 10
    continuous: Annotated[int, Field(ge=0), NUMBER] = 2
    information: NonNegative = 1.0

    def objection(self, training: Training, batch_size: int) -> str | None:
        return None if training.noise == "uniform" else "draws its codes from `noise: uniform`; set that in its entry"

    def noise_shape(self, architecture: Architecture) -> tuple[int, ...]:
        return (architecture.latent + 1 + self.continuous,)

    def networks(self, architecture: Architecture) -> Networks:
        codes = self.categories + self.continuous
        generator = replace(architecture, latent=architecture.latent + codes).generator()
        trunk, features = architecture.trunk()
        critic = HeadedCritic(trunk, architecture.head(features, 1), [architecture.linear(features, codes)])
        return Networks(nn.Sequential(Codes(self.categories, self.continuous), generator), critic)

    def code_loss(self, guesses: Tensor, z: Tensor) -> Tensor:
        """With Q's variance fixed at 1."""
        _, category, codes = Codes(self.categories, self.continuous).parts(z)
        logits, means = guesses.split([self.categories, self.continuous], 1)
        return cross_entropy(logits, category) + (means - codes).square().sum(1).mean() / 2

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, (fake, guesses) = nets.d(batch.real), nets.d(batch.fake, heads=True)
        codes = self.code_loss(guesses, batch.z)
        return Loss(logistic(real, fake) + self.information * codes, (real, fake), code_loss=codes)

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        fake, guesses = nets.d(batch.fake, heads=True)
        return Loss(softplus(-fake).mean() + self.information * self.code_loss(guesses, batch.z))
