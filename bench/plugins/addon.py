"""The interface of an add-on: one more term or change, on top of any variant's objective."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from torch import Tensor

from bench.plugins.options import Configurable, overrides
from bench.plugins.variant import Batch, Loss, Networks, Variant
from bench.settings import Frozen

Side = Literal["real", "fake"]
SIDES: tuple[Side, Side] = "real", "fake"
EFFECTS = "d_term", "g_term", "augment", "d_batch", "g_loss"
"""The methods through which an add-on can change a run."""


class AddOnSpec(Frozen):
    name: str
    """A shipped add-on's name, or the path of a user's file."""
    options: dict[str, Any] = {}

    @property
    def label(self) -> str:
        return Path(self.name).stem


class AddOn(Configurable):
    """Subclass this and write `d_term`, `g_term` or `augment`. Settings and state are declared as on a variant.

    `scores` are D's on the real and on the fake batch, with their graph. They cost passes of their own only where they
    are read and the variant's loss gave none.
    """

    point_defaults: ClassVar[Mapping[str, Any]] = {}
    """Other defaults for its settings when the data are points."""
    interval = 1
    """Above 1, the terms are lazy: they take a step of their own in every `interval`-th cycle."""
    needs_fakes: ClassVar[bool] = True
    """Whether a lazy step must make them."""
    batch_size: int
    """Of the run, over all replicas. The trainer sets it."""

    def d_term(self, variant: Variant, nets: Networks, batch: Batch, scores: Sequence[Tensor]) -> Loss | None:
        """Added to D's loss."""
        return None

    def g_term(self, variant: Variant, nets: Networks, batch: Batch, scores: Sequence[Tensor]) -> Loss | None:
        """Added to G's loss."""
        return None

    def augment(self, images: Tensor) -> Tensor:
        """A differentiable change to all that D sees in training."""
        return images

    def d_batch(self, batch: Batch) -> Batch:
        """The batch of D's step."""
        return batch

    def g_loss(self, variant: Variant, nets: Networks, batch: Batch, loss: Callable[[Networks, Batch], Loss]) -> Loss:
        """In the place of G's `loss`."""
        return loss(nets, batch)

    def after(self, loss: Loss) -> None:
        """Act without gradients after the update, on what `d_term` returned, else `g_term`, else D's loss."""

    def after_epoch(self, epochs: int) -> None:
        """Act without gradients once this many epochs are done."""

    def objection(self, variant: Variant, shape: tuple[int, ...]) -> str | None:
        """Why it cannot take effect on this variant, or on samples of this shape. The grid check shows it."""
        return None

    def idle_for(self, batches_per_epoch: int) -> int:
        """For how many real batches it does nothing yet. The grid check refuses a run that is no longer."""
        return 0


def has(addon: AddOn, *methods: str) -> bool:
    return any(overrides(addon, AddOn, method) for method in methods)


def scores_of(variant: Variant, nets: Networks, batch: Batch, samples: Tensor, side: Side = "real") -> Tensor:
    """The variant's scores of other samples, which stand in for one side of the batch."""
    if not overrides(variant, Variant, "scores"):
        return nets.d(samples)
    # A lazy penalty may have no fakes.
    real, fake = (samples if each == side or getattr(batch, each) is None else getattr(batch, each) for each in SIDES)
    return variant.scores(nets, replace(batch, real=real, fake=fake))[SIDES.index(side)]
