"""CSV files with a row per image, as Kaggle publishes them and as spreadsheets save them."""

import re
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from bench.data.formats.classes import LABEL_NAMES, are_measurements, cell_label, plain_name, stated_column
from bench.data.formats.idx import is_emnist
from bench.data.formats.splits import choose_files
from bench.data.formats.text import Row, rows
from bench.data.pixels import SMALLEST_SIDE, RawArray, source_of_numbers, square_shape
from bench.data.source import Source, files_note, listing
from bench.data.spec import Reading
from bench.errors import InputError

SUFFIXES = (".csv", ".tsv")
ID_NAMES = {"id", "imageid", "index", "unnamed0", "filename", "file", ""}
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
SURELY_PIXELS = 64
"""Beside other images, a narrower table lists their attributes."""


@dataclass(frozen=True)
class _Columns:
    pixels: list[int]
    label: int | None
    width: int


def _is_header(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    numbers = [cell for cell in filled if NUMBER.fullmatch(cell)]
    # pandas heads unnamed columns 0, 1, 2, ...
    counted = any(numbers == [str(start + index) for index in range(len(numbers))] for start in (0, 1))
    return counted or len(numbers) < len(filled) / 2


def _named_columns(place: str, header: list[str], reading: Reading) -> _Columns:
    names = list(map(plain_name, header))
    labels = [index for index, name in enumerate(names) if name in LABEL_NAMES]
    if reading.label_column:
        labels = [header.index(stated_column(place, "label_column", reading.label_column, header))]
    if len(labels) > 1 and reading.labels != "none":
        found = listing(header[index] for index in labels)
        raise InputError(f"{place}: several label columns ({found}); set `label_column` to one")
    pixels = [at for at, name in enumerate(names) if name not in (*LABEL_NAMES, *ID_NAMES) and at not in labels]
    patterns = [re.sub(r"\d+", "#", names[index]) for index in pixels]
    if not square_shape(len(pixels)):
        odd = [header[index] for index, pattern in zip(pixels, patterns, strict=True) if patterns.count(pattern) == 1]
        raise InputError(
            f"{place}: {len(pixels)} pixel columns are no square image"
            + (f"; remove {listing(odd)}, or set `label_column` to it" if odd else "")
        )
    if len(set(patterns)) == 1:
        pixels.sort(key=lambda index: [int(number) for number in re.findall(r"\d+", header[index])])
    return _Columns(pixels, labels[0] if labels else None, _last_filled(header) + 1)


def _last_filled(cells: list[str]) -> int:
    return max(index for index, cell in enumerate(cells) if cell.strip())


def _unnamed_columns(place: str, sample: list[Row]) -> _Columns:
    """Without a header, one column too many is the label if exactly one end looks like labels."""
    filled = [index for index, cell in enumerate(sample[0][1]) if cell.strip()]
    if square_shape(len(filled)):
        return _Columns(filled, None, filled[-1] + 1)

    def holds_labels(column: int) -> bool:
        values, counts = np.unique(
            [cells[column].strip() for _, cells in sample if column < len(cells)], return_counts=True
        )
        small = all(value.isdigit() and int(value) < 50 for value in values)
        return bool(small and counts.max() < 0.6 * counts.sum() and len(values) <= len(sample) / 2)

    ends = [column for column in (filled[0], filled[-1]) if holds_labels(column)]
    if len(ends) != 1 or not square_shape(len(filled) - 1):
        raise InputError(
            f"{place}: cannot tell which of {len(filled)} columns are pixels; add a header: label,pixel0,..."
        )
    return _Columns([index for index in filled if index != ends[0]], ends[0], filled[-1] + 1)


def _pixels(place: str, cells: list[str], columns: _Columns) -> np.ndarray:
    if len(cells) < columns.width or any(map(str.strip, cells[columns.width :])):
        raise InputError(f"{place}: {_last_filled(cells) + 1} columns where the table has {columns.width}")
    texts = [cells[index] for index in columns.pixels]
    try:
        return np.array(texts, np.float32)
    except ValueError:
        for index, text in zip(columns.pixels, texts, strict=True):
            if not NUMBER.fullmatch(text.strip()):
                raise InputError(f"{place}: column {index + 1} holds '{text}', which is no pixel value") from None
        return np.array([text.replace(",", ".") for text in texts], np.float32)


def _label(place: str, text: str) -> str:
    if (text := cell_label(place, text)).lower().rstrip(":") in ("total", "totals", "grand total", "sum"):
        raise InputError(f"{place}: looks like a row of totals, not an image; remove it")
    return text


def _first_wide(top: list[Row], width: int) -> int | None:
    """Titles and notes above the table fill fewer cells than any image has."""
    return next((at for at, (_, cells) in enumerate(top[:100]) if sum(map(bool, map(str.strip, cells))) >= width), None)


def parse(path: Path, reading: Reading = Reading()) -> RawArray:  # noqa: B008 - it is frozen
    table = rows(path, reading.encoding)
    top = list(islice(table, 2000))
    if (start := _first_wide(top, SMALLEST_SIDE**2)) is None:
        raise InputError(f"{path}: no row is wide enough to be an image; expected a row per image, as label,pixel0,...")
    top = top[start:]
    place = f"{path}:{top[0][0]}"
    if _is_header(top[0][1]):
        header, top = top[0][1], top[1:]
        if not top:
            raise InputError(f"{place}: a header without images below it")
        columns = _named_columns(place, header, reading)
    elif reading.label_column:
        raise InputError(f"{place}: `label_column` needs a header; add one: label,pixel0,...")
    else:
        columns = _unnamed_columns(place, top)
    images, labels = [], []
    for line, cells in chain(top, table):
        images.append(_pixels(f"{path}:{line}", cells, columns))
        if columns.label is not None:
            labels.append(_label(f"{path}:{line}", cells[columns.label]))
    return RawArray(str(path), np.stack(images), None if are_measurements(labels) else labels or None, is_emnist(path))


def _is_wide(file: str, width: int, encoding: str | None = None) -> bool:
    return _first_wide(list(islice(rows(Path(file), encoding), 100)), width) is not None


def _images_in(path: Path) -> int:
    wide = (cells for _, cells in rows(path) if len(cells) >= SURELY_PIXELS)
    return (not _is_header(next(wide))) + sum(1 for _ in wide)


def count(files: list[str]) -> int:
    wide = (file for file in files if _is_wide(file, SURELY_PIXELS))
    return sum(_images_in(Path(file)) for file in wide)


def read(files: list[str], root: Path, reading: Reading) -> Source:
    wide = [file for file in files if _is_wide(file, SMALLEST_SIDE**2, reading.encoding)] or files[:1]
    train, test, unused = choose_files(wide, root, reading)
    if len(train) > 1 or len(test) > 1:
        raise InputError(f"{root}: several CSV files for one split ({listing(train + test)}); give the path of one")
    note = files_note(train, test, [*unused, *(Path(file) for file in files if file not in wide)])
    return source_of_numbers([parse(train[0], reading)], [parse(path, reading) for path in test], reading, note)
