"""Readers for the named data sets whose copies need more than their file format says."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.data.dataset import DATA_SEED
from bench.data.formats.choice import by_format, read_files
from bench.data.formats.splits import choose_splits
from bench.data.formats.text import rows
from bench.data.pictures import choose_crop_and_resize
from bench.data.selection import check_no_holdout, held_out_count
from bench.data.source import Source, Split
from bench.data.spec import DataSpec, Reading
from bench.errors import InputError

CELEBA_TRAIN_END, CELEBA_TEST_START = 162_770, 182_638
STACKED_PER_IMAGE = 128_000 / 60_000


def _celeba_split(number: int) -> str:
    return "train" if number <= CELEBA_TRAIN_END else "validation" if number < CELEBA_TEST_START else "test"


def read_celeba(files: list[str], root: Path, reading: Reading) -> Source:
    """The published partition follows the files' numbers, so no annotation file is needed."""
    pictures = by_format(files).get("images", [])
    pictures = [file for file in pictures if "img_align_celeba" in file] or pictures
    numbers = [re.fullmatch(r"(\d{6})\.\w+", file.rpartition(os.sep)[2]) for file in pictures]
    if not pictures or not all(numbers):
        return read_files(files, root, reading)
    numbered = {int(match[1]): file for match, file in zip(numbers, pictures, strict=True) if match}
    if len(numbered) < len(pictures):
        raise InputError(f"{root}: holds several copies of CelebA's images; give the path of one")
    if min(numbered) > CELEBA_TRAIN_END:
        return read_files(pictures, root, reading)
    train, test, unused = choose_splits(sorted(numbered), _celeba_split, reading, root)
    splits = (Split.of_files([numbered[number] for number in part]) for part in (train, test))
    note = f"the published partition; the {len(unused):,} images of its other splits are not used"
    return Source(next(splits), next(splits) if test else None, (note,))


def read_cifar10(files: list[str], root: Path, reading: Reading) -> Source:
    """Kaggle's competition has `train/ID.png` and `trainLabels.csv`, and decoys among its test images."""
    labels = next((Path(file) for file in files if file.lower().endswith("trainlabels.csv")), None)
    if labels is None:
        return read_files(files, root, reading)
    pictures = {
        Path(file).stem: file for file in by_format(files).get("images", []) if Path(file).parent.name == "train"
    }
    named = {cells[0].strip(): cells[-1].strip() for _, cells in rows(labels, reading.encoding)}
    if not pictures or not set(pictures) <= set(named):
        raise InputError(f"{labels}: needs a folder `train` of the images that it lists; unpack train.7z beside it")
    train = Split.of_files(list(pictures.values()), [named[name] for name in pictures])
    return Source(train, notes=("Kaggle's train folder; its test folder has decoys and is not used",))


def read_stl10_unlabelled(files: list[str], root: Path, reading: Reading) -> Source:
    return read_files([file for file in files if not Path(file).name.startswith("train_")], root, reading)


def stack_digits(source: Source, spec: DataSpec) -> Source:
    """Three random digits as the colour channels, labelled 000 to 999: 128,000 images from MNIST's 60,000."""
    if not {str(digit) for digit in range(10)} >= set(source.train.labels or [None]):
        raise InputError(f"{spec.path or spec.name}: stacked-mnist needs digits labelled 0 to 9")
    grey, random = choose_crop_and_resize(source, Reading(channels=1)), np.random.default_rng(DATA_SEED)

    def stack(split: Split, count: int) -> Split:
        digits = np.concatenate(list(grey.batches(split)))[:, 0]
        chosen = random.integers(split.count, size=(count, 3))
        known = split.labels if split.labels and all(split.labels) else None
        labels = known and ["".join(str(known[row]) for row in rows) for rows in chosen]
        return Split.of(digits[chosen].transpose(0, 2, 3, 1), labels)

    if source.test:
        check_no_holdout(spec)
    elif count := held_out_count(spec, source.train.count):
        # Before stacking: a digit is in several images, and none of those may train if it is held out.
        held_out, kept = (part.tolist() for part in np.split(random.permutation(source.train.count), [count]))
        source = replace(source, train=source.train.only(kept), test=source.train.only(held_out))
        source = source.noting(f"no test split: a seeded {count:,} digits are held out")
    train = stack(source.train, round(source.train.count * STACKED_PER_IMAGE))
    test = source.test and stack(source.test, source.test.count)
    return replace(source, train=train, test=test).noting("three random digits to an image")
