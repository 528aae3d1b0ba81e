"""STL-10's binary files: 96x96 colour planes stored by columns, and labels that count from 1."""

import re
from pathlib import Path

import numpy as np

from bench.data.formats.splits import choose_splits, split_in
from bench.data.pixels import RawArray, source_of_numbers
from bench.data.source import Source, files_note
from bench.data.spec import Reading
from bench.errors import InputError

NAME = re.compile(r"(train|test|unlabeled)_[xy]\.bin$")
SHAPE = (3, 96, 96)


def _numbers(path: Path) -> RawArray:
    try:
        images = np.asarray(np.memmap(path, np.uint8, "r")).reshape(-1, *SHAPE)
    except ValueError:
        raise InputError(f"{path}: truncated, or not a file of STL-10") from None
    beside = path.with_name(f"{path.stem[:-1]}y.bin")
    labels = [str(label - 1) for label in beside.read_bytes()] if beside.exists() else None
    return RawArray(str(path), images, labels, transposed=True)


def _images(files: list[str]) -> list[Path]:
    if paths := [Path(file) for file in files if file.lower().endswith("x.bin")]:
        return paths
    raise InputError(f"{files[0]}: labels without a file of images beside them")


def count(files: list[str]) -> int:
    return sum(_numbers(file).values.shape[0] for file in _images(files))


def read(files: list[str], root: Path, reading: Reading) -> Source:
    train, test, unused = choose_splits(_images(files), lambda path: split_in(path.name), reading, root)
    return source_of_numbers([*map(_numbers, train)], [*map(_numbers, test)], reading, files_note(train, test, unused))
