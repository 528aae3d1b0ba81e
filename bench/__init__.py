"""gan-bench: which GAN is better, on which data, at what cost."""

import importlib
from typing import TYPE_CHECKING, Any

from bench.errors import InputError
from bench.version import VERSION as __version__

if TYPE_CHECKING:
    from bench.api import generator, load, run, score
    from bench.nets import Architecture
    from bench.plugins.addon import AddOn
    from bench.plugins.labels import labelled
    from bench.plugins.variant import Batch, Loss, Networks, Phase, Variant
    from bench.settings import Schedule

__all__ = [
    "AddOn",
    "Architecture",
    "Batch",
    "InputError",
    "Loss",
    "Networks",
    "Phase",
    "Schedule",
    "Variant",
    "__version__",
    "generator",
    "labelled",
    "load",
    "run",
    "score",
]
_HOMES = {"AddOn": "bench.plugins.addon", "labelled": "bench.plugins.labels", "Schedule": "bench.settings"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that commands which need no torch start at once."""
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute '{name}'")
    home = _HOMES.get(name, "bench.plugins.variant" if name[0].isupper() else "bench.api")
    return getattr(importlib.import_module(home), name)
