"""Scoring one image set against another, outside any grid."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.data.catalog import NAMED
from bench.data.dataset import DATA_SEED, Dataset
from bench.data.pictures import choose_shaping
from bench.data.pixels import Numbers, source_of_numbers
from bench.data.prepare import open_spec, prepare, reading_of, source_key
from bench.data.source import Source
from bench.data.spec import DataSpec, Reading
from bench.errors import InputError
from bench.files import digest
from bench.metrics.catalog import METRICS, metric_names
from bench.metrics.comparison import Comparison, RealSide
from bench.metrics.evaluation import Evaluation
from bench.metrics.features.extractor import Extractor
from bench.metrics.features.weights import load_extractor, obtain
from bench.metrics.fid import rank_notice
from bench.metrics.samples import Part, SampleSet
from bench.metrics.statistics_file import Statistics, write_statistics
from bench.settings import validated
from bench.store.protocol import Score, metric_title

Images = str | Path | np.ndarray
"""A path, a data set's name, or the images themselves."""


@dataclass(frozen=True)
class Scoring:
    """How to read both sets and what to measure; `notes` collects what the user should know of that."""

    evaluation: Evaluation
    reading: Reading
    device: torch.device
    notes: list[str]

    @classmethod
    def of(cls, evaluation: Evaluation, device: torch.device, **reading: Any) -> "Scoring":
        return cls(evaluation, validated(Reading, **reading), device, [])

    def _spec(self, images: str | Path) -> DataSpec:
        named = not Path(images).exists() and str(images) in NAMED
        path = None if named else Path(images).resolve()
        return DataSpec(name=str(images) if named else "", path=path, **self.reading.model_dump())

    @contextmanager
    def _source(self, images: Images, side: str) -> Iterator[tuple[Source, Reading, str | None]]:
        if not isinstance(images, np.ndarray):
            spec = self._spec(images)
            with open_spec(spec) as source:
                yield source, reading_of(spec), digest("unresized", source_key(spec))
        elif images.dtype.kind == "f" and self.reading.range is None:
            raise InputError(f"{side}: floats need their range, such as range=(-1, 1) or range=(0, 1)")
        else:
            reading = self.reading.model_copy(update={"range": (0, 255)} if images.dtype == np.uint8 else {})
            yield source_of_numbers([Numbers(side, images)], [], reading, "an array"), reading, None

    def _open(self, images: Images, side: str, stack: ExitStack) -> SampleSet:
        if not isinstance(images, np.ndarray) and _holds_statistics(Path(images)):
            return Statistics(Path(images), self.notes)
        source, reading, key = stack.enter_context(self._source(images, side))
        title = side if isinstance(images, np.ndarray) else images
        if (count := source.train.count) < 2:
            raise InputError(f"{title}: holds {count} image, and a score needs at least 2")
        source = Source(source.train, notes=source.notes + ("only the training split is scored",) * bool(source.test))
        shaping = choose_shaping(source, reading, for_training=False)
        self.notes.append(
            f"{side}: {count:,} images of shape {shaping.shape}; {'; '.join(source.notes)}; {shaping.describe()}"
        )
        return SampleSet(count, lambda: shaping.batches(source.train), key if side == "real" else None)

    def _dataset(self, real: Images, names: tuple[str, ...]) -> Dataset | None:
        """The real set with its labels, where a classifier has to be trained on it."""
        uses = {METRICS[name].uses for name in names}
        trains = "features" in uses and self.evaluation.features == "classifier" and not self.evaluation.weights
        if not trains and "classifier" not in uses:
            return None
        if isinstance(real, np.ndarray) or _holds_statistics(Path(real)):
            raise InputError("a classifier is trained on the real images' labels; give their path, or `weights`")
        return prepare(self._spec(real))

    def _extractor(self, use: str, dataset: Dataset | None) -> Extractor | None:
        source = (self.evaluation.features, self.evaluation.weights) if use == "features" else ("classifier", None)
        return None if use == "pixels" else load_extractor(obtain(*source, dataset), self.device)

    def score(self, real_images: Images, fake_images: Images) -> dict[str, Any]:
        names = metric_names(["fid"]) if self.evaluation.metrics is None else self.evaluation.metrics
        with ExitStack() as stack:
            real, fake = self._open(real_images, "real", stack), self._open(fake_images, "fake", stack)
            if any(isinstance(side, Statistics) for side in (real, fake)):
                names = tuple(name for name in names if name != "copies" or "fid" not in names)
            dataset = self._dataset(real_images, names)
            side = RealSide(real, real, _halves(real), dataset)
            values: dict[str, float | None] = dict.fromkeys(names)
            scores: list[Score] = []
            for metric in (METRICS[name] for name in names):
                if metric.uses != "classifier" or (dataset and metric.applies(dataset)):
                    scores += metric(Comparison(side, fake, self.device, self._extractor(metric.uses, dataset)))
            chosen = self._extractor("features", dataset) if any(METRICS[n].uses == "features" for n in names) else None
            counts = {"real_samples": real.count or None, "fake_samples": fake.count or None}
            if chosen and "fid" in names:
                notice = rank_notice(real.count or None, fake.count or None, len(real.moments(chosen).mean))
                self.notes.extend(filter(None, [notice]))
        return (
            values
            | {score.metric: score.value for score in scores}
            | {"protocol": self._protocol(chosen, counts, scores)}
        )

    def _protocol(self, extractor: Extractor | None, counts: dict[str, Any], scores: list[Score]) -> dict[str, Any]:
        details = {
            score.metric: {"title": metric_title(score.metric, score.features, score.weights)}
            | score.model_dump(include={"real_samples", "fake_samples"})
            for score in scores
        }
        features = {"features": extractor and extractor.name, "weights": extractor and extractor.weights}
        return features | counts | {"metrics": details, "notes": self.notes}

    def save_statistics(self, images: Images, path: Path) -> None:
        if path.exists() or path.suffix != ".npz":
            raise InputError(f"{path}: the statistics need a new file that ends in .npz")
        with ExitStack() as stack:
            samples = self._open(images, "real", stack)
            extractor = self._extractor("features", self._dataset(images, ("fid",)))
            assert extractor
            write_statistics(path, samples, extractor)


def _holds_statistics(path: Path) -> bool:
    if not path.is_file() or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {"mu.npy", "sigma.npy"} <= set(archive.namelist())


def _halves(real: SampleSet) -> tuple[SampleSet, SampleSet] | None:
    if isinstance(real, Statistics) or real.count < 4:
        return None
    first, second = np.array_split(np.random.default_rng(DATA_SEED).permutation(real.count), 2)
    return Part(real, first), Part(real, second)
