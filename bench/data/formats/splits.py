"""Which files are training images and which are test images, as their names tell."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from bench.data.source import Source, Split, listing
from bench.data.spec import Reading
from bench.errors import InputError

T = TypeVar("T")
Parts = tuple[str, ...]
"""The names on the way to some images: folders, perhaps a file, perhaps an array in it."""

HELD_OUT = ("test", "validation", "evaluation")
"""In the order of preference."""
UNUSED = "unused"
MANY_CLASSES = 10
_SPLITS = {
    **dict.fromkeys(("train", "training", "trainset", "xtrain", "ytrain"), "train"),
    **dict.fromkeys(("test", "testing", "testset", "t10k", "xtest", "ytest"), "test"),
    **dict.fromkeys(("val", "valid", "validation", "valset", "xval", "yval"), "validation"),
    **dict.fromkeys(("eval", "evaluation", "dev", "holdout", "heldout"), "evaluation"),
}
FILLERS = {"image", "images", "img", "imgs", "data", "dataset", "set", "split", "of"}
_ENDINGS = re.compile(r"\.(zip|tar(\.\w+)?|t[gx]z|np[yz]|h5|hdf5?|mat)$", re.IGNORECASE)


def without_ending(name: str) -> str:
    return _ENDINGS.sub("", name)


def _words(name: str) -> list[str]:
    return re.findall(r"[tT]10[kK]|\d+|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", name)


def words(name: str) -> list[str]:
    """`trainA` and `train_a` have the same."""
    return [word.lower() for word in _words(name)]


def split_word(word: str) -> str | None:
    return _SPLITS.get(word.lower())


def split_in(name: str) -> str | None:
    """The last split that a name or a path mentions."""
    return next(filter(None, map(split_word, reversed(_words(name)))), None)


@lru_cache(maxsize=4096)
def _rest(name: str) -> str:
    """What a name says beside its split: `A` for `trainA`. A number after the split counts shards or years."""
    kept, after = [], False
    for word in _words(without_ending(name)):
        after |= bool(split_word(word))
        if not (split_word(word) or word.lower() in FILLERS or (after and word.isdecimal())):
            kept.append(word)
    return "_".join(kept)


def choose_splits(
    items: Iterable[T], split: Callable[[T], str | None], reading: Reading, place: object
) -> tuple[list[T], list[T], list[T]]:
    """The items for training, those held out, and the unused. A split that stands alone is for training."""
    groups: dict[str | None, list[T]] = {}
    for item in items:
        groups.setdefault(split(item), []).append(item)
    held_out = [name for name in HELD_OUT if name in groups]
    trained = [name for name in ("train", None) if name in groups] or held_out
    if len(trained) > 1 and trained is held_out:
        raise InputError(f"{place}: holds the splits {listing(held_out)}, and none to train on; set `path` to one")
    train = groups.pop(trained[0])
    wanted = [split_word(reading.test)] if reading.test else HELD_OUT
    test = next((groups.pop(name) for name in wanted if name and name in groups), [])
    return train, test, [item for group in groups.values() for item in group]


def check_train_is_split(names: dict[str, str | None], reading: Reading, place: object) -> None:
    """Beside files that name no split, and with no test split, `train` may be the vehicle."""
    if set(names.values()) == {"train", None} and not reading.test:
        train, others = ([name for name in names if names[name] == split] for split in ("train", None))
        raise InputError(
            f"{place}: {listing(train)} may be the training split, or belong with {listing(others)}; set `test: none` "
            "to read it alone, or, for a file of arrays per class, `labels: names`"
        )


def choose_files(files: Iterable[str], root: Path, reading: Reading) -> tuple[list[Path], list[Path], list[Path]]:
    """For files that each hold a split, or a shard of one."""
    splits = {name: split_in(name) for name in (str(Path(file).relative_to(root)) for file in files)}
    check_train_is_split(splits, reading, root)
    train, test, unused = ([root / name for name in part] for part in choose_splits(splits, splits.get, reading, root))
    return train, test, unused


def by_split_column(source: Source, values: Sequence[object], reading: Reading, place: object) -> Source:
    """Takes out of the training split the images that a table's column assigns to another."""
    named = {value: split_in(str(value)) for value in set(values)}
    if not set(named.values()) & set(HELD_OUT):
        return source
    rows = range(source.train.count)
    train, test, unused = choose_splits(rows, lambda row: named[values[row]] or "train", reading, place)
    held_out = source.test or (source.train.only(test) if test else None)
    left = len(unused) + len(test) * bool(source.test)
    note = "splits from the split column" + f", of which {left:,} images are not used" * bool(left)
    return replace(source, train=source.train.only(train), test=held_out).noting(note)


def named_splits(split: Split, reading: Reading, root: Path) -> Source:
    """Image files called `train_1.png` and `test_1.png` are two splits, if all files have such names."""
    names = []
    for file in split.files:
        if not (name := split_in(Path(file).stem)):
            return Source(split)
        names.append(name)
    train, test, unused = choose_splits(range(split.count), names.__getitem__, reading, root)
    note = "splits from the files' names" + f", of which {len(unused):,} are not used" * bool(unused)
    return Source(split.only(train), split.only(test) if test else None, (note,) * (len(train) < split.count))


@dataclass
class Place:
    split: str | None
    parts: list[str]
    """With the split taken out, so that what is left may name a class."""


def _is_mirrored(name: str, depth: int, paths: list[Parts]) -> bool:
    """Whether a folder has subfolders that also occur outside it, as a test split has the classes."""
    inside = {part for path in paths if path[depth : depth + 1] == (name,) for part in path[depth + 1 :]}
    outside = {part for path in paths if path[depth : depth + 1] != (name,) for part in path[depth:]}
    return bool(inside & outside - FILLERS)


def _lone_splits(names: list[str], depth: int, paths: list[Parts], reading: Reading, root: Path) -> list[str]:
    """Names such as `test`, `valid` or `test_tube`, with no `train` to match."""
    lone = {name for name in names if split_in(name) in HELD_OUT}
    others = {re.sub(r"\d{3,}", "", _rest(name)) for name in names if name not in lone}
    splits = []
    for name in sorted(lone):
        plain = not _rest(name)
        if not plain and len(names) >= MANY_CLASSES:
            continue
        obvious = not others or (plain and (others == {""} or (len(others) == 1 and name != without_ending(name))))
        told = split_word(reading.test or "") == split_in(name)
        if told or (obvious and reading.labels != "names") or _is_mirrored(name, depth, paths):
            splits.append(name)
        elif reading.labels != "names":
            raise InputError(
                f"{root}: '{name}' may be a split to hold out, or a class like "
                f"{listing(other for other in names if other not in lone)}; "
                f"set `test: {split_in(name)}` or `labels: names`"
            )
    return splits


def _matched_splits(names: list[str], depth: int, paths: list[Parts], reading: Reading, root: Path) -> list[str]:
    """Names that are splits because others match them: `train` and `test`, `trainA` and `testA`, `a` and `a_test`."""
    worded = [name for name in names if split_in(name)]
    exact = [name for name in worded if split_word(without_ending(name))]
    kinds: dict[str, set[str | None]] = {}
    for name in names:
        kinds.setdefault(_rest(name).lower(), set()).add(split_in(name))
    if {"train"} < set(map(split_in, exact)) and set(map(split_in, exact)) != {"train", "evaluation"}:
        worded = exact
    elif not any(len(splits) > 1 and splits & set(HELD_OUT) for splits in kinds.values()):
        return worded if len(set(map(split_in, worded))) > 1 and 2 * len(worded) >= len(names) else []
    others = [name for name in names if not split_in(name)]
    trains = [name for name in worded if split_in(name) == "train"]
    if trains and len(others) >= len(worded) and not reading.test and not _is_mirrored(trains[0], depth, paths):
        if reading.labels == "names":
            return [name for name in worded if split_in(name) != "train"]
        raise InputError(
            f"{root}: '{trains[0]}' may be the training split, or a class like {listing(others)}; "
            "set `test: test` to train on it alone, or `labels: names`"
        )
    return worded


def place_paths(paths: list[Parts], reading: Reading, root: Path) -> dict[Parts, Place]:
    """Each path's split, at whatever depth it is named. Among ten classes, `train` is a vehicle."""
    places = {path: Place(None, list(path)) for path in paths}
    found = False
    for depth in range(max(map(len, paths))):
        training = [path for path in paths if places[path].split is None and len(path) >= depth]
        names = sorted({path[depth] for path in training if len(path) > depth})
        splits = _matched_splits(names, depth, training, reading, root)
        if not splits:
            # Below `train`, only a plain `test` or `val` is in doubt.
            doubted = [n for n in names if not found or not split_in(n) or not (_rest(n) or n.lower() == "valid")]
            splits = _lone_splits(doubted, depth, training, reading, root)
        found |= bool(splits)
        named = {name: split_in(name) for name in splits}
        with_train = {path[:depth] for path in training if len(path) > depth and named.get(path[depth]) == "train"}
        for path in training:
            if len(path) > depth and (split := named.get(path[depth])):
                places[path].split, places[path].parts[depth] = None if split == "train" else split, _rest(path[depth])
            elif path[:depth] in with_train:
                places[path].split = UNUSED
    return {path: Place(place.split, [*filter(None, place.parts)]) for path, place in places.items()}
