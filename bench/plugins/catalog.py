"""Finding a variant's or an architecture's class, by its name or by the path of a user's file."""

import importlib
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from bench.errors import InputError, unknown
from bench.nets import ARCHITECTURES, Architecture
from bench.plugins.sources import user_module
from bench.plugins.variant import Variant
from bench.store.code import SHIPPED, is_file, shipped_variants

T = TypeVar("T")


def _users_file(kind: str, name: str, shipped: Iterable[str]) -> Path:
    if not is_file(name):
        raise InputError(unknown(kind, name, shipped) + ", or the path of a .py file")
    return Path(name)


def _defined(module: ModuleType, base: type[T]) -> list[type[T]]:
    """The subclasses that the module defines, without those that it only builds on."""
    classes = {value: None for value in vars(module).values() if isinstance(value, type) and issubclass(value, base)}
    own = [each for each in classes if each.__module__ == module.__name__]
    return [each for each in own if not any(other is not each and issubclass(other, each) for other in own)]


def defines(path: Path, base: type) -> bool:
    return bool(_defined(user_module(path), base))


def variant_class(variant: str) -> type[Variant]:
    if variant in shipped_variants():
        module = importlib.import_module(f"{SHIPPED}.{shipped_variants()[variant].stem}")
    else:
        module = user_module(_users_file("variant", variant, shipped_variants()))
    if len(found := _defined(module, Variant)) != 1:
        raise InputError(f"{variant}: must define exactly one subclass of bench.Variant, and defines {len(found)}")
    return found[0]


def architecture_classes(architecture: str) -> dict[str, type[Architecture]]:
    """By the kind of data that each takes."""
    if architecture in ARCHITECTURES:
        return ARCHITECTURES[architecture]
    found = _defined(user_module(_users_file("architecture", architecture, ARCHITECTURES)), Architecture)
    if len(found) != 1:
        raise InputError(
            f"{architecture}: must define exactly one subclass of bench.Architecture, and defines {len(found)}"
        )
    return {found[0].takes: found[0]}
