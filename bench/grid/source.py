"""Where a grid comes from: a file or a dict, and the keys that `--set` changes in it."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.data.spec import is_word
from bench.errors import InputError, unknown
from bench.grid.document import MAX_BYTES, Node, key_of, parse
from bench.grid.shipped import find_grid
from bench.grid.timetable import UNITS, WHEN
from bench.metrics.evaluation import Evaluation
from bench.nets import Architecture
from bench.plugins.addon import AddOn
from bench.plugins.settings import Training
from bench.plugins.variant import Variant

SECTIONS = dict.fromkeys([*Training.model_fields, "addons"], "train")
SECTIONS |= dict.fromkeys([*WHEN, *Evaluation.model_fields], "evaluate")
LISTS_OF_ENTRIES = "variants", "datasets", "architectures", "architecture", "addons"


@dataclass(frozen=True)
class GridSource:
    path: Path
    """It names the results, and paths in the grid start from its folder."""
    root: Node
    text: bytes
    """For the copy in the results folder."""


def _as_text(root: Node, comments: Sequence[str]) -> bytes:
    lines = [f"{key}: {node.written()}" for key, node in root.mapping("grid").items()]
    return "\n".join([*(f"# {' '.join(comment.split())}" for comment in comments), *lines, ""]).encode()


def _from_here(node: Node, key: str) -> Node:
    """A path that is typed in a command starts from the working folder, wherever the grid lies."""
    if isinstance(node.value, dict):
        return Node(node.place, {name: _from_here(each, name) for name, each in node.value.items()})
    if isinstance(node.value, list):
        return Node(node.place, [_from_here(each, key) for each in node.value])
    named = key in ("path", "weights") or "/" in node.text or node.text.endswith(".py")
    named |= key in ("labels", "test") and not is_word(key, node.text)
    named |= key == "samples" and isinstance(node.value, str) and not node.text[:1].isdigit()
    if key != "label" and named and not node.text.startswith("~"):
        return Node(node.place, str(Path(node.text).absolute()), str(Path(node.text).absolute()))
    return node


def _names(entry: Node) -> set[str]:
    parts = entry.value if isinstance(entry.value, dict) else {"name": entry}
    given = next((parts[key].text for key in ("label", "name", "path", "samples", "generator") if key in parts), "")
    return {key_of(given), key_of(Path(given).stem)}


def _entries(node: Node) -> list[Node]:
    return [entry for each in node.value for entry in _entries(each)] if isinstance(node.value, list) else [node]


def _with_in_entries(node: Node, keys: list[str], value: Node | None, place: str) -> Node:
    """Entries go by their labels or names. Add-ons may stand in a list of lists."""
    name, *rest = keys
    if not any(name in _names(entry) for entry in _entries(node)):
        raise InputError(f"{place}: {unknown('label', name, [min(_names(each), key=len) for each in _entries(node)])}")
    if not rest:
        raise InputError(f"{place}: add the key to set, as in .lr")

    def changed(each: Node) -> Node:
        if isinstance(each.value, list):
            return Node(each.place, [changed(item) for item in each.value])
        entry = each if isinstance(each.value, dict) else Node(each.place, {"name": each})
        return _with(entry, rest, value, place) if name in _names(entry) else entry

    return changed(Node(node.place, node.items(name)))


def _with(node: Node, keys: list[str], value: Node | None, place: str) -> Node:
    key, *rest = keys
    if not isinstance(node.value, dict):
        raise InputError(f"{place}: what comes before `{key}` has no keys of its own")
    if rest:
        if key in LISTS_OF_ENTRIES and key not in node.value:
            raise InputError(f"{place}: the grid has no `{key}` there; set that first, or name the entry that has it")
        change = _with_in_entries if key in LISTS_OF_ENTRIES else _with
        value = change(node.value.get(key, Node(place, {})), rest, value, place)
    kept = {name: each for name, each in node.value.items() if name == key or not {name, key} <= UNITS.keys()}
    return Node(node.place, {name: each for name, each in (kept | {key: value}).items() if each})


def _changed(root: Node, change: str) -> Node:
    key, equals, text = change.partition("=")
    if not equals or not all(keys := [key_of(part) for part in key.split(".")]):
        raise InputError(f"--set {change}: should be KEY=VALUE, as in train.lr=1e-3 or 'seeds=[0, 1]'")
    keys = [SECTIONS[keys[0]], *keys] if keys[0] in SECTIONS else keys
    value = parse(text.encode(errors="replace"), place := f"--set {key}", has_lines=False)
    return _with(root, keys, value and _from_here(value, keys[-1]), place)


def from_file(name: str | Path, changes: Sequence[str] = ()) -> GridSource:
    with (path := find_grid(name)).open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if (root := parse(text, path)) is None:
        raise InputError(f"{path}: is empty; a grid needs `variants`, `datasets` and `epochs`")
    root.mapping("grid")
    for change in changes:
        root = _changed(root, change)
    comments = [f"{path.name} with --set {change}" for change in changes]
    return GridSource(path, root, _as_text(root, comments) if changes else text)


def _name_of(definition: type) -> str:
    """Workers are processes of their own, and a run's id rests on its source, so a class must be in a file."""
    module, name = definition.__module__, definition.__name__
    if not issubclass(definition, Variant | AddOn | Architecture):
        raise InputError(f"{name} is no Variant, AddOn or Architecture; subclass one of those, or name a file")
    if module.startswith(("bench.variants.", "bench.nets.")):
        return module.rpartition(".")[2]
    if module == "__main__" or name != definition.__qualname__:
        raise InputError(
            f"{name} is defined in a notebook, a script or a function, where the processes that train cannot find it; "
            "put it into a file (in a notebook, begin its cell with `%%writefile mine.py`) and name './mine.py'"
        )
    subclasses: list[type] = definition.__subclasses__()
    if derived := [each.__name__ for each in subclasses if each.__module__ == module]:
        raise InputError(f"{name}: its file stands for its subclass {derived[0]}; give each a file of its own")
    return inspect.getfile(definition)


def _as_json(value: Any) -> Any:
    if isinstance(value, type):
        return _name_of(value)
    if isinstance(value, Path):
        return str(value.absolute())
    if isinstance(value, Mapping):
        return dict(value)
    if getattr(value, "ndim", 0) > 2:
        raise InputError("a grid names its data by a path; save the array with numpy.save, and name that file")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range):
        return list(value[:MAX_BYTES])
    hint = "; give the class, and its settings as keys" * hasattr(value, "parameters")
    raise InputError(f"a grid holds numbers, text, lists and dicts, and no {type(value).__name__}{hint}")


def from_dict(keys: Mapping[str, Any]) -> GridSource:
    nodes: dict[str, Node] = {}
    for key, value in keys.items():
        try:
            text = json.dumps({key: value}, default=_as_json, ensure_ascii=False, allow_nan=False)
        except (ValueError, TypeError) as error:
            raise InputError(f"the grid's `{key}`: {error}") from None
        nodes |= (parse(text.encode(), f"the grid's `{key}`", has_lines=False) or Node("", {})).mapping("grid")
    root = Node("the grid", nodes)
    return GridSource(Path("grid"), root, _as_text(root, ["Given as a dict."]))
