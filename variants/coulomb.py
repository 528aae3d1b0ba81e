"""The Coulomb GAN of Unterthiner et al. (arXiv:1708.08819), with the signs of their code. Score: minus the potential.

D learns the potential of the batch, in which fakes are positive charges and real samples negative; G moves down it.
Departure: Adam at 5e-4 with β1 = 0.5. At their 1e-4 and 0.9, images stay noise for thousands of steps.
"""

import torch
from torch import Tensor

from bench import Batch, Loss, Networks, Variant
from bench.settings import Positive

from ._distances import squared_distances


class Coulomb(Variant):
    defaults = {"lr": 5e-4, "d_norm": "none"}
    threshold = 0.0
    paper = {"lr": 1e-4, "betas": (0.9, 0.999), "latent": 32, "dimension": 3.0, "epsilon": 1.0}

    dimension: Positive = 3.0
    epsilon: Positive = 1.0

    def scores(self, nets: Networks, batch: Batch) -> tuple[Tensor, Tensor]:
        return -nets.d(batch.real), -nets.d(batch.fake)

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        kernel = (squared_distances(batch.real, batch.fake) + self.epsilon**2) ** (1 - self.dimension / 2)
        with_real, with_fake = kernel.chunk(2, dim=1)
        scores = self.scores(nets, batch)
        errors = -torch.cat(scores) - (with_fake.mean(1) - with_real.mean(1))
        return Loss(2 * errors.square().mean(), scores)

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        return Loss(nets.d(batch.fake).mean())
