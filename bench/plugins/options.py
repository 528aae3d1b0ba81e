"""Own settings: the annotated class attributes of a variant, an add-on or an architecture."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar, get_origin, get_type_hints

import torch
from pydantic import create_model
from pydantic_core import to_jsonable_python
from torch import nn

from bench.nets import Architecture
from bench.settings import Frozen, Schedule


def _is_plain(value: object) -> bool:
    return (
        all(map(_is_plain, value)) if isinstance(value, tuple | list) else isinstance(value, int | float | str | None)
    )


def _options_model(kind: type) -> type[Frozen]:
    inherited = inspect.get_annotations(Architecture if issubclass(kind, Architecture) else nn.Module)
    fields: dict[str, Any] = {
        name: (hint, getattr(kind, name))
        for name, hint in get_type_hints(kind, include_extras=True).items()
        if name not in inherited and get_origin(hint) is not ClassVar and hasattr(kind, name) and name[0] != "_"
    }
    if issubclass(kind, Architecture):
        # It may also name a layer's class, or the like, in this way.
        fields = {name: field for name, field in fields.items() if _is_plain(field[1])}
    return create_model(f"{kind.__name__}Options", __base__=Frozen, **fields)


options_model: Callable[[type], type[Frozen]] = cache(_options_model)
"""The own settings, as a model that validates them."""


def changed_options(kind: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that differ from the class's own value."""
    fields = options_model(kind).model_fields
    return {key: value for key, value in options.items() if value != to_jsonable_python(fields[key].default)}


class Configurable(nn.Module):
    """Its own settings become attributes. One that follows a schedule is a tensor, which the trainer fills."""

    revision: ClassVar[int] = 1
    """Of a shipped class, and part of its runs' ids: raise it with any change of behaviour."""

    def __init__(self, **options: Any) -> None:
        super().__init__()
        values = dict(options_model(type(self))(**options))
        self._schedules = {name: value for name, value in values.items() if isinstance(value, Schedule)}
        for name, value in (values | {name: torch.tensor(s.at(0)) for name, s in self._schedules.items()}).items():
            setattr(self, name, value)


def schedules_of(owner: Configurable) -> dict[str, Schedule]:
    return owner._schedules


def overrides(owner: object, base: type, method: str) -> bool:
    return getattr(type(owner), method) is not getattr(base, method)
