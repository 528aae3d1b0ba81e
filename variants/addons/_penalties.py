"""What the add-ons share that penalise D's slope at the samples of the batch."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from torch import Tensor

from bench import AddOn, Batch, Loss, Networks, Variant
from bench.plugins.addon import SIDES, Side, scores_of
from bench.settings import Count, Scheduled

from .._slopes import scores_and_slopes, slopes_at


class ZeroCentred(AddOn):
    """γ/2 E‖∇D‖² on one side of the batch. It reuses the loss's own pass through D where it can."""

    revision = 1
    side: ClassVar[Side]

    weight: Scheduled = 0.05
    """γ."""
    interval: Count = 1

    def d_batch(self, batch: Batch) -> Batch:
        samples = getattr(batch, self.side)
        if self.interval > 1 or samples.requires_grad:
            return batch
        return replace(batch, **{self.side: samples.detach().requires_grad_()})

    def d_term(self, variant: Variant, nets: Networks, batch: Batch, scores: Sequence[Tensor]) -> Loss:
        samples = getattr(batch, self.side)
        slopes = slopes_at(samples, scores[SIDES.index(self.side)]) if self.interval == 1 else None
        if slopes is None:
            slopes = scores_and_slopes(partial(scores_of, variant, nets, batch, side=self.side), samples)[1]
        penalty = slopes.square().mean()
        return Loss(self.weight / 2 * penalty, unweighted=penalty)
