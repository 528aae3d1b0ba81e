"""What was understood of a data set, in words."""

from collections.abc import Iterator

from bench.data.dataset import Summary
from bench.data.source import listing


def describe_data(label: str, summary: Summary) -> Iterator[str]:
    if summary.kind == "images":
        form = f"{summary.shape[1]}x{summary.shape[2]} {'grey' if summary.shape[0] == 1 else 'colour'} images (0..255)"
    else:
        form = "points"
    kept = [summary.classes[index] for index in summary.kept_classes]
    classes = f"classes ({len(kept):,}): {listing(kept, 10)}" if kept else "no labels"
    yield f"Data: {label}: {summary.train_count:,} {form}, {summary.held_out_count:,} held out; {classes}"
    yield from (f"      {note}" for note in summary.notes)
