"""Hugging Face image parquet: a column of encoded images, and perhaps one of labels."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.data.formats.classes import (
    LABEL_NAMES,
    SPLIT_NAMES,
    are_measurements,
    array_labels,
    columns_called,
    no_classes,
    only_labels,
    stated_column,
)
from bench.data.formats.splits import by_split_column, choose_files
from bench.data.source import CHUNK, Chunk, Labels, Source, Split, files_note, listing
from bench.data.spec import Reading
from bench.errors import InputError


@contextmanager
def opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: truncated, or not a parquet file: {error}") from None


def _holds_images(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _schema(path: Path) -> pa.Schema:
    with opened(path) as file:
        return file.schema_arrow


def _image_columns(path: Path) -> list[str]:
    return [field.name for field in _schema(path) if _holds_images(field.type)]


def _rows(path: Path) -> int:
    with opened(path) as file:
        return file.metadata.num_rows


def _column(paths: list[Path], name: str) -> list[object]:
    values: list[object] = []
    for path in paths:
        with opened(path) as file:
            present = name in file.schema_arrow.names
            values += file.read([name])[name].to_pylist() if present else [None] * file.metadata.num_rows
    return values


def _class_names(path: Path) -> dict[str, tuple[str, ...]]:
    """Of each column that Hugging Face declares as classes."""
    features = json.loads((_schema(path).metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    return {name: tuple(kind["names"]) for name, kind in features.items() if isinstance(kind, dict) and "names" in kind}


def _labels(paths: list[Path], name: str) -> Labels | None:
    values = _column(paths, name)
    if any(isinstance(value, list | dict) for value in values):
        regular = len({len(value) if isinstance(value, list) else None for value in values}) == 1
        return array_labels(np.array(values)) if regular and isinstance(values[0], list) else None
    # Hugging Face marks a missing label as -1.
    labels = [None if value in (None, -1) or value != value else str(value) for value in values]
    return None if are_measurements(labels) else labels


def _label_column(train: list[Path], reading: Reading) -> tuple[str | None, str]:
    """And a note."""
    names = _schema(train[0]).names
    if reading.labels == "none":
        return None, ""
    if reading.label_column:
        found = [stated_column(train[0], "label_column", reading.label_column, names)]
    else:
        found = columns_called(names, LABEL_NAMES) or [name for name in _class_names(train[0]) if name in names]
    if usable := {name: labels for name in found if (labels := _labels(train, name))}:
        return (name := only_labels(train[0], usable)), f"labels: the column {name}"
    return None, no_classes(f"the column {found[0]}") if found else ""


def _shard(path: Path, wanted: str | None) -> Split:
    columns = _image_columns(path)
    if wanted:
        columns = [stated_column(path, "image_column", wanted, columns)]
    if not columns:
        raise InputError(f"{path}: needs a column of encoded images; it has {listing(_schema(path).names)}")
    if len(columns) > 1:
        raise InputError(f"{path}: several columns of images ({listing(columns)}); set `image_column` to one")

    def chunks() -> Iterator[Chunk]:
        start = 0
        with opened(path) as file:
            for batch in file.iter_batches(CHUNK, columns=columns):
                contents = [cell["bytes"] if isinstance(cell, dict) else cell for cell in batch[0].to_pylist()]
                yield [(f"{path}, row {start + row}", content or b"") for row, content in enumerate(contents)]
                start += len(contents)

    return Split(_rows(path), chunks)


def count(files: list[str]) -> int:
    return sum(_rows(path) for path in map(Path, files) if _image_columns(path))


def read(files: list[str], root: Path, reading: Reading) -> Source:
    holding = [file for file in files if _image_columns(Path(file))] or files[:1]
    train, test, unused = choose_files(holding, root, reading)
    if len(folders := {path.parent for path in train}) > 1:
        raise InputError(f"{root}: holds several configurations ({listing(sorted(folders))}); give the path of one")
    label, note = _label_column(train, reading)

    def split(paths: list[Path]) -> Split:
        joined = Split.join([_shard(path, reading.image_column) for path in paths])
        return Split(joined.count, joined.chunks, _labels(paths, label) if label else None)

    unused += map(Path, sorted(set(files) - set(holding)))
    names = _class_names(train[0]).get(label or "", ())
    source = Source(split(train), split(test) if test else None, (files_note(train, test, unused),), names).noting(note)
    for column in columns_called(_schema(train[0]).names, SPLIT_NAMES)[:1]:
        source = by_split_column(source, list(map(str, _column(train, column))), reading, train[0])
    return source
