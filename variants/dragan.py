"""DRAGAN, by Kodali et al. (arXiv:1705.07215): a unit-slope penalty near the real samples. Score: the logit.

The perturbation is one-sided, as in the authors' code.
Departures on images: layer norm in D and twice their rate. Without the norm, the penalty keeps D from learning.
"""

import torch

from bench import Batch, Loss, Networks
from bench.settings import NonNegative

from ._slopes import uniform_per_sample, unit_slope_penalty
from .nsgan import NSGAN


class DRAGAN(NSGAN):
    defaults = {"betas": (0.5, 0.9), "d_norm": "layer"}
    point_defaults = {"lr": 1e-4, "d_norm": "none", "penalty": 0.1}
    paper = {"optimizer": "adam", "lr": 1e-4, "betas": (0.5, 0.9), "d_norm": "none", "penalty": 10.0}

    penalty: NonNegative = 10.0

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        plain, real = super().d_loss(nets, batch), batch.real
        nearby = real + uniform_per_sample(real) * 0.5 * real.std(correction=0) * torch.rand_like(real)
        penalty = unit_slope_penalty(nets.d, nearby)
        return Loss(plain.value + self.penalty * penalty, plain.scores, gradient_penalty=penalty)
