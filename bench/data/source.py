"""What every format is read into: splits of pictures that are decoded only when they are needed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path

import numpy as np

Encoded = tuple[str, bytes | None]
"""An image file's name and bytes; without bytes, the name is its path."""
Chunk = np.ndarray | Sequence[Encoded]
"""Some pictures. An array is uint8 of shape (n, height, width, channels)."""
Labels = Sequence[str | None]
CHUNK = 256


@dataclass(frozen=True)
class Split:
    count: int
    chunks: Callable[[], Iterator[Chunk]]
    labels: Labels | None = None
    files: Sequence[str] = ()
    """The pictures' paths, if each is a file."""

    @classmethod
    def of(cls, pictures: Chunk, labels: Labels | None = None) -> "Split":
        def chunks() -> Iterator[Chunk]:
            return (pictures[start : start + CHUNK] for start in range(0, len(pictures), CHUNK))

        return cls(len(pictures), chunks, labels)

    @classmethod
    def of_files(cls, files: Sequence[str], labels: Labels | None = None) -> "Split":
        return replace(cls.of([(file, None) for file in files], labels), files=files)

    @classmethod
    def join(cls, parts: Sequence["Split"]) -> "Split":
        labels = [label for part in parts for label in part.labels or [None] * part.count]
        return cls(sum(part.count for part in parts), lambda: chain(*(part.chunks() for part in parts)), labels)

    def only(self, rows: Sequence[int]) -> "Split":
        kept = np.zeros(self.count, bool)
        kept[list(rows)] = True

        def chunks() -> Iterator[Chunk]:
            start = 0
            for chunk in self.chunks():
                if (mask := kept[start : start + len(chunk)]).any():
                    yield chunk[mask] if isinstance(chunk, np.ndarray) else list(compress(chunk, mask))
                start += len(chunk)

        labels = self.labels and list(compress(self.labels, kept))
        return Split(len(rows), chunks, labels, list(compress(self.files, kept)))


@dataclass(frozen=True)
class Source:
    train: Split
    test: Split | None = None
    notes: tuple[str, ...] = ()
    class_names: tuple[str, ...] = ()
    """Names for the labels "0", "1", ..., where the format has them."""
    doubt: str | None = None
    """Why the labels may not be classes. It is an error, unless other labels replace them."""

    @property
    def splits(self) -> list[Split]:
        return [self.train] if self.test is None else [self.train, self.test]

    def noting(self, *notes: str) -> "Source":
        return replace(self, notes=(*self.notes, *filter(None, notes)))

    def labelled(self, labels: Labels | None) -> "Source":
        """With other labels: those of the training split, then those of the test split."""
        train = replace(self.train, labels=labels and labels[: self.train.count])
        test = self.test and replace(self.test, labels=labels and labels[self.train.count :])
        return replace(self, train=train, test=test, class_names=(), doubt=None)


def listing(names: Iterable[object], most: int = 4) -> str:
    texts = [name.name if isinstance(name, Path) else str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def files_note(train: Sequence[object], test: Sequence[object], unused: Sequence[object]) -> str:
    parts = {"read": train, "test split": test, "not used": unused}
    note = "; ".join(f"{title}: {listing(names)}" for title, names in parts.items() if names)
    return note + " (neither the training nor the test images)" * bool(unused)
