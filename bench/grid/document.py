"""A YAML file as values that know their line, so that every error can name it."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, nodes
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from bench.errors import InputError, unknown

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 1_000_000, 200_000, 12


def _quoted(text: str) -> str:
    """JSON's strings are YAML's too, but JSON leaves some marks bare that YAML refuses or takes for a line's end."""
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda mark: f"\\u{ord(mark[0]):04x}", quoted)


def key_of(text: object) -> str:
    """In lower case, with `_` for a hyphen or a space."""
    return re.sub(r"[-\s]+", "_", str(text).strip().lower())


@dataclass(frozen=True)
class Node:
    place: str
    value: "dict[str, Node] | list[Node] | Any"
    text: str = ""
    """A scalar as it was typed: the data set `1.10` is not the number 1.1."""

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    @contextmanager
    def locating_errors(self, subject: str = "") -> Iterator[None]:
        """Give errors of the block this node's place."""
        try:
            yield
        except InputError as error:
            raise self.error(f"{subject}: {error}" if subject else str(error)) from None

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value

    def written(self) -> str:
        """As one line of YAML that reads back the same."""
        if isinstance(self.value, dict):
            return "{" + ", ".join(f"{_quoted(key)}: {node.written()}" for key, node in self.value.items()) + "}"
        if isinstance(self.value, list):
            return f"[{', '.join(node.written() for node in self.value)}]"
        return _quoted(self.value) if isinstance(self.value, str) else self.text or "null"

    def items(self, key: str) -> "list[Node]":
        """A single value stands for a list of one."""
        if self.value is None or self.value == []:
            raise self.error(f"`{key}` is empty; give it a value, or remove it")
        return self.value if isinstance(self.value, list) else [self]

    def mapping(self, title: str, keys: Iterable[str] | None = None) -> "dict[str, Node]":
        if not isinstance(self.value, dict):
            raise self.error(f"{title} must be a mapping, as in {{key: value}}, with a space after each colon")
        for key, node in self.value.items():
            if keys is not None and key not in keys:
                raise node.error(unknown(f"{title} key", key, keys))
        return self.value

    def line(self, key: str) -> str:
        """As it was typed, for a file's name."""
        if not self.text.strip() or any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in self.text):
            raise self.error(f"`{key}` must be one line of text")
        return self.text.strip()

    def name(self, key: str) -> str:
        """Pasted text brings no-break spaces and invisible marks, which would make two names of what reads as one."""
        plain = re.sub(r"\s", " ", re.sub("[\xad\u200b\u200e\u200f\u2060\ufeff]", "", self.line(key)))
        return Node(self.place, plain, unicodedata.normalize("NFC", plain)).line(key)


def parse(content: bytes, path: str | Path, has_lines: bool = True) -> Node | None:
    """None if it is empty. Text that comes from no file has `path` alone as its place."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 10**6} MB, the limit for a grid file")

    def place_of(line: int) -> str:
        return f"{path}:{line + 1}" if has_lines else str(path)

    yaml, budget = YAML(typ="safe", pure=True), iter(range(MAX_VALUES))

    def convert(node: nodes.Node, depth: int, line: int) -> Node:
        place = place_of(line)
        if next(budget, None) is None or depth > MAX_DEPTH:
            raise InputError(f"{place}: more than {MAX_VALUES:,} values or {MAX_DEPTH} levels, the limit for a grid")
        if isinstance(node, nodes.SequenceNode):
            return Node(place, [convert(item, depth + 1, item.start_mark.line) for item in node.value])
        if isinstance(node, nodes.ScalarNode):
            typed = str(node.tag).rpartition(":")[2] not in ("timestamp", "value")
            return Node(place, yaml.constructor.construct_object(node) if typed else node.value, node.value)
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key_node, value_node in node.value:
            value = convert(value_node, depth + 1, key_node.start_mark.line)
            key = key_of(key_node.value)
            if key == "<<":
                for base in value.items(key):
                    merged = base.mapping("a merge") | merged
            elif key in own:
                raise value.error(f"`{key}` is given twice; it is also at {own[key].place}")
            else:
                own[key] = value
        return Node(place, merged | own)

    try:
        root = yaml.compose(content)
        return root and convert(root, 0, root.start_mark.line)
    except ReaderError as error:
        raise InputError(
            f"{path}: not UTF-8 text ({error.reason}, at byte {error.position}); save it as UTF-8"
        ) from None
    except MarkedYAMLError as error:
        mark, problem = error.problem_mark or error.context_mark, str(error.problem)
        start = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        hint = "; indent with spaces, not tabs" if "\\t" in problem else ""
        hint += "; the file holds no-break spaces, which YAML takes for letters" * ("\xa0".encode() in content)
        raise InputError(f"{place_of(mark.line)}: not valid YAML: {problem}{start}{hint}") from None
    except RecursionError:
        raise InputError(f"{path}: nested more than {MAX_DEPTH} levels deep") from None
