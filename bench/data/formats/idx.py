"""MNIST's idx files, plain or gzipped."""

import gzip
import math
import re
import struct
from pathlib import Path

import numpy as np

from bench.data.formats.archive import DAMAGE, check_expansion
from bench.data.formats.classes import array_labels
from bench.data.formats.splits import choose_splits, split_in
from bench.data.pixels import RawArray, source_of_numbers
from bench.data.source import Source, files_note, listing
from bench.data.spec import Reading
from bench.errors import InputError

NAME = re.compile(r"(idx\d?([-_.](ubyte|int))?|ubyte)(\.gz)?$")
TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def parse(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    try:
        with gzip.open(path) if packed else path.open("rb") as file:
            zero, code, dimensions = struct.unpack(">HBB", file.read(4))
            if zero or code not in TYPES or not dimensions:
                raise InputError(f"{path}: not an idx file: its first four bytes are no idx header")
            shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
            size = math.prod(shape) * np.dtype(TYPES[code]).itemsize
            check_expansion(path, size)
            content = file.read(size + 1)
    except (*DAMAGE, struct.error) as error:
        raise InputError(f"{path}: truncated or damaged: {error}") from None
    if len(content) != size:
        raise InputError(f"{path}: truncated or damaged: its length does not fit the shape {shape} in its header")
    return np.frombuffer(content, TYPES[code]).reshape(shape)


def _only(arrays: dict[Path, np.ndarray], kind: str) -> Path | None:
    """The one file of its kind. torchvision and Kaggle keep a packed and an unpacked copy side by side."""
    paths = list(arrays)
    if not all(np.array_equal(arrays[paths[0]], arrays[other]) for other in paths[1:]):
        raise InputError(f"different {kind} files for one split: {listing(map(str, paths))}; give a path with one")
    return paths[0] if paths else None


def is_emnist(path: Path) -> bool:
    """Its images are published transposed, also in Kaggle's CSV files."""
    return "emnist" in re.split(r"[\W_]", path.name.lower())


def _is_labels(path: Path, array: np.ndarray) -> bool:
    return array.ndim == 1 or (array.ndim == 2 and "label" in path.name.lower())


def _labels(array: np.ndarray) -> list[str] | None:
    """QMNIST has eight integers for each image, of which the first is the class."""
    is_qmnist = array.shape[1:] == (8,) and array.dtype == ">i4"
    return array_labels(array) or (array_labels(array[:, 0]) if is_qmnist else None)


def _numbers(paths: list[Path]) -> list[RawArray]:
    if not paths:
        return []
    arrays = {path: parse(path) for path in paths}
    images = _only({path: array for path, array in arrays.items() if not _is_labels(path, array)}, "image")
    labels = _only({path: array for path, array in arrays.items() if _is_labels(path, array)}, "label")
    if images is None:
        raise InputError(f"{labels}: labels without an idx file of images beside them")
    return [RawArray(str(images), arrays[images], _labels(arrays[labels]) if labels else None, is_emnist(images))]


def count(files: list[str]) -> int:
    arrays = ((path, parse(path)) for path in map(Path, files))
    return sum({split_in(path.name): len(array) for path, array in arrays if not _is_labels(path, array)}.values())


def read(files: list[str], root: Path, reading: Reading) -> Source:
    train, test, unused = choose_splits(map(Path, files), lambda p: split_in(str(p.relative_to(root))), reading, root)
    return source_of_numbers(_numbers(train), _numbers(test), reading, files_note(train, test, unused))
