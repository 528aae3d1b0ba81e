"""Which rows of a stored source train, and which are held out."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from bench.data.dataset import DATA_SEED, DatasetInfo
from bench.data.source import listing
from bench.data.spec import HOLDOUT, DataSpec
from bench.errors import InputError, unknown

MAX_HELD_OUT = 10_000


def held_out_count(spec: DataSpec, count: int) -> int:
    return min(int((HOLDOUT if spec.holdout is None else spec.holdout) * count), MAX_HELD_OUT)


def check_no_holdout(spec: DataSpec) -> None:
    if spec.holdout:
        raise InputError(
            f"`holdout: {spec.holdout:g}` and the data's test split both say what is held out; "
            "remove `holdout`, or set `test: none` to leave that split unused"
        )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).lower()


def class_numbers(wanted: Iterable[object], names: tuple[str, ...]) -> list[int]:
    """A class goes by its name, or by its position where no name is a number."""
    numeric = any(name.isdecimal() for name in names)
    index = {str(int(name)) if name.isdecimal() else _folded(name): number for number, name in enumerate(names)}
    index |= {} if numeric else {str(number): number for number in range(len(names))}
    index |= {name: number for number, name in enumerate(names)}
    numbers = []
    for each in map(str, wanted):
        if (number := index.get(each, index.get(_folded(each)))) is None:
            raise InputError(unknown("class", each, names) if len(names) <= 50 else f"unknown class '{each}'")
        numbers.append(number)
    return numbers


def kept_classes(spec: DataSpec, names: tuple[str, ...]) -> tuple[int, ...]:
    if spec.classes is None:
        return tuple(range(len(names)))
    if not names:
        raise InputError("`classes` needs labels, and this data has none")
    return tuple(sorted(set(class_numbers(spec.classes, names))))


def select(spec: DataSpec, whole: DatasetInfo, labels: np.ndarray) -> tuple[DatasetInfo, dict[str, np.ndarray]]:
    """Hold out first, then filter, then limit, so that no filter moves an image between the parts."""
    random, notes = np.random.default_rng(DATA_SEED), list(whole.notes)
    train = random.permutation(whole.train_count)
    held_out = whole.train_count + random.permutation(whole.held_out_count)
    kept = kept_classes(spec, whole.classes)
    # Kaggle's test images have no labels, so they cannot stand for some of the classes.
    if not len(held_out) or (spec.classes and (labels[held_out] < 0).all()):
        held_out, train = np.split(train, [held_out_count(spec, len(train))])
        notes.append(f"no usable test split: a seeded {len(held_out):,} of {whole.train_count:,} are held out")
    elif not whole.stacked:
        check_no_holdout(spec)
    rows = {"all_train": train, "all_held_out": held_out}
    if spec.classes:
        train, held_out = (part[np.isin(labels[part], kept)] for part in (train, held_out))
        notes.append(f"classes kept: {listing((whole.classes[number] for number in kept), 10)}")
    if spec.limit and spec.limit < len(train):
        notes.append(f"a seeded random {spec.limit:,} of {len(train):,} training samples")
        train = train[: spec.limit]
    if len(train) < 2:
        raise InputError(f"{len(train)} training samples are too few; a data set needs at least 2")
    if spec.flip:
        notes.append("training images are mirrored at random")
    by_class = np.bincount(labels[train] + 1, minlength=len(whole.classes) + 1)[1:][list(kept)].tolist()
    counts = {"train_count": len(train), "held_out_count": len(held_out), "kept_classes": kept, "notes": tuple(notes)}
    summary = DatasetInfo(
        **whole.model_dump(include=set(DatasetInfo.model_fields) - {"class_counts"}) | counts, class_counts=by_class
    )
    return summary, rows | {"train": train, "held_out": held_out}
