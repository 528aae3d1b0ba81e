"""What one run trains. Users' variants import `Training` from here."""

from bisect import bisect_right
from typing import Any, Literal

from torch import nn

from bench.nets import Architecture
from bench.plugins.addon import AddOnSpec
from bench.plugins.catalog import architecture_classes, variant_class
from bench.plugins.settings import Training, built_architecture
from bench.plugins.variant import Variant
from bench.settings import Frozen
from bench.train.ticks import stage_starts

__all__ = ["RunSpec", "Training"]


class RunSpec(Frozen):
    """All that is needed, besides the data, to build and train one run's networks."""

    variant: str
    """A shipped variant's name, or the path of a user's file."""
    options: dict[str, Any]
    """The variant's own settings."""
    training: Training
    architecture: str
    """A name or a path, as `variant` is."""
    kind: Literal["images", "points"]
    shape: tuple[int, ...]
    batch_size: int
    seed: int
    architecture_options: dict[str, Any] = {}
    addons: tuple[AddOnSpec, ...] = ()
    class_counts: tuple[int, ...] = ()
    """In a conditional run, the training samples with each label."""

    @property
    def classes(self) -> int:
        return len(self.class_counts)

    @property
    def code(self) -> dict[str, str]:
        """The name or the file of each plug-in, by its role."""
        addons = {f"addon-{index}": addon.name for index, addon in enumerate(self.addons)}
        return {"variant": self.variant, "architecture": self.architecture} | addons

    def with_code(self, code: dict[str, str]) -> "RunSpec":
        variant, architecture, *names = code.values()
        addons = tuple(addon.model_copy(update={"name": name}) for addon, name in zip(self.addons, names, strict=True))
        return self.model_copy(update={"variant": variant, "architecture": architecture, "addons": addons})

    def build_architecture(self) -> Architecture:
        family = architecture_classes(self.architecture)[self.kind]
        return built_architecture(family, self.shape, self.training, self.classes, self.architecture_options)

    def build_variant(self) -> Variant:
        return variant_class(self.variant)(**self.options)

    def enter(self, variant: Variant, network: nn.Module, d_steps: int) -> None:
        """Put a loaded network at the stage in which it had its last update."""
        starts = stage_starts(variant.stages(self.build_architecture()), self.batch_size)
        variant.enter(network, bisect_right(starts, max(d_steps - 1, 0)) - 1)
