"""What one run trains. Users' variants import `Training` from here."""

from typing import Any, Literal

from bench.nets import Architecture
from bench.plugins.catalog import architecture_classes
from bench.plugins.settings import Training, built_architecture
from bench.settings import Frozen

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

    def build_architecture(self) -> Architecture:
        return built_architecture(architecture_classes(self.architecture)[self.kind], self.shape, self.training)
