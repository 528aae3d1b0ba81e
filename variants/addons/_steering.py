"""The controller of Karras et al. (arXiv:2006.06676): a probability that rises while D is too sure of real samples."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from bench import AddOn, Batch, Loss, Networks, Variant
from bench.plugins.options import schedules_of
from bench.settings import Count, Fraction, Scheduled, bounds

UPDATES = 4
"""Of D, between two adjustments."""


class Steered(AddOn):
    revision = 1

    p: Scheduled | None = None
    """A probability of its own, in the place of the controller's."""
    target: Fraction = 0.6
    """For the mean sign of D's scores of real samples."""
    ramp: Count = 500_000
    """The real images in which the probability can go from 0 to 1."""

    steered: Tensor
    signs: Tensor
    updates: Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register_buffer("steered", torch.zeros(()))
        self.register_buffer("signs", torch.zeros(()))
        self.register_buffer("updates", torch.zeros((), dtype=torch.int64))

    @property
    def probability(self) -> Tensor | float:
        return self.steered if self.p is None else self.p

    def objection(self, variant: Variant, shape: tuple[int, ...]) -> str | None:
        if self.p is None and variant.threshold != 0:
            return "reads the sign of D's scores, and 0 is not the boundary of this variant's; give it a fixed `p`"
        if self.p is not None and bounds(schedules_of(self).get("p") or self.p)[1] > 1:
            return "has a `p` above 1, and that is a probability"
        return None

    def d_term(self, variant: Variant, nets: Networks, batch: Batch, scores: Sequence[Tensor]) -> Loss | None:
        if self.p is not None:
            return None
        return Loss(torch.zeros_like(self.signs), p=self.steered.clone(), sign=scores[0].float().sign().mean())

    def after(self, loss: Loss) -> None:
        if self.p is None:
            self.signs += loss.stats["sign"]
            self.updates += 1
            due, direction = self.updates % UPDATES == 0, (self.signs / UPDATES - self.target).sign()
            self.steered.add_(due * direction, alpha=UPDATES * self.batch_size / self.ramp).clamp_(0, 1)
            self.signs *= ~due
