"""LeCam, by Tseng et al. (arXiv:2104.03310): each side's scores are drawn towards the other side's running mean.

Departure: it acts from the first update. The authors wait for 1,000, which would leave a short run without it.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import relu

from bench import AddOn, Batch, Loss, Networks, Variant
from bench.settings import NUMBER, Fraction, Scheduled


class LeCam(AddOn):
    revision = 1

    weight: Scheduled = 0.3
    decay: Fraction = 0.9
    start: Annotated[int, Field(ge=0), NUMBER] = 0
    """Until this many of D's updates are done, the means only copy the batch's."""

    means: Tensor
    updates: Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register_buffer("means", torch.zeros(2))
        self.register_buffer("updates", torch.zeros((), dtype=torch.int64))

    def idle_for(self, batches_per_epoch: int) -> int:
        return self.start

    def d_term(self, variant: Variant, nets: Networks, batch: Batch, scores: Sequence[Tensor]) -> Loss:
        (real, fake), (mean_real, mean_fake) = (side.float() for side in scores), self.means
        gap = relu(real - mean_fake).square().mean() + relu(mean_real - fake).square().mean()
        return Loss(self.weight * gap * (self.updates >= self.start), real=real.mean(), fake=fake.mean())

    def after(self, loss: Loss) -> None:
        share = 1 - self.decay * (self.updates >= self.start)
        self.means.lerp_(torch.stack([loss.stats["real"], loss.stats["fake"]]), share)
        self.updates += 1
