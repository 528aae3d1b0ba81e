"""A run's id: a hash of all that decides its training, and of nothing else."""

import importlib
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic_core import to_jsonable_python

from bench.files import digest
from bench.nets import Architecture
from bench.plugins.catalog import architecture_classes, variant_class
from bench.plugins.settings import Training, built_architecture
from bench.plugins.variant import Variant, options_model
from bench.store.code import SHIPPED, code_hash, is_file, released, users_code
from bench.train import augment

TRAINING_VERSION = 1
"""Raise it when a change to the training loop changes every run by more than rounding."""
FIRST_DEFAULTS: dict[str, Any] = {
    **{"optimizer": "adam", "lr": 2e-4, "g_lr": None, "d_lr": None, "decay": "none", "decay_steps": None},
    **{"betas": [0.5, 0.999], "d_steps": 1, "d_norm": None, "latent": 64, "noise": "normal", "width": None},
    **{"ema": 0.0, "augment": [], "precision": "float32", "execution": "auto"},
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
    """Of the runs of one variant on one architecture, for samples of one shape."""

    def __init__(self, variant: str, architecture: str, kind: str, shape: tuple[int, ...]) -> None:
        definition, family = variant_class(variant), architecture_classes(architecture)[kind]
        imported = [name for code in users_code(variant, architecture) for name in code.library]
        modules = _shipped_modules([definition, family], imported)
        self.source_hash, self._family = (
            code_hash(variant, architecture),
            None if is_file(architecture) else architecture,
        )
        self._revisions = {_short_name(module): _revision(module) for module in modules}
        self._design = partial(built_architecture, family, shape)
        self._later = _later_defaults(definition)

    def _extra(self, training: Training) -> list[dict[str, int]]:
        """Empty while every revision is 1, which keeps the ids of 0.3.0."""
        revisions = self._revisions | ({"augment": _revision(augment)} if training.augment else {})
        revisions |= {"tanh": 2} if self._family is None and _had_second_tanh(self._design(training)) else {}
        raised = {name: revision for name, revision in revisions.items() if revision > 1}
        return [raised] if raised else []

    def code_hash(self, training: Training) -> str:
        """Runs that differ in it are never seeds of one variant."""
        extra = [*self._extra(training), *[TRAINING_VERSION] * (TRAINING_VERSION > 1)]
        return digest(self.source_hash, *extra) if extra else self.source_hash

    def settings_hashes(
        self, training: Training, options: Mapping[str, Any], batch_size: int, data_hash: str, by_execution: bool
    ) -> tuple[str, str]:
        """A run's id is the digest of the first and its seed. Up to 0.3.0 it was the second, with unread values."""
        read = _read_values(training) | ({} if by_execution else {"execution": FIRST_DEFAULTS["execution"]})
        own = {key: value for key, value in options.items() if key not in self._later or value != self._later[key]}
        rest = own, self._family, batch_size, data_hash, *self._extra(training)
        now, earlier = (
            digest(TRAINING_VERSION, self.source_hash, _changed(values), *rest)
            for values in (read, training.model_dump(mode="json"))
        )
        return now, earlier
