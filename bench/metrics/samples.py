"""A set of samples, whose features are extracted once for all metrics."""

from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import torch
from tqdm import tqdm

from bench.data.dataset import DATA_SEED, Subset
from bench.data.source import CHUNK
from bench.files import cache_folder, cached_intact, digest
from bench.metrics.features.extractor import Extractor
from bench.metrics.frechet import Moments
from bench.metrics.histograms import Histograms
from bench.store.protocol import FEATURE_REVISIONS

BLOCK_BYTES = 4 << 20
"""About how much of a stream of images is held at a time."""
T = TypeVar("T")


class Memo:
    def __init__(self) -> None:
        self._memo: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]


class SampleSet(Memo):
    """Images as uint8 (n, channels, height, width), or points. With a `key`, features are kept in the cache."""

    def __init__(
        self,
        count: int,
        batches: Callable[[], Iterator[np.ndarray]],
        key: str | None = None,
        labels: np.ndarray | None = None,
        shuffled: bool = False,
    ) -> None:
        super().__init__()
        self.count, self.batches, self.key = count, batches, key
        self.labels = labels
        """Each sample's place among the kept classes, or -1; of generated ones, the class that was asked for."""
        self.shuffled = shuffled
        """Whether every prefix is a random subset, as that of a folder sorted by class is not."""

    @classmethod
    def of(cls, samples: np.ndarray | Subset, key: str | None = None, labels: np.ndarray | None = None) -> "SampleSet":
        def batches() -> Iterator[np.ndarray]:
            return (samples[at : at + CHUNK] for at in range(0, len(samples), CHUNK))

        if isinstance(samples, Subset) and samples.labels is not None:
            labels = samples.labels[samples.rows]
        return cls(len(samples), batches, key, labels, isinstance(samples, Subset))

    @cached_property
    def shape(self) -> tuple[int, ...]:
        with closing(self._with_progress("shape")) as batches:
            return next(batches).shape[1:]

    def held(self) -> "SampleSet":
        """Read once, and kept in memory."""
        return SampleSet.of(np.concatenate(list(self.batches())), labels=self.labels)

    def some(self, count: int) -> "SampleSet":
        """A seeded random subset, or all if there are no more than that."""
        if count >= self.count:
            return self
        order = np.arange(count) if self.shuffled else np.random.default_rng(DATA_SEED).permutation(self.count)
        return Part(self, order[:count], shares_features=False)

    def features(self, extractor: Extractor) -> np.ndarray:
        def extract() -> np.ndarray:
            return extractor.features(self._with_progress(extractor.name), self.count)

        def through_cache() -> np.ndarray:
            name = digest(FEATURE_REVISIONS.get(extractor.name, 1), self.key, extractor.name, extractor.weights)
            path = cache_folder() / "features" / f"{name}.npy"
            cached_intact(path, lambda path: np.save(path, extract()), lambda path: len(np.load(path, mmap_mode="r")))
            return np.asarray(np.load(path, mmap_mode="r"))

        return self.once(("features", extractor.name, extractor.weights), through_cache if self.key else extract)

    def histograms(self, device: torch.device) -> Histograms:
        return self.once("histograms", lambda: Histograms(self.batches(), device))

    def read_once(self, extractors: Iterable[Extractor], histograms_on: torch.device | None) -> None:
        """Give all of these their view of the images in one pass. Only features and histograms are kept."""
        features: dict[Extractor, np.ndarray] = {}
        distinct = {(each.name, each.weights): each for each in extractors}.values()

        def through_extractors(batches: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
            done = 0
            for first in batches:
                block = [first, *islice(batches, BLOCK_BYTES // first.nbytes)]
                count = sum(map(len, block))
                for extractor in distinct:
                    part = extractor.features(block, count)
                    if not done:
                        features[extractor] = np.empty((self.count, part.shape[1]), part.dtype)
                    features[extractor][done : done + count] = part
                done += count
                yield from block

        with closing(self._with_progress(", ".join(each.name for each in distinct) or "pixels")) as batches:
            if histograms_on:
                self._memo["histograms"] = Histograms(through_extractors(batches), histograms_on)
            elif distinct:
                deque(through_extractors(batches), 0)
        self._memo |= {("features", each.name, each.weights): values for each, values in features.items()}

    def moments(self, extractor: Extractor) -> Moments:
        return self.once(("moments", extractor.name, extractor.weights), lambda: Moments.of(self.features(extractor)))

    def _with_progress(self, title: str) -> Generator[np.ndarray, None, None]:
        with tqdm(total=self.count, desc=title, unit=" images", leave=False, delay=2, disable=None) as progress:
            for batch in self.batches():
                yield batch
                progress.update(len(batch))


class Part(SampleSet):
    """Some rows of a set. They share its features, unless only theirs are wanted."""

    def __init__(self, whole: SampleSet, rows: np.ndarray, shares_features: bool = True) -> None:
        chosen, last = np.zeros(whole.count, bool), rows.max()
        chosen[rows] = True

        def batches() -> Iterator[np.ndarray]:
            start = 0
            with closing(whole._with_progress("images")) as source:
                while start <= last:
                    batch = next(source)
                    yield batch[chosen[start : start + len(batch)]]
                    start += len(batch)

        super().__init__(len(rows), batches, labels=None if whole.labels is None else whole.labels[chosen])
        self._whole, self._chosen, self._shares_features = whole, chosen, shares_features

    def features(self, extractor: Extractor) -> np.ndarray:
        return self._whole.features(extractor)[self._chosen] if self._shares_features else super().features(extractor)
