"""Stacks of images among the arrays of NumPy, HDF5 and MATLAB files, each with its labels."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bench.data.formats.classes import array_labels, no_classes, only_labels
from bench.data.formats.containers import open_arrays
from bench.data.formats.naming import classes_from_names
from bench.data.formats.splits import (
    FILLERS,
    UNUSED,
    Parts,
    Place,
    check_train_is_split,
    choose_splits,
    place_paths,
    split_in,
    split_word,
    without_ending,
    words,
)
from bench.data.pixels import SHAPES, LazyArray, RawArray, layouts_of, source_of_numbers
from bench.data.source import Labels, Source, files_note, listing
from bench.data.spec import Reading
from bench.errors import InputError

LABEL_WORDS = {"y", "ytrain", "ytest", "yval", "label", "labels", "target", "targets", "class", "classes"}
STATISTICS = {"mu", "sigma", "mu_s", "sigma_s"}
_OF_MODELS = {"kernel", "weight", "weights", "features", "embeddings", "latents", "logits", "activations"}
_ROLES = LABEL_WORDS | FILLERS | {"x", "sample", "samples"}


@dataclass(frozen=True, eq=False)
class _Entry:
    file: Path
    key: str
    array: LazyArray
    root: Path

    def __str__(self) -> str:
        return "/".join(self.parts)

    @cached_property
    def parts(self) -> Parts:
        return (*self.file.relative_to(self.root).parts, *Path(self.key).parts)

    @property
    def name(self) -> str:
        """`np.savez(file, x)` calls its array arr_0, and then the file's name tells what it is."""
        return without_ending(self.file.name) if self.key in ("", "arr_0") else self.key

    @cached_property
    def is_labels(self) -> bool:
        """`class_3.npy` holds the images of a class, and `labels.npy` may be as wide as an image."""
        named, shape = LABEL_WORDS & set(words(self.name)), self.array.shape
        if self.key == "arr_1" or named == {"class"}:
            return len(shape) < 3 and not layouts_of(shape)
        return bool(named)

    @cached_property
    def batch(self) -> tuple[str | None, ...]:
        """What an array of images shares with its labels in another file, as `x_train_3` with `y_train_3`."""
        own = [word for word in words(without_ending(str(self))) if word not in _ROLES and not split_word(word)]
        return split_in(str(self)), *own

    def is_called(self, wanted: str) -> bool:
        """In any split: `x` stands for `x_train` and `x_test`."""
        names = wanted, self.name, Path(self.name).name
        asked, *own = ([word for word in words(without_ending(name)) if not split_word(word)] for name in names)
        return asked in own


def _entries(files: list[str], root: Path) -> list[_Entry]:
    def numerically(file: str) -> list[str]:
        return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", file)]

    paths = map(Path, sorted(files, key=numerically))
    return [_Entry(path, key, array, root) for path in paths for key, array in open_arrays(path).items()]


def _stacks(entries: list[_Entry]) -> list[_Entry]:
    """Rows of 256 or 1,024 values beside true stacks are their latents or features."""
    stacks = [
        entry
        for entry in entries
        if entry.array.dtype.kind in "biuf" and entry.key not in STATISTICS and layouts_of(entry.array.shape)
        # MATLAB flattens by columns and Python by rows, and a file does not tell which wrote it.
        if len(entry.array.shape) > 2 or entry.file.suffix.lower() != ".mat"
    ]
    stacks = [entry for entry in stacks if not entry.is_labels] or [e for e in stacks if len(e.array.shape) > 2]
    sizes = {math.prod(entry.array.shape[1:]) for entry in stacks if len(entry.array.shape) > 2}
    return [entry for entry in stacks if not sizes or math.prod(entry.array.shape[1:]) in sizes]


def count(files: list[str]) -> int:
    """A model's weights and outputs can have the shape of images."""
    entries = _entries(files, Path(Path(files[0]).anchor))
    entries = [entry for entry in entries if not _OF_MODELS & set(words(f"{entry.file.name} {entry.key}"))]
    return sum(entry.array.shape[0] for entry in _stacks(entries))


def _chosen_stacks(entries: list[_Entry], files: list[str], reading: Reading) -> list[_Entry]:
    wanted = reading.image_column
    if stacks := _stacks([entry for entry in entries if not wanted or entry.is_called(wanted)]):
        return stacks
    found = listing(
        f"{entry} {'(pickled, and never loaded)' if entry.array.dtype.hasobject else entry.array.shape}"
        for entry in entries
    )
    called = f" called '{wanted}'" if wanted else ""
    raise InputError(f"{files[0]}: no stack of images{called} among its arrays: {found or 'none'}; {SHAPES}")


def _check_stacks(stacks: list[_Entry], reading: Reading, root: Path) -> None:
    """Of one split."""
    file, most = Counter(entry.file for entry in stacks).most_common(1)[0]
    if most > 1 and reading.labels != "names":
        raise InputError(
            f"{file}: several arrays of images for one split: {listing(e.key for e in stacks if e.file == file)}; "
            "set `image_column` to one, or `labels: names` if each is a class"
        )
    shape, *others = {entry.array.shape for entry in stacks}
    one_image = shape[0] == 3 if len(shape) == 3 else len(shape) == 2 and 0.5 <= shape[0] / shape[1] <= 2
    if len(stacks) > 1 and not others and one_image and not reading.layout:
        raise InputError(
            f"{root}: each array of shape {shape} may be one image or {shape[0]}; stack single images into one "
            "array, or set `layout: hwc` if each is a stack"
        )


class _Labelling:
    """Finds each stack's labels: in its own file, under a matching name, or as the only ones of its split."""

    def __init__(self, entries: list[_Entry], stacks: list[_Entry], reading: Reading, root: Path) -> None:
        wanted, images = reading.label_column, set(stacks)
        fit = [entry for entry in entries if entry not in images and len(entry.array.shape) in (1, 2, 4)]
        fit = [entry for entry in fit if (entry.is_called(wanted) if wanted else entry.is_labels)]
        if wanted and not fit:
            raise InputError(f"{root}: `label_column` '{wanted}' is none of the arrays {listing(entries, 20)}")
        self._stacks_of = Counter(key for stack in stacks for key in self._keys(stack))
        self._found: dict[object, list[_Entry]] = {}
        for entry in fit if reading.labels not in ("none", "names") else []:
            for key in self._keys(entry):
                self._found.setdefault(key, []).append(entry)
        self.used: list[_Entry] = []
        self.note = ""

    @staticmethod
    def _keys(entry: _Entry) -> list[object]:
        split = split_in(str(entry))
        return [(entry.file, split), entry.batch, (entry.file.parent, split), split]

    def of(self, stack: _Entry) -> Labels | None:
        found = next((self._found[k] for k in self._keys(stack) if k in self._found and self._stacks_of[k] == 1), [])
        found = [entry for entry in found if entry.array.shape[0] == stack.array.shape[0]] or found
        usable: dict[str, Labels] = {}
        for entry in found:
            if entry.array.dtype.hasobject:
                self.note = f"no labels, as {entry} is pickled, and never loaded"
            elif math.prod(entry.array.shape[2:]) == 1 and (labels := array_labels(entry.array.whole())) is not None:
                usable[str(entry)] = labels
            else:
                self.note = self.note or no_classes(entry)
        if not usable:
            return None
        chosen = only_labels(stack.file, usable)
        self.used += [entry for entry in found if str(entry) == chosen]
        return usable[chosen]


def _places(stacks: list[_Entry], reading: Reading, root: Path) -> dict[Parts, Place]:
    if reading.labels != "names":
        splits = {entry.parts: split_in(str(entry)) for entry in stacks}
        check_train_is_split({"/".join(parts): split for parts, split in splits.items()}, reading, root)
        if set(splits.values()) == {"train", None}:
            return {parts: Place(None if split else UNUSED, list(parts)) for parts, split in splits.items()}
    return place_paths([entry.parts for entry in stacks], reading, root)


def read(files: list[str], root: Path, reading: Reading) -> Source:
    entries = _entries(files, root)
    stacks = _chosen_stacks(entries, files, reading)
    places = _places(stacks, reading, root)
    train, test, _ = choose_splits(stacks, lambda entry: places[entry.parts].split, reading, root)
    for split in filter(None, (train, test)):
        _check_stacks(split, reading, root)
    labelling = _Labelling(entries, stacks, reading, root)
    labels = {entry: labelling.of(entry) for entry in train + test}
    note, doubt = labelling.note if not all(labels[entry] for entry in train) else "", None
    if not note and not any(labels[entry] for entry in train):
        classes = classes_from_names({entry.parts: places[entry.parts] for entry in train}, {}, reading, root)
        names = classes.of_held_out({entry.parts: places[entry.parts] for entry in test}) | classes.of
        labels = {entry: [names[entry.parts]] * entry.array.shape[0] if classes.of else None for entry in labels}
        note, doubt = classes.note, classes.doubt
    elif bare := [entry for entry in train if labels[entry] is None]:
        labels, note = dict.fromkeys(labels), note or f"no labels, as {listing(bare)} has none"

    def numbers(split: Sequence[_Entry]) -> list[RawArray]:
        return [RawArray(str(entry.file / entry.key), entry.array, labels[entry]) for entry in split]

    used = {*train, *test, *labelling.used}
    read = files_note(train, test, [entry for entry in entries if entry not in used])
    source = source_of_numbers(numbers(train), numbers(test), reading, read)
    origin = f"labels: {listing(labelling.used)}" if labelling.used and not note else ""
    return replace(source, doubt=doubt).noting(origin, note)
