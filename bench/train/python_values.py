"""The Python values that a step could read. A recording of the step holds them as they were."""

import random
import sys
from collections.abc import Iterable, Iterator, Mapping
from inspect import isclass, isroutine
from itertools import count
from types import ModuleType

import numpy as np
from torch import Tensor, nn

from bench.plugins.sources import PACKAGE_PREFIX

DEPTH = 3
INHERITED = {*vars(nn.Module()), "optimizers"}


def _frozen(value: object, depth: int = DEPTH) -> object:
    """Tensors are left out, as a recording reads them anew."""
    if isinstance(value, int | float | str | None | count | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return hash(value.tobytes())
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if not depth or isinstance(value, Tensor | nn.Module | ModuleType) or isclass(value) or isroutine(value):
        return None
    parts = value.values() if isinstance(value, Mapping) else getattr(value, "__dict__", {}).values()
    return [_frozen(part, depth - 1) for part in (value if isinstance(value, list | tuple | set) else parts)]


def _owners(modules: Iterable[nn.Module]) -> Iterator[tuple[str, object]]:
    yield from ((type(part).__name__, part) for module in modules for part in module.modules())
    for file in [file for name, file in sys.modules.items() if name.startswith(PACKAGE_PREFIX)]:
        yield "", file
        own = (each for each in vars(file).values() if isclass(each) and each.__module__ == file.__name__)
        yield from ((each.__name__, each) for each in own)


class PythonValues:
    """Those of these modules, and those at the top of users' files and classes, as they are now."""

    def __init__(self, modules: Iterable[nn.Module]) -> None:
        self._modules = list(modules)
        self._values = self._read()

    def _read(self) -> dict[tuple[int, str], object]:
        values = {
            (id(owner), f"{title}.{name}".lstrip(".")): _frozen(value)
            for title, owner in _owners(self._modules)
            for name, value in vars(owner).items()
            if name not in INHERITED and not name.startswith("__")
        }
        return values | {(0, "random"): hash(random.getstate()), (0, "numpy.random"): _frozen(np.random.get_state())}

    def changed(self) -> str | None:
        """The name of one that has changed since."""
        return next((key[1] for key, value in self._read().items() if value != self._values.get(key)), None)
