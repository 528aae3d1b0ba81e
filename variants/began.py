"""BEGAN, by Berthelot, Schumm and Metz (arXiv:1703.10717). Score: minus the mean reconstruction error.

The paper's γ = 0.5 and λ_k = 0.001 lose most classes in runs of a few thousand steps, so both are higher.
"""

from typing import Any

import torch
from torch import Tensor

from bench import Batch, Loss, Networks
from bench.settings import NonNegative, Positive

from ._autoencoding import Autoencoding


class BEGAN(Autoencoding):
    paper = {"lr": 1e-4, "betas": (0.9, 0.999), "latent": 64, "noise": "uniform", "gamma": 0.5, "lambda_k": 0.001}
    paper_on_points = {"gamma": 0.5, "lambda_k": 0.001}
    departures = ("the players alternate", "the rate is not halved when learning stalls")

    gamma: Positive = 1.0
    lambda_k: NonNegative = 0.01

    k: Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register_buffer("k", torch.zeros(()))

    def energy(self, samples: Tensor, rebuilt: Tensor) -> Tensor:
        return (samples - rebuilt).abs().flatten(1).mean(1)

    def distance(self, samples: Tensor, rebuilt: Tensor) -> Tensor:
        return (samples - rebuilt).abs().mean()

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        return self.balanced(batch, nets.d(batch.real), nets.d(batch.fake))

    def balanced(self, batch: Batch, rebuilt_real: Tensor, rebuilt_fake: Tensor) -> Loss:
        real, fake = self.distance(batch.real, rebuilt_real), self.distance(batch.fake, rebuilt_fake)
        balance = self.gamma * real - fake
        scores = -self.energy(batch.real, rebuilt_real), -self.energy(batch.fake, rebuilt_fake)
        return Loss(real - self.k * fake, scores, k=self.k.clone(), balance=balance, convergence=real + balance.abs())

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        return Loss(self.distance(batch.fake, nets.d(batch.fake)))

    def after_d_step(self, nets: Networks, loss: Loss) -> None:
        self.k.add_(self.lambda_k * loss.stats["balance"]).clamp_(0, 1)
