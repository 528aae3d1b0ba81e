"""The batch files of CIFAR-10 and CIFAR-100: the binary version, and the Python version without unpickling it."""

import pickletools
import re
from pathlib import Path

import numpy as np

from bench.data.formats.splits import choose_splits, split_in
from bench.data.pixels import RawArray, source_of_numbers
from bench.data.source import Source, files_note
from bench.data.spec import Reading
from bench.errors import InputError

NAME = re.compile(r"(data_batch_\d|test_batch|train|test)(\.bin)?$")
VALUES = 3 * 32 * 32


def _scan_pickle(path: Path) -> tuple[bytes, list[int]]:
    """Read the opcodes as data, and run none: the pixels are the longest string, the labels a list after their key."""
    pixels, labels, in_labels = b"", [], False
    for opcode, argument, _ in pickletools.genops(path.read_bytes()):
        # Protocol 2 has no bytes, so Python 3 writes them as text and the name of this encoding.
        if isinstance(argument, str | bytes | bytearray) and argument not in ("latin1", "_codecs encode"):
            text = argument.encode("latin-1") if isinstance(argument, str) else bytes(argument)
            pixels, in_labels = max(pixels, text, key=len), text in (b"labels", b"fine_labels")
        elif in_labels and opcode.name in ("BININT1", "BININT2", "BININT", "INT"):
            labels.append(int(argument or 0))
    return pixels, labels


def _batch(path: Path) -> RawArray:
    try:
        if path.suffix == ".bin":
            # A record of CIFAR-100 has its coarse label before the fine one.
            start = 1 if "batch" in path.name else 2
            records = np.memmap(path, np.uint8, "r").reshape(-1, start + VALUES)
            pixels, labels = np.asarray(records[:, start:]), records[:, start - 1].tolist()
        else:
            content, labels = _scan_pickle(path)
            pixels = np.frombuffer(content, np.uint8)
        return RawArray(str(path), pixels.reshape(len(labels), 3, 32, 32), list(map(str, labels)))
    except ValueError:
        raise InputError(f"{path}: truncated, or not a CIFAR batch") from None


def _may_be_batch(path: Path) -> bool:
    """CIFAR-100's pickles are called `train` and `test`, and so are people's scripts."""
    with path.open("rb") as file:
        return "batch" in path.name or bool(path.suffix) or file.read(1) == b"\x80"


def _batches(files: list[str]) -> list[Path]:
    """With both versions at hand, one copy of each batch is enough."""
    paths = sorted({Path(file).stem: Path(file) for file in files if _may_be_batch(Path(file))}.values())
    if len({"batch" in path.name for path in paths}) > 1:
        raise InputError(f"{paths[0]} and {paths[-1]} may be CIFAR-10 and CIFAR-100; set `path` to one")
    return paths


def count(files: list[str]) -> int:
    return sum(_batch(path).values.shape[0] for path in _batches(files))


def read(files: list[str], root: Path, reading: Reading) -> Source:
    batches = _batches(files) or [Path(files[0])]
    train, test, unused = choose_splits(batches, lambda path: split_in(path.name), reading, root)
    return source_of_numbers([*map(_batch, train)], [*map(_batch, test)], reading, files_note(train, test, unused))
