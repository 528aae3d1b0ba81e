"""What was understood of a data set, in words."""

from collections.abc import Iterator

import numpy as np

from bench.data.dataset import Dataset, DatasetInfo
from bench.data.source import listing

MOST_LISTED = 100


def _form(summary: DatasetInfo) -> str:
    if summary.kind == "points":
        return "points"
    channels, height, width = summary.shape
    return f"{width}x{height} {'grey' if channels == 1 else 'colour'} images (0..255)"


def describe_data(label: str, summary: DatasetInfo) -> Iterator[str]:
    """One line."""
    names = [summary.classes[index] for index in summary.kept_classes]
    kept = [f"{name} ({count:,})" for name, count in zip(names, summary.class_counts, strict=False)] or names
    classes = f"classes ({len(kept):,}): {listing(kept, 10)}" if kept else "no labels"
    counts = f"{summary.train_count:,} {_form(summary)}, {summary.held_out_count:,} held out"
    yield "; ".join([f"Data: {label}: {counts}", classes, *summary.notes])


def _class_table(dataset: Dataset) -> Iterator[str]:
    labels = dataset.labels + 1
    train, held_out = (
        np.bincount(labels[dataset.subset(part).rows], minlength=len(dataset.classes) + 1)
        for part in ("train", "held_out")
    )
    rows = [(dataset.classes[index], index + 1) for index in dataset.kept_classes[:MOST_LISTED]]
    rows += [("(no label)", 0)] * bool(train[0] or held_out[0])
    width = max(len("Class"), *(len(name) for name, _ in rows))
    yield f"  {'Class':{width}}  Training  Held out"
    yield from (f"  {name:{width}}  {train[index]:8,}  {held_out[index]:8,}" for name, index in rows)
    if (more := len(dataset.kept_classes) - MOST_LISTED) > 0:
        yield f"  and {more:,} more"


def describe_in_full(dataset: Dataset) -> Iterator[str]:
    yield f"Training:  {dataset.train_count:,} {_form(dataset)}"
    yield f"Held out:  {dataset.held_out_count:,}"
    yield f"Classes:   {len(dataset.kept_classes):,}" if dataset.kept_classes else "Classes:   no labels"
    if dataset.kept_classes:
        yield from _class_table(dataset)
    yield "Reading:"
    yield from (f"  {note}" for note in dataset.notes)
    yield f"Data hash: {dataset.hash}"
