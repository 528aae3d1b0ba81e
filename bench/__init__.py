"""gan-bench: which GAN is better, on which data, at what cost."""

import importlib
from typing import TYPE_CHECKING, Any

from bench.errors import InputError
from bench.version import VERSION as __version__

if TYPE_CHECKING:
    from bench.api import load, run, score
    from bench.nets import Architecture
    from bench.plugins.variant import Batch, Loss, Networks, Phase, Variant

__all__ = [
    "Architecture",
    "Batch",
    "InputError",
    "Loss",
    "Networks",
    "Phase",
    "Variant",
    "__version__",
    "load",
    "run",
    "score",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that commands which need no torch start at once."""
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute '{name}'")
    return getattr(importlib.import_module("bench.plugins.variant" if name[0].isupper() else "bench.api"), name)
