"""A run's id: a hash of all that decides its training, and of nothing else."""

import importlib
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic_core import to_jsonable_python

from bench.files import digest
from bench.nets import Architecture
from bench.plugins.catalog import addon_class, architecture_classes, variant_class
from bench.plugins.options import changed_options
from bench.plugins.papers import objective
from bench.plugins.settings import Training, built_architecture
from bench.plugins.variant import Variant, options_model
from bench.store.code import SHIPPED, code_hash, is_file, released, users_code
from bench.train import augment
from bench.train.settings import RunSpec

TRAINING_VERSION = 1
"""Raise it when a change to the training loop changes every run by more than rounding."""
FIRST_DEFAULTS: dict[str, Any] = {
    **{"optimizer": "adam", "lr": 2e-4, "g_lr": None, "d_lr": None, "decay": "none", "decay_steps": None},
    **{"betas": [0.5, 0.999], "d_steps": 1, "d_norm": None, "latent": 64, "noise": "normal", "width": None},
    **{"ema": 0.0, "augment": [], "precision": "float32", "execution": "auto"},
    **{"conditioning": "none", "max_grad_norm": None, "replicas": 1},
}
"""Each `train` key's default when it was added. An id lists what differs from these, so none of them ever changes."""


def _is_shipped(name: str) -> bool:
    return name.startswith("bench.")


def _revision(module: ModuleType) -> int:
    """That of the classes which it defines, or its own `REVISION` if it holds what users' files build on."""
    classes = [each for each in vars(module).values() if inspect.isclass(each) and each.__module__ == module.__name__]
    return max([getattr(module, "REVISION", 1), *(vars(each).get("revision", 1) for each in classes)])


def _shipped_modules(classes: list[type], imported: list[str]) -> Iterator[ModuleType]:
    names = {base.__module__ for each in classes for base in each.__mro__}
    for name in filter(_is_shipped, names | {*imported} | {name.rpartition(".")[0] for name in imported}):
        # An imported name may be that of a class or a function.
        with suppress(ImportError):
            yield importlib.import_module(name)


def _short_name(module: ModuleType) -> str:
    """It stays when the module moves. A variant and an architecture may be namesakes."""
    return (
        module.__name__.removeprefix("bench.")
        if module.__name__.startswith(SHIPPED)
        else Path(str(module.__file__)).stem
    )


def _read_values(training: Training) -> dict[str, Any]:
    """With the first default in the place of each value that nothing reads."""
    values = training.model_dump(mode="json")
    unread = {"betas": training.optimizer == "rmsprop", "decay_steps": training.decay == "none"}
    unread["lr"] = bool(training.g_lr and training.d_lr)
    if training.optimizer == "sgd":
        values["betas"][1] = 0.999
    return values | {key: FIRST_DEFAULTS[key] for key, applies in unread.items() if applies}


def _changed(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != FIRST_DEFAULTS[key]}


def _later_defaults(variant: type[Variant]) -> dict[str, Any]:
    """The own settings that its shipped classes have gained since 0.3.0. Changing such a default takes a revision."""
    shipped = [each for each in variant.__mro__ if issubclass(each, Variant) and _is_shipped(each.__module__)]
    entries = [released().get(each.__module__.rpartition(".")[2], {}) for each in shipped]
    first = {name for entry in entries for name in entry.get("settings", [])}
    fields = [field for each in reversed(shipped) for field in options_model(each).model_fields.items()]
    return {name: to_jsonable_python(field.default) for name, field in fields if name not in first}


@lru_cache
def _had_second_tanh(design: Architecture) -> bool:
    """Up to 0.3.0. What else is wrong with the networks is for their runs to tell."""
    with suppress(Exception):
        return design.bounded and design.ends_in_tanh()
    return False


class Identity:
    """Of the runs of one variant with its add-ons on one architecture, for samples of one shape."""

    def __init__(self, variant: str, architecture: str, kind: str, shape: tuple[int, ...], *addons: str) -> None:
        definition, self._design = variant_class(variant), architecture_classes(architecture)[kind]
        self._addons = {name: addon_class(name) for name in addons}
        imported = [name for code in users_code(variant, architecture, *addons) for name in code.library]
        modules = _shipped_modules([definition, self._design, *self._addons.values()], imported)
        self.source_hash, self.objective = code_hash(variant, architecture, *addons), objective(variant)
        self._family, self._shape = None if is_file(architecture) else architecture, shape
        self._revisions = {_short_name(module): _revision(module) for module in modules}
        self._later, self._autoencodes = _later_defaults(definition), definition.autoencodes

    @staticmethod
    def arguments(spec: RunSpec) -> tuple[Any, ...]:
        return spec.variant, spec.architecture, spec.kind, spec.shape, *(addon.name for addon in spec.addons)

    def _extra(self, training: Training) -> list[dict[str, int]]:
        """Empty while every revision is 1, which keeps the ids of 0.3.0."""
        augmenting = {"augment": _revision(augment) + (not self._autoencodes)} if training.augment else {}
        two_tanh = self._family is None and _had_second_tanh(built_architecture(self._design, self._shape, training))
        revisions = self._revisions | augmenting | ({"tanh": 2} if two_tanh else {})
        raised = {name: revision for name, revision in revisions.items() if revision > 1}
        return [raised] if raised else []

    def _further(self, spec: RunSpec) -> list[dict[str, Any]]:
        """Empty without add-ons or changed settings of the architecture. Changing their defaults takes a revision."""
        addons = [
            ["" if is_file(each.name) else each.name, changed_options(self._addons[each.name], each.options)]
            for each in spec.addons
        ]
        parts = {"addons": addons, "architecture": changed_options(self._design, spec.architecture_options)}
        return [{name: part} for name, part in parts.items() if part]

    def code_hash(self, training: Training) -> str:
        """Runs that differ in it are never seeds of one variant."""
        extra = [*self._extra(training), *[TRAINING_VERSION] * (TRAINING_VERSION > 1)]
        return digest(self.source_hash, *extra) if extra else self.source_hash

    def settings_hashes(self, spec: RunSpec, data_hash: str, by_execution: bool) -> tuple[str, str]:
        """A run's id is the digest of the first and its seed. Up to 0.3.0 it was the second, with unread values."""
        training = spec.training
        read = _read_values(training) | ({} if by_execution else {"execution": FIRST_DEFAULTS["execution"]})
        own = {key: value for key, value in spec.options.items() if key not in self._later or value != self._later[key]}
        rest = own, self._family, spec.batch_size, data_hash, *self._extra(training), *self._further(spec)
        now, earlier = (
            digest(TRAINING_VERSION, self.source_hash, _changed(values), *rest)
            for values in (read, training.model_dump(mode="json"))
        )
        return now, earlier
