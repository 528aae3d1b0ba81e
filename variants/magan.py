"""MAGAN, by Wang et al. (arXiv:1704.03817): EBGAN with a margin that adapts after each epoch. Score: minus the energy.

D first trains alone as an autoencoder; those epochs count towards the run's length.
Departure: the first margin is the mean real energy during the last of them, not that of a further pass.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import relu

from bench import Batch, Loss, Networks
from bench.settings import Count

from ._autoencoding import Autoencoding


class MAGAN(Autoencoding):
    defaults = {"optimizer": "adamax", "lr": 5e-4, "d_norm": "none"}
    point_defaults = {"lr": 1e-4}
    paper = {**defaults, "pretrain": 2, "latent": 50}
    departures = ("the first margin comes from the last epoch of pre-training",)

    pretrain: Count = 2

    margin: Tensor
    totals: Tensor
    """This epoch's sums of the mean real and fake energies, and its count of batches."""
    fake_before: Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register_buffer("margin", torch.zeros(()))
        self.register_buffer("totals", torch.zeros(3))
        self.register_buffer("fake_before", torch.tensor(torch.finfo().max))

    def head_start(self) -> int:
        return self.pretrain

    def energy(self, samples: Tensor, rebuilt: Tensor) -> Tensor:
        return (samples - rebuilt).square().flatten(1).sum(1)

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, fake = self.scores(nets, batch)
        stats = {"real_energy": -real.mean(), "fake_energy": -fake.mean(), "margin": self.margin.clone()}
        return Loss(-real.mean() + relu(self.margin + fake).mean(), (real, fake), **stats)

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        return Loss(self.energy(batch.fake, nets.d(batch.fake)).mean())

    def after_d_step(self, nets: Networks, loss: Loss) -> None:
        real, fake = loss.stats["real_energy"], loss.stats["fake_energy"]
        self.totals += torch.stack([real, fake, torch.ones_like(real)])

    def after_epoch(self, nets: Networks, epochs: int) -> None:
        real, fake = self.totals[:2] / self.totals[2]
        self.totals.zero_()
        if epochs == self.pretrain:
            self.margin.copy_(real)
        elif epochs > self.pretrain:
            self.margin.copy_(real.where((real < self.margin) & (real < fake) & (fake > self.fake_before), self.margin))
            self.fake_before.copy_(fake)
