"""A table of file names and their properties, from CSV, JSON or parquet, matched with the image files."""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bench.data.formats import text
from bench.data.formats.classes import (
    FILE_NAMES,
    LABEL_NAMES,
    SPLIT_NAMES,
    TITLES,
    check_decoded,
    columns_called,
    plain_name,
)
from bench.data.formats.images import SUFFIXES
from bench.data.source import listing
from bench.errors import InputError

COUNTERS = ("", "index", "unnamed0")
Key = tuple[str, ...]
Record = tuple[int, Sequence[Any]]


def _key(name: str, loosely: bool) -> Key:
    """A path's parts. Loosely, without what typing and spreadsheets lose: the ending, the case and leading zeros."""
    name = unicodedata.normalize("NFC", name.strip()).replace("\\", "/")
    if loosely:
        name = (name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name).lower()
        name = re.sub(r"(^|/)0*(\d+)(\.0)?$", r"\1\2", name)
    return tuple(part for part in name.split("/") if part not in ("", "."))


class FileIndex:
    """Finds files by the ends of their paths."""

    def __init__(self, files: dict[int, str]) -> None:
        self.files = files
        self._ends: Callable[[int, bool], dict[Key, list[int]]] = cache(self._index)

    def _index(self, length: int, loosely: bool) -> dict[Key, list[int]]:
        ends: dict[Key, list[int]] = {}
        for row, file in self.files.items():
            ends.setdefault(_key("/".join(file.rsplit(os.sep, length)[-length:]), loosely), []).append(row)
        return ends

    def find(self, name: object, dropped: int = 0) -> list[int]:
        """`dropped` leading folders of the name are those of the machine that wrote it."""
        for loosely in (False, True):
            key = _key(str(name), loosely)[dropped:]
            if key and (rows := self._ends(len(key), loosely).get(key)):
                return rows
        return []

    def match(self, names: Sequence[object]) -> list[list[int]]:
        for dropped in range(max((len(_key(str(name), False)) for name in names[:100]), default=0)):
            if any(found := [self.find(name, dropped) for name in names]):
                return found
        return [[] for _ in names]


@dataclass(frozen=True)
class LabelTable:
    path: Path
    lines: list[int]
    columns: dict[str, list[Any]]
    """All but that of the file names."""
    rows: dict[int, int]
    """The table's row for each image that it lists."""
    repeats: list[tuple[int, int]]
    """Pairs of rows that list the same image."""

    def place(self, row: int) -> str:
        return f"{self.path}:{self.lines[row]}"


def _json(path: Path, line: int, content: str) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{line + error.lineno - 1}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}:{line}: nested too deeply, or holds too long a number") from None


def _from_objects(objects: list[tuple[int, Any]]) -> tuple[list[str], list[Record]]:
    objects = [(line, each) for line, each in objects if isinstance(each, dict)]
    header = list({key: None for _, each in objects for key in each})
    return header, [(line, [each.get(key) for key in header]) for line, each in objects]


def _from_json(document: Any) -> tuple[list[str], list[Record]]:
    """StyleGAN's `{"labels": [[name, label], ...]}`, a mapping of names to labels, or a list of objects."""
    listed = document.get("labels", document) if isinstance(document, dict) else document
    listed = list(map(list, listed.items())) if isinstance(listed, dict) else listed
    if not isinstance(listed, list):
        return [], []
    if all(isinstance(pair, list) and len(pair) == 2 for pair in listed):
        return ["file_name", "label"], [(1, pair) for pair in listed]
    return _from_objects([(1, each) for each in listed])


def _from_csv(rows: list[text.Row], index: FileIndex) -> tuple[list[str], list[Record]]:
    """The header is the last row above the images that has known titles, or else the first of a full width."""
    if not rows:
        return [], []
    widths = [sum(map(bool, map(str.strip, cells))) for _, cells in rows[:100]]
    usual = sorted(widths)[len(widths) // 2]
    wide = [at for at, width in enumerate(widths) if width >= max(2, usual - 1)] or [0]
    first = next((at for at in wide if any(index.find(Path(cell).name) for cell in rows[at][1])), len(widths))
    titled = [at for at in wide if at < max(first, 1) and TITLES & set(map(plain_name, rows[at][1]))]
    titled = [at for at in titled if at < first or not any(cell.lower().endswith(SUFFIXES) for cell in rows[at][1])]
    start = titled[-1] if titled else wide[0] if wide[0] < first else None
    if start is None:
        return [f"column {number + 1}" for number in range(len(rows[first][1]))], list(rows[first:])
    return [cell.strip() for cell in rows[start][1]], list(rows[start + 1 :])


def _records(path: Path, encoding: str | None, index: FileIndex) -> tuple[list[str], list[Record]]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        from bench.data.formats.parquet import opened

        with opened(path) as file:
            return _from_objects(list(enumerate(file.read().to_pylist(), 1)))
    if suffix == ".jsonl":
        lines = enumerate(text.lines(path, encoding), 1)
        return _from_objects([(at, _json(path, at, line.strip())) for at, line in lines if line.strip()])
    if suffix == ".json":
        return _from_json(_json(path, 1, "".join(text.lines(path, encoding))))
    header, records = _from_csv(list(text.rows(path, encoding)), index)
    for line, cells in records:
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(
                f"{path}:{line}: more cells than the table's {len(header)} columns; quote those with marks"
            )
    return header, records


def _file_column(path: Path, columns: dict[str, list[Any]], index: FileIndex) -> tuple[str, list[list[int]]] | None:
    """The column that names the most files, and the files that each of its cells names."""
    distinct = {name: len(set(map(str, cells))) for name, cells in columns.items()}
    titled = [name for name in columns if plain_name(name) in FILE_NAMES]
    varied = [name for name in columns if 2 * distinct[name] >= max(distinct.values())]
    for names in (titled, [name for name in varied if plain_name(name) not in (*COUNTERS, *LABEL_NAMES)], varied):
        found = {name: index.match(columns[name]) for name in names}
        # Cells with an image's ending are names; bare numbers may only happen to match.
        ranks = {
            name: (any(str(cell).lower().endswith(SUFFIXES) for cell in columns[name][:100]), len(hits))
            for name, rows in found.items()
            if (hits := {each[0] for each in rows if each})
        }
        if best := [name for name in ranks if ranks[name] == max(ranks.values())]:
            if any(found[name] != found[best[0]] for name in best):
                raise InputError(f"{path}: each of {listing(best)} may name the files; call only one file_name")
            return best[0], found[best[0]]
    return None


def read_table(
    path: Path, encoding: str | None, files: dict[int, str], train_count: int, for_splits: bool = False
) -> LabelTable | None:
    """None if it lists none of `files`, whose keys count the training images first, or lacks what it is read for."""
    index = FileIndex(files)
    header, records = _records(path, encoding, index)
    if for_splits and not columns_called(header, SPLIT_NAMES):
        return None
    columns: dict[str, list[Any]] = {}
    for at, name in enumerate(header):
        cells = [row[at] if at < len(row) else "" for _, row in records]
        if name or any(cells):
            columns[f"{name} " if name in columns else name] = cells
    if not (chosen := _file_column(path, columns, index)):
        return None
    names, table = columns.pop(chosen[0]), LabelTable(path, [line for line, _ in records], columns, {}, [])
    for row, found in enumerate(chosen[1]):
        check_decoded(table.place(row), str(names[row]))
        if len(found) > 1:
            # A path is relative to its table. Kaggle numbers both splits from 1, and lists the training images.
            beside = str(path.parent / str(names[row]))
            found = [at for at in found if files[at] == beside] or [at for at in found if at < train_count] or found
        if len(found) > 1:
            raise InputError(
                f"{table.place(row)}: '{names[row]}' may be {files[found[0]]} or {files[found[1]]}; "
                "give the names with their folders and endings"
            )
        if found and (other := table.rows.setdefault(found[0], row)) != row:
            table.repeats.append((other, row))
    return table
