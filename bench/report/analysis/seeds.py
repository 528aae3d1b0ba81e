"""The seeds of one cell: their values, and how many were lost."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Seeds:
    values: tuple[float, ...] = ()
    diverged: int = 0
    failed: int = 0

    @property
    def count(self) -> int:
        """Of the seeds with an outcome. A failed run has none."""
        return len(self.values) + self.diverged

    @property
    def mean(self) -> float | None:
        return math.fsum(self.values) / len(self.values) if self.values else None

    @property
    def deviation(self) -> float | None:
        if (mean := self.mean) is None or len(self.values) < 2:
            return None
        return math.sqrt(math.fsum((value - mean) ** 2 for value in self.values) / (len(self.values) - 1))

    def losses(self, sign: int = 1) -> np.ndarray:
        """Lower is better, and diverged is worst. `sign` is -1 for a score of which more is better."""
        return np.array([sign * value for value in self.values] + [math.inf] * self.diverged)

    def median(self, sign: int = 1) -> float | None:
        """With the diverged seeds as the worst; None if they are half or more."""
        return sign * statistics.median(self.losses(sign).tolist()) if len(self.values) > self.diverged else None


def tally(rows: pd.DataFrame, keys: Sequence[str], column: str) -> dict[tuple, Seeds]:
    """The seeds for each value of `keys`, in the order in which those first occur."""
    values: dict[tuple, list[float]] = defaultdict(list)
    statuses: dict[tuple, list[str]] = defaultdict(list)
    for status, value, *key in zip(*(rows[name].tolist() for name in ("status", column, *keys)), strict=True):
        statuses[tuple(key)].append(status)
        if status == "ok" and pd.notna(value):
            values[tuple(key)].append(value)
    return {
        key: Seeds(tuple(values[key]), seen.count("diverged"), seen.count("failed")) for key, seen in statuses.items()
    }
