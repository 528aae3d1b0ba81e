"""Settings in a grid file as axes: each value checked at its line, and a list read as a sweep."""

import math
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError

from bench.grid.document import Node
from bench.settings import explain

MAX_RUNS = 100_000
Axes = dict[str, list[Any]]


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) in (tuple, list) or any(map(_is_list, get_args(annotation)))


@cache
def field_type(model: type[BaseModel], key: str) -> Any:
    return model.model_fields[key].rebuild_annotation()


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config={"allow_inf_nan": False})


def checked(node: Node, key: str, kind: Any) -> Any:
    try:
        return _adapter(kind).validate_python(node.plain())
    except ValidationError as error:
        hint = "; a list needs square brackets and a number a decimal point" if "," in node.text else ""
        raise node.error(f"{key}: {explain(error)}{hint}") from None


def alternatives(node: Node, items: list[Node], kind: Any) -> list[Node]:
    """The node's items, or the node alone: a setting that is itself a list varies only as a list of lists."""
    return [node] if _is_list(kind) and not any(isinstance(item.value, list) for item in items) else items


def axis(node: Node, key: str, kind: Any) -> list[Any]:
    """The distinct values."""
    items = [node] if node.value is None and node.text else node.items(key)
    values = [checked(item, key, kind) for item in alternatives(node, items, kind)]
    return list({repr(value): value for value in values}.values())


def model_axes(entries: Mapping[str, Node], model: type[BaseModel]) -> Axes:
    return {key: axis(node, key, field_type(model, key)) for key, node in entries.items() if key in model.model_fields}


def check_size(count: int, node: Node) -> None:
    if count > MAX_RUNS:
        raise node.error(f"this makes {count:,} runs or more, and the limit is {MAX_RUNS:,}; split the grid")


def combinations(axes: Axes, node: Node) -> Iterator[dict[str, Any]]:
    check_size(math.prod(map(len, axes.values())), node)
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def path_in(node: Node, key: str, folder: Path) -> Path:
    """Relative to the grid file, with Windows' backslashes as separators."""
    return (folder / Path(node.line(key).replace("\\", "/")).expanduser()).resolve()
