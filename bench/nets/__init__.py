"""Architectures by name, and by the kind of data that they take."""

import importlib
import pkgutil

from bench.nets.architecture import Architecture, Autoencoder, Unsupported
from bench.nets.conditioning import Conditioning

__all__ = ["ARCHITECTURES", "DEFAULT_ARCHITECTURE", "Architecture", "Autoencoder", "Conditioning", "Unsupported"]

DEFAULT_ARCHITECTURE = {"images": "dcgan", "points": "mlp"}


def _defined_in(name: str) -> dict[str, type[Architecture]]:
    module = importlib.import_module(f"{__name__}.{name}")
    classes = [each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Architecture)]
    return {each.takes: each for each in classes if each.__module__ == module.__name__ and each is not Architecture}


ARCHITECTURES = {
    module.name.replace("_", "-"): kinds
    for module in pkgutil.iter_modules(__path__)
    if (kinds := _defined_in(module.name))
}
"""Each is named for its file."""
