"""A set of samples, whose features are extracted once for all metrics."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from bench.data.dataset import Subset
from bench.data.source import CHUNK
from bench.files import cache_folder, cached_intact, digest
from bench.metrics.features.extractor import Extractor
from bench.metrics.frechet import Moments
from bench.store.protocol import FEATURE_REVISIONS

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

    def __init__(self, count: int, batches: Callable[[], Iterator[np.ndarray]], key: str | None = None) -> None:
        super().__init__()
        self.count, self.batches, self.key = count, batches, key

    @classmethod
    def of(cls, samples: np.ndarray | Subset, key: str | None = None) -> "SampleSet":
        return cls(len(samples), lambda: (samples[at : at + CHUNK] for at in range(0, len(samples), CHUNK)), key)

    def features(self, extractor: Extractor) -> np.ndarray:
        def extract() -> np.ndarray:
            return extractor.features(self._with_progress(extractor.name), self.count)

        def through_cache() -> np.ndarray:
            name = digest(FEATURE_REVISIONS.get(extractor.name, 1), self.key, extractor.name, extractor.weights)
            path = cache_folder() / "features" / f"{name}.npy"
            cached_intact(path, lambda path: np.save(path, extract()), lambda path: len(np.load(path, mmap_mode="r")))
            return np.asarray(np.load(path, mmap_mode="r"))

        return self.once(("features", extractor.name, extractor.weights), through_cache if self.key else extract)

    def moments(self, extractor: Extractor) -> Moments:
        return self.once(("moments", extractor.name, extractor.weights), lambda: Moments.of(self.features(extractor)))

    def _with_progress(self, title: str) -> Iterator[np.ndarray]:
        with tqdm(total=self.count, desc=title, unit=" images", leave=False, delay=2, disable=None) as progress:
            for batch in self.batches():
                yield batch
                progress.update(len(batch))


class Part(SampleSet):
    """Some rows of a set, which share its features."""

    def __init__(self, whole: SampleSet, rows: np.ndarray) -> None:
        chosen = np.zeros(whole.count, bool)
        chosen[rows] = True

        def batches() -> Iterator[np.ndarray]:
            start = 0
            for batch in whole.batches():
                yield batch[chosen[start : start + len(batch)]]
                start += len(batch)

        super().__init__(len(rows), batches)
        self._whole, self._chosen = whole, chosen

    def features(self, extractor: Extractor) -> np.ndarray:
        return self._whole.features(extractor)[self._chosen]
