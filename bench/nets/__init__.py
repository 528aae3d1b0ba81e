"""Architectures by name, and by the kind of data that they take."""

import importlib
import pkgutil
from functools import partial

from bench.nets.architecture import Architecture, Autoencoder, Unsupported
from bench.nets.conditioning import Conditioning

__all__ = ["ARCHITECTURES", "DEFAULT_ARCHITECTURE", "Architecture", "Autoencoder", "Conditioning", "Unsupported"]

DEFAULT_ARCHITECTURE = {"images": "dcgan", "points": "mlp"}


def _overrides(family: type[Architecture], method: str) -> bool:
    """One that overrides none is only a base for others."""
    return getattr(family, method) is not getattr(Architecture, method)


def _defined_in(name: str) -> dict[str, type[Architecture]]:
    module = importlib.import_module(f"{__name__}.{name}")
    classes = [each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Architecture)]
    own = [each for each in classes if each.__module__ == module.__name__]
    return {each.takes: each for each in own if any(map(partial(_overrides, each), ("down", "up", "denoiser")))}


ARCHITECTURES = {
    module.name.replace("_", "-"): kinds
    for module in pkgutil.iter_modules(__path__)
    if (kinds := _defined_in(module.name))
}
"""Each is named for its file."""
