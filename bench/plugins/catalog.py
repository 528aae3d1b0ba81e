"""Finding the class of a variant, an add-on or an architecture, by its name or by the path of a user's file."""

import importlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from bench.errors import InputError, unknown
from bench.nets import ARCHITECTURES, Architecture
from bench.plugins.addon import AddOn
from bench.plugins.sources import user_module
from bench.plugins.variant import Variant
from bench.store.code import SHIPPED, is_file, shipped_addons, shipped_variants

T = TypeVar("T")
HOW_TO_DEFINE: dict[type, str] = {
    Variant: "for a whole objective, subclass bench.Variant and write `d_loss` and `g_loss`",
    AddOn: "for one more loss term, subclass bench.AddOn and write `d_term` or `g_term`",
    Architecture: "for networks, subclass bench.Architecture and return them from `generator` and `critic`",
}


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


def _only_class(name: str, module: ModuleType, base: type[T]) -> type[T]:
    if len(found := _defined(module, base)) != 1:
        keys = {Variant: "variants", AddOn: "addons", Architecture: "architectures"}
        remedies = [f"this one belongs under `{key}`" for other, key in keys.items() if _defined(module, other)]
        raise InputError(
            f"{name}: must define exactly one subclass of bench.{base.__name__}, and defines {len(found)}; "
            + ("give each a file of its own" if found else next(iter(remedies), HOW_TO_DEFINE[base]))
        )
    return found[0]


def _module(kind: str, name: str, package: str, shipped: Mapping[str, Path]) -> ModuleType:
    if name in shipped:
        return importlib.import_module(f"{package}.{shipped[name].stem}")
    return user_module(_users_file(kind, name, shipped))


def variant_class(variant: str) -> type[Variant]:
    return _only_class(variant, _module("variant", variant, SHIPPED, shipped_variants()), Variant)


def addon_class(addon: str) -> type[AddOn]:
    return _only_class(addon, _module("add-on", addon, f"{SHIPPED}.addons", shipped_addons()), AddOn)


def architecture_classes(architecture: str) -> dict[str, type[Architecture]]:
    """By the kind of data that each takes."""
    if architecture in ARCHITECTURES:
        return ARCHITECTURES[architecture]
    module = user_module(_users_file("architecture", architecture, ARCHITECTURES))
    family = _only_class(architecture, module, Architecture)
    return {family.takes: family}
