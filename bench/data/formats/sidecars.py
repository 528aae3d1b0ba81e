"""Labels that are kept beside image files: in a table, in StyleGAN's `dataset.json`, or in WebDataset's `.cls`."""

import os
from bisect import bisect_left
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.formats import text
from bench.data.formats.classes import (
    LABEL_NAMES,
    SPLIT_NAMES,
    are_measurements,
    array_labels,
    cell_label,
    columns_called,
    no_classes,
    only_labels,
    plain_name,
    same_classes,
    stated_column,
)
from bench.data.formats.images import sample_key
from bench.data.formats.label_table import COUNTERS, LabelTable, read_table
from bench.data.formats.splits import by_split_column
from bench.data.source import Source, listing
from bench.data.spec import Reading
from bench.errors import InputError

TABLES = ("dataset.json", "metadata.csv", "metadata.jsonl", "metadata.parquet")
_NO_CLASSES = (*SPLIT_NAMES, *COUNTERS, "text", "caption", "prompt", "description", "width", "height")


def is_sidecar(file: str) -> bool:
    return file.endswith(".cls") or file.rpartition(os.sep)[2].lower() in TABLES


@dataclass
class _Found:
    """By image, counting the training images first."""

    labels: dict[int, str] = field(default_factory=dict)
    splits: dict[int, str] = field(default_factory=dict)
    origins: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    no_classes: bool = False

    def add(self, origin: str, labels: dict[int, str]) -> None:
        if any(self.labels.get(image, label) != label for image, label in labels.items()):
            raise InputError(f"{origin} and {listing(self.origins)} give different labels; set `labels` to one table")
        self.labels |= labels
        self.origins.append(origin)


def _cells(table: LabelTable, column: str) -> list[str | None]:
    return [str(table.columns[column][row]).strip() for row in table.rows.values()]


def _label_column(table: LabelTable, reading: Reading, has_labels: bool) -> str | None:
    if reading.label_column:
        return stated_column(table.path, "label_column", reading.label_column, table.columns)
    if named := columns_called(table.columns, LABEL_NAMES):
        return only_labels(table.path, {name: _cells(table, name) for name in named})
    others = [name for name in table.columns if plain_name(name) not in _NO_CLASSES]
    if reading.labels and len(others) == 1:
        return others[0]
    repeating = [name for name in others if 1 < len(set(_cells(table, name))) <= len(table.rows) / 2]
    if reading.labels or (repeating and not has_labels):
        raise InputError(
            f"{table.path}: no column is called label, and it has {listing(table.columns, 10) or 'only file names'}; "
            "set `label_column` to one, or `labels: none`"
        )
    return None


def _labels(table: LabelTable, column: str, train_count: int) -> dict[int, str] | None:
    cells: list[Any] = table.columns[column]
    for first, second in table.repeats:
        if str(cells[first]).strip() != str(cells[second]).strip():
            raise InputError(
                f"{table.place(second)}: the label is '{cells[second]}', and '{cells[first]}' for the same image on "
                f"line {table.lines[first]}; an image has one class"
            )
    values = [cells[row] for row in table.rows.values()]
    if any(isinstance(value, list | dict) for value in values):
        flat = all(isinstance(value, list) and all(map(np.isscalar, value)) for value in values)
        labels = array_labels(np.array(values)) if flat and len(set(map(len, values))) == 1 else None
        return dict(zip(table.rows, labels, strict=True)) if labels else None
    texts = {image: "" if cells[row] is None else str(cells[row]) for image, row in table.rows.items()}
    named = {
        image: cell_label(table.place(table.rows[image]), cell)
        for image, cell in texts.items()
        if cell.strip() or image < train_count
    }
    return None if are_measurements(list(named.values())) else named


def _tables(source: Source, sidecars: list[str], reading: Reading, found: _Found) -> list[LabelTable]:
    files, count = dict(enumerate(file for split in source.splits for file in split.files)), source.train.count
    if path := reading.path_of("labels"):
        if table := read_table(path, reading.encoding, files, count):
            return [table]
        raise InputError(f"{path}: no column names the image files, such as {Path(files[0]).name}")
    for_splits = reading.labels is not None
    paths = [Path(file) for file in sidecars if not file.endswith((".cls", ".json") if for_splits else ".cls")]
    tables = []
    order = sorted(files, key=files.__getitem__) if paths else []
    for path in paths:
        ends = (f"{path.parent}{mark}" for mark in (os.sep, chr(ord(os.sep) + 1)))
        start, stop = (bisect_left(order, end, key=files.__getitem__) for end in ends)
        if table := read_table(path, reading.encoding, {at: files[at] for at in order[start:stop]}, count, for_splits):
            tables.append(table)
        elif stop > start and not for_splits:
            found.notes.append(f"{path.name} labels none of the images")
    return tables


def _read_tables(source: Source, sidecars: list[str], reading: Reading, found: _Found) -> None:
    for table in _tables(source, sidecars, reading, found):
        for name in columns_called(table.columns, SPLIT_NAMES)[:1]:
            found.splits |= {image: str(table.columns[name][row]) for image, row in table.rows.items()}
        if reading.labels in ("none", "names"):
            continue
        if (column := _label_column(table, reading, bool(source.train.labels))) is None:
            found.notes.append(f"{table.path.name} has no column of labels")
        elif (labels := _labels(table, column, source.train.count)) is None:
            found.no_classes = True
            found.notes.append(no_classes(table.path.name))
        else:
            found.add(table.path.name, labels)
        if absent := len(table.lines) - len(table.rows) - len(table.repeats):
            found.notes.append(f"{absent:,} rows of {table.path.name} name no image in use")


def _read_class_files(source: Source, sidecars: list[str], reading: Reading, found: _Found) -> None:
    if not (class_files := {sample_key(file): file for file in sidecars if file.endswith(".cls")}):
        return
    keys = enumerate(sample_key(file) for split in source.splits for file in split.files)
    paths = ((image, Path(class_files[key])) for image, key in keys if key in class_files)
    if labels := {image: cell_label(path, "".join(text.lines(path, reading.encoding))) for image, path in paths}:
        found.add("the .cls files", labels)


def _with_labels(source: Source, found: _Found, reading: Reading) -> Source:
    train, origin = source.train, listing(dict.fromkeys(found.origins))
    labels = [found.labels.get(image) for image in range(sum(split.count for split in source.splits))]
    if missing := [file for file, label in zip(train.files, labels, strict=False) if label is None]:
        raise InputError(
            f"{listing(missing, 2)}: no label in {origin}; add it, remove the image, or set `labels: none`"
        )
    # Folders that hold the same classes have names for what the table only numbers.
    numbered = all(label.isdecimal() for label in found.labels.values())
    named = train.labels and not any(str(label).isdecimal() for label in set(train.labels))
    if not reading.labels and numbered and named and same_classes(train.labels or [], labels[: train.count]):
        return source
    if not any(labels[train.count :]) and source.test and source.test.labels:
        labels[train.count :] = source.test.labels
    return source.labelled(labels).noting(f"labels: {origin}")


def with_sidecars(source: Source, sidecars: list[str], reading: Reading) -> Source:
    """Stored labels and splits, over those that the folders' names suggest."""
    if not source.train.files:
        if reading.path_of("labels"):
            raise InputError(f"{reading.labels}: `labels` lists image files, and this data is not in such files")
        return source.noting(f"not read: {listing(map(Path, sidecars))}" if sidecars else "")
    found = _Found()
    _read_tables(source, sidecars, reading, found)
    if not reading.labels:
        _read_class_files(source, sidecars, reading, found)
    if reading.label_column and not found.origins and not found.no_classes and not reading.labels:
        raise InputError("`label_column` needs a table; set `labels` to its path")
    if found.no_classes:
        source = source.labelled(None)
    elif found.origins:
        source = _with_labels(source, found, reading)
    if found.splits:
        splits = [found.splits.get(image) for image in range(source.train.count)]
        source = by_split_column(source, splits, reading, reading.labels or sidecars[0])
    return source.noting(*dict.fromkeys(found.notes))
