"""What a metric is given: real and generated samples, and the means to describe them."""

from dataclasses import dataclass, field

import numpy as np
import torch

from bench.data.dataset import Dataset, Subset
from bench.files import digest
from bench.metrics.features.extractor import Extractor
from bench.metrics.samples import Memo, SampleSet
from bench.store.protocol import Reference, Score


@dataclass(frozen=True)
class RealSamples:
    reference: SampleSet
    training: SampleSet
    """All that the generator may have seen."""
    floor: tuple[SampleSet, SampleSet] | None
    """Two disjoint real sets, in the places of the reference and of the generated samples."""
    dataset: Dataset | None = None
    held_out: SampleSet | None = None
    """Images that neither the generator nor the classifier has seen."""
    memo: Memo = field(default_factory=Memo)

    @classmethod
    def of(cls, dataset: Dataset, samples: int, reference: Reference) -> "RealSamples":
        def cached_set(subset: Subset) -> SampleSet:
            return SampleSet.of(subset, digest(dataset.folder.name, subset.rows.tobytes().hex()))

        train, held_out = dataset.subset("train"), dataset.subset("held_out")
        chosen, other = (train, held_out) if reference == "train" else (held_out, train)
        real, rest = cached_set(chosen.part(0, samples)), chosen.part(samples, None).then(other).part(0, samples)
        floor = (real, cached_set(rest)) if len(rest) >= 2 else None
        return cls(real, cached_set(train), floor, dataset, cached_set(held_out.part(0, samples)) if held_out else None)


@dataclass(frozen=True)
class MetricInputs:
    real: RealSamples
    fake: SampleSet
    device: torch.device
    extractor: Extractor | None = None
    """The one that the metric in hand asks for."""

    @property
    def network(self) -> Extractor:
        assert self.extractor
        return self.extractor

    @property
    def dataset(self) -> Dataset:
        assert self.real.dataset
        return self.real.dataset

    @property
    def mixture(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The generated points, and the centres and the deviation of the true modes."""
        assert self.dataset.sigma
        return np.concatenate(list(self.fake.batches())), np.array(self.dataset.centres), self.dataset.sigma

    def score(self, metric: str, value: float, counts: tuple[int | None, int] | None = None) -> Score:
        real, fake = counts or (self.real.reference.count, self.fake.count)
        features, weights = (self.extractor.name, self.extractor.weights) if self.extractor else (None, None)
        return Score(
            metric=metric, value=value, real_samples=real, fake_samples=fake, features=features, weights=weights
        )
