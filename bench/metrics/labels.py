"""The labels that a conditional generator is asked for, and whether each class has enough samples for a score."""

from functools import lru_cache

import numpy as np

from bench.data.dataset import Dataset, DatasetInfo
from bench.errors import InputError
from bench.store.protocol import Reference

FEWEST_OF_A_CLASS = 2
"""For a covariance."""


@lru_cache(maxsize=4)
def _round(counts: tuple[int, ...]) -> np.ndarray:
    turns = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    return np.repeat(np.arange(len(counts)), counts)[turns.argsort(kind="stable")]


def labels_in_shares(class_counts: tuple[int, ...], count: int) -> np.ndarray:
    """A fixed sequence whose every prefix has the data's shares as nearly as it can, by Sainte-Laguë's rule."""
    return np.resize(_round(class_counts), count)


def check_class_sizes(data: DatasetInfo, samples: int, reference: Reference) -> None:
    """For a metric that is taken class by class. Data that has yet to be downloaded is checked once it is there."""
    if not isinstance(data, Dataset):
        return
    whole = data.subset("train" if reference == "train" else "held_out")
    assert whole.labels is not None
    real, split = whole.labels[whole.rows], "training" if reference == "train" else "held-out"
    for labels, place, remedy in (
        (real, f"the {split} images", "leave the class out with `classes`"),
        (real[:samples], f"the {samples:,} real images of a score", "raise `samples`"),
        (labels_in_shares(data.class_counts, samples), f"{samples:,} generated images", "raise `samples`"),
    ):
        counts = np.bincount(labels[labels >= 0], minlength=len(data.kept_classes))
        if counts.min() < FEWEST_OF_A_CLASS:
            raise InputError(
                f"class '{data.classes[data.kept_classes[counts.argmin()]]}' has {counts.min()} of {place}, and "
                f"`intra_fid` needs {FEWEST_OF_A_CLASS} of each class; {remedy}, or list `metrics` without it"
            )
