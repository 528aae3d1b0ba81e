"""A prepared data set: one array in the cache, and the rows of it that each purpose uses."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from bench.settings import Frozen

DATA_SEED = 20_200_311
"""Splits and subsets use this seed in every run, so that all runs see the same data."""


@dataclass(frozen=True)
class Subset:
    array: np.ndarray
    rows: np.ndarray
    flip: bool = False
    """Whether training mirrors its images at random. Indexing never does."""
    labels: np.ndarray | None = None
    """For each row of `array`, its class's place among the kept classes, or -1."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.array[self.rows[rows]]

    def part(self, start: int, stop: int | None) -> "Subset":
        return replace(self, rows=self.rows[start:stop])

    def then(self, other: "Subset") -> "Subset":
        return replace(self, rows=np.concatenate([self.rows, other.rows]))


class DatasetInfo(Frozen):
    """What a plan needs to know of a data set, which is known even before a download."""

    kind: Literal["images", "points"]
    shape: tuple[int, ...]
    train_count: int
    held_out_count: int
    classes: tuple[str, ...] = ()
    """All classes of the source, in label order, before any `classes` filter."""
    kept_classes: tuple[int, ...] = ()
    class_counts: tuple[int, ...] = ()
    """The training samples of each kept class."""
    stacked: bool = False
    """Whether each channel is an image of its own, with its own class."""
    notes: tuple[str, ...] = ()
    """How the source was understood and changed."""


class Dataset(DatasetInfo):
    """Rows are in a seeded random order, so that every prefix is a random subset."""

    hash: str
    """Of the content, of the rows in use, and of `flip` if it is on."""
    folder: Path
    """Holds `samples.npy` and `labels.npy`; its name is the hash of their content."""
    selection: str
    """The file in `folder` that holds the rows."""
    flip: bool = False
    centres: tuple[tuple[float, float], ...] = ()
    sigma: float | None = None
    """The modes of a mixture, and their deviation."""

    @property
    def array(self) -> np.ndarray:
        # Read-only: a copy-on-write map counts as memory, and fails where the array is larger than that.
        return np.asarray(np.load(self.folder / "samples.npy", mmap_mode="r"))

    @property
    def labels(self) -> np.ndarray:
        """A label per row of `array`, or -1."""
        return np.load(self.folder / "labels.npy")

    def subset(self, name: Literal["train", "held_out", "all_train", "all_held_out"]) -> Subset:
        """The `all_` subsets are those before `classes` and `limit`."""
        # The last entry serves the label -1.
        places = np.full(len(self.classes) + 1, -1)
        places[list(self.kept_classes)] = range(len(self.kept_classes))
        with np.load(self.folder / self.selection) as rows:
            return Subset(self.array, rows[name], self.flip and name == "train", places[self.labels])
