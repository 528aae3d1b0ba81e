"""Classes from the names of folders and files, where those are not mere units of storage."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from bench.data.formats.splits import FILLERS, Parts, Place, without_ending, words
from bench.data.source import listing
from bench.data.spec import Reading
from bench.errors import InputError

_PIECES = {"part", "shard", "chunk", "batch", "vol", "volume", "fold", "run", "round", "seed", "rank", "epoch", "step"}
_STORAGE = _PIECES | FILLERS | {"sample", "samples", "folder", "dir", "archive", "subset"}
_CLASS_WORDS = {"class", "cls", "c", "label", "category", "digit", "id", "n", "s", "subject", "person"}
_PICTURES = {"image", "images", "img", "imgs", "jpegimages", "samples"}
_COMPANIONS = re.compile(
    r"(mask|label|annotation|segmentation|seg|depth|gt|groundtruth|thumbnail|thumb|preview)s?|segmentation\w+"
)
_ARRAYS = (".npy", ".npz", ".h5", ".hdf5", ".hdf", ".mat")
_BY_DATE = re.compile(r"(19|20)\d\d[-_][01]\d[-_][0-3]\d|[1-9]\d\d[A-Z_][A-Z_\d]{4}")
"""A day, or a folder of a camera's DCIM."""
_BLOCKS = (100, 1000, 10_000)


@dataclass(frozen=True)
class Classes:
    of: dict[Parts, str] = field(default_factory=dict)
    """Of each training path; empty if the names give no classes."""
    note: str = ""
    doubt: str | None = None

    def of_held_out(self, places: dict[Parts, Place]) -> dict[Parts, str | None]:
        """A test split may hold one class only, or lie deeper, so its classes are known by their names."""
        known = set(self.of.values())
        return {
            path: next((name for name in map(without_ending, place.parts) if name in known), None)
            for path, place in places.items()
        }


def _stem(file: str) -> str:
    return file.rpartition(os.sep)[2].partition(".")[0]


def _are_hash_prefixes(folders: dict[str, list[str]]) -> bool:
    """As in `a/3/a3f9c2….webp`."""
    if not all(re.fullmatch(r"[0-9a-fA-F]{1,3}", name) and files for name, files in folders.items()):
        return False
    stems = ((name, _stem(file)) for name, files in folders.items() for file in files)
    return all(stem.startswith(name) and re.fullmatch(r"(?!\d{0,15}$)[0-9a-fA-F-]{8,}", stem) for name, stem in stems)


def _numbered_folders_are_shards(folders: dict[str, list[str]]) -> bool | None:
    """By the files' numbers, which run on from shard to shard. None if it cannot be told."""
    spans = []
    for name in sorted(folders, key=int):
        numbers = [re.search(r"(\d+)\D*$", _stem(file)) for file in folders[name]]
        if not numbers or not all(numbers):
            return False
        values = [int(number[1]) for number in numbers if number]
        spans.append((int(name), min(values), max(values)))
    if any(before[2] >= after[1] for before, after in pairwise(spans)):
        return False
    padded = all(len(name) >= 3 for name in folders) and any(name.startswith("0") for name in folders)

    def in_blocks(size: int, start: int) -> bool:
        return all((low - start) // size == (high - start) // size in (at, at / size) for at, low, high in spans)

    if padded:
        sizes = (*_BLOCKS, max(map(len, folders.values()))) if min(map(len, folders)) >= 5 else _BLOCKS[1:]
        return any(in_blocks(size, start) for size in sizes for start in (0, 1)) or None
    return None if any(in_blocks(size, start) for size in _BLOCKS[1:] for start in (0, 1)) else False


def _are_shards(folders: dict[str, list[str]], below: list[str]) -> bool | None:
    """None if it cannot be told. `below` are the subfolders that each of them has."""
    if all(map(_BY_DATE.fullmatch, folders)):
        return True
    texts = [[word for word in words(without_ending(name)) if not word.isdecimal()] for name in folders]
    if all(text and (set(text) <= _STORAGE or (text[0] in _PIECES and len("".join(text[1:])) <= 2)) for text in texts):
        return True
    if all(text and text[-1] in _CLASS_WORDS for text in texts):
        return False
    numbered = all(re.search(r"\d", without_ending(name)) for name in folders)
    if numbered and all(name.lower().endswith(_ARRAYS) for name in folders):
        return True
    if numbered and all(name != without_ending(name) for name in folders) and texts.count(texts[0]) == len(texts):
        return bool(texts[0]) or all(len(without_ending(name)) >= 3 for name in folders) or None
    if all(map(str.isdecimal, folders)):
        return _numbered_folders_are_shards(folders)
    in_series = numbered and texts.count(texts[0]) == len(texts) and len(below) > 1
    in_hex = all(re.fullmatch(r"[0-9a-f]{2}", name) for name in folders) and not all(map(str.isalpha, folders))
    return None if in_series or in_hex else False


def _check_one_kind(paths: list[list[str]], root: Path) -> None:
    """`images` beside `masks` are neither two classes nor one data set."""
    for depth in range(max(map(len, paths))):
        names = {path[depth] if len(path) > depth else "" for path in paths if len(path) >= depth}
        plain = {name: "".join(words(without_ending(name))) for name in sorted(names)}
        pictures = [name for name, text in plain.items() if text in _PICTURES]
        companions = [name for name, text in plain.items() if _COMPANIONS.fullmatch(text)]
        if depth == 0 and pictures:
            companions = [name for name in plain if name and not set(words(without_ending(name))) & _STORAGE]
        if companions and (pictures or "" in names):
            main = f"'{pictures[0]}'" if pictures else "the other images"
            raise InputError(
                f"{root}: {listing(companions)} may be classes, or other pictures that go with {main}; "
                "set `path` to the images that are the data, or `labels: names` to read all"
            )


def _below_shared(paths: dict[Parts, list[str]]) -> dict[Parts, list[str]]:
    shared = len(os.path.commonprefix(list(paths.values())))  # noqa: RUF071
    return {path: parts[shared:] for path, parts in paths.items()}


def _subfolders_of_all(paths: dict[Parts, list[str]]) -> list[str]:
    pairs, tops = {tuple(parts[:2]) for parts in paths.values()}, {parts[0] for parts in paths.values()}
    return [name for name, count in Counter(pair[1] for pair in pairs if pair[1:]).items() if count == len(tops)]


def classes_from_names(
    places: dict[Parts, Place], files: dict[Parts, list[str]], reading: Reading, root: Path
) -> Classes:
    """The first name below those that all training paths share, and below any shards. `files` are their pictures."""
    paths = _below_shared({path: place.parts for path, place in places.items()})
    told, note = reading.labels == "names", ""
    if not told:
        _check_one_kind(list(paths.values()), root)
    while any(paths.values()):
        if not all(paths.values()):
            return Classes(note="no labels, as some images lie outside the subfolders")
        folders: dict[str, list[str]] = {}
        for path, parts in paths.items():
            folders.setdefault(parts[0], []).extend(files.get(path, ()))
        if not told and _are_hash_prefixes(folders):
            return Classes(note="the folders repeat the start of the files' names, and are no classes")
        if not (shards := not told and _are_shards(folders, _subfolders_of_all(paths))):
            doubt = f"{root}: {listing(folders)} may be classes or shards; set `labels: names` or `labels: none`"
            names = {path: without_ending(parts[0]) for path, parts in paths.items()}
            return Classes(names, note, doubt if shards is None else None)
        note = note or f"{listing(folders, 2)} are shards, not classes"
        paths = _below_shared({path: parts[1:] for path, parts in paths.items()})
    return Classes(note=note)
