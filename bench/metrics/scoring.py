"""Scoring one image set against another, outside any grid."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.data.dataset import DATA_SEED, Dataset
from bench.data.levels import BYTES, suits_bytes
from bench.data.mixtures import MIXTURES
from bench.data.pictures import dimensions, shaping_for_scores
from bench.data.pixels import RawArray, layouts_of, source_of_numbers
from bench.data.prepare import locate, open_spec, prepare, reading_of, source_key
from bench.data.source import Source, listing
from bench.data.spec import DataSpec, Reading
from bench.errors import InputError, unknown
from bench.files import digest
from bench.metrics.catalog import applies, compute_metric, read_for
from bench.metrics.evaluation import Evaluation
from bench.metrics.features.extractor import Extractor
from bench.metrics.features.weights import load_extractor, obtain
from bench.metrics.inputs import MetricInputs, RealSamples
from bench.metrics.samples import Part, SampleSet
from bench.metrics.scores.fid import rank_notice
from bench.metrics.statistics_file import Statistics, holds_only_statistics, holds_statistics, write_statistics
from bench.settings import validated
from bench.store.metrics import METRICS, UNTRAINED, metric_names
from bench.store.protocol import Score, is_standard, metric_title

Images = Any
"""A path or a data set's name; or a tensor or an array of images, or a list of images or of batches."""
SIDES = ("real", "fake")


def _file(images: Images) -> Path | None:
    return Path(images) if isinstance(images, str | Path) else None


def _array(images: Images) -> np.ndarray:
    if isinstance(images, torch.Tensor):
        return (images.float() if images.is_floating_point() else images).numpy(force=True)
    return np.asarray(images)


def _batches(images: Images, side: str) -> list[RawArray]:
    try:
        parts = [*map(_array, images)] if isinstance(images, list | tuple) else [_array(images)]
    except ValueError:
        raise InputError(f"{side}: holds rows of unequal length; give images, or batches of them") from None
    shapes = {part.shape for part in parts}
    if isinstance(images, list | tuple) and len(shapes) == 1 and layouts_of((len(parts), *parts[0].shape)):
        return [RawArray(side, np.stack(parts))]
    if len({(part.shape[1:], part.dtype.kind) for part in parts}) != 1 or (len(parts) > 1 and parts[0].ndim < 3):
        found = listing(dict.fromkeys(f"{part.shape} {part.dtype}" for part in parts)) or "nothing"
        raise InputError(f"{side}: holds {found}; give images of one shape and type, or batches of them")
    return [RawArray(side, part) for part in parts if part.size or len(parts) == 1]


@dataclass(frozen=True)
class Scoring:
    """How to read both sets and what to measure; `notes` collects what the user should know of that."""

    evaluation: Evaluation
    readings: dict[str, Reading]
    """By side."""
    device: torch.device
    notes: list[str] = field(default_factory=list)
    _sizes: dict[str, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, evaluation: Evaluation, device: torch.device, **reading: Any) -> "Scoring":
        own = {side: reading.pop(f"{side}_range", None) for side in SIDES}
        if strange := reading.keys() - Reading.model_fields.keys():
            raise InputError(unknown("option", min(strange), [*Reading.model_fields, "real_range", "fake_range"]))
        real, fake = (
            validated(Reading, **reading | ({} if own[side] is None else {"range": own[side]})) for side in SIDES
        )
        unlabelled = {"labels": "names" if fake.labels == "names" else None, "label_column": None, "test": None}
        return cls(evaluation, {"real": real, "fake": fake.model_copy(update=unlabelled)}, device)

    def _spec(self, images: str | Path, side: str) -> DataSpec:
        name, path = locate(images)
        if name in MIXTURES:
            raise InputError(f"{name} holds points, and `bench score` takes images")
        return DataSpec(name=name, path=path, **self.readings[side].model_dump())

    @contextmanager
    def _source(self, images: Images, side: str) -> Iterator[tuple[Source, Reading, str | None]]:
        if _file(images):
            spec = self._spec(images, side)
            # Only the classifier needs labels, so a doubt about them must not stop any other score.
            spec = spec if spec.name or spec.labels else spec.model_copy(update={"labels": "none"})
            with open_spec(spec) as source:
                yield source, reading_of(spec), digest("unresized", source_key(spec))
            return
        batches, reading = _batches(images, side), self.readings[side]
        if batches[0].values.dtype.kind == "f" and reading.range is None:
            raise InputError(f"{side}: floats need their range, such as range=(-1, 1) or {side}_range=(0, 1)")
        is_for_bytes = reading.range and suits_bytes(reading.range) and reading.range[1] > 1
        if batches[0].values.dtype == np.uint8 and (not is_for_bytes or reading.range == BYTES):
            reading = reading.model_copy(update={"range": BYTES, "force_range": True})
        yield source_of_numbers(batches, [], reading, "an array"), reading, None

    def _open(self, images: Images, side: str, stack: ExitStack) -> SampleSet:
        if (path := _file(images)) and holds_only_statistics(path):
            return Statistics(path, self.notes)
        try:
            source, reading, key = stack.enter_context(self._source(images, side))
        except InputError as error:
            hint = f". For this side alone: --{side}-range BLACK WHITE, or `{side}_range` in Python"
            raise InputError(f"{error}{hint * bool(re.search('`range|range: ', str(error)))}") from None
        if (count := source.train.count) < 2:
            raise InputError(f"{path or side}: holds {count} image, and a score needs at least 2")
        source = Source(source.train, notes=source.notes + ("only the training split is scored",) * bool(source.test))
        shaping, sizes = shaping_for_scores(source, reading)
        if sizes.sheets and side == "fake":
            raise InputError(f"{sizes}; that is likely a sheet of samples, so remove it")
        self._sizes[side] = sizes.usual
        odd = listing((Path(header.name).name for header in sizes.sheets or sizes.odd), 2)
        odd = odd and f"not of the usual size, {dimensions(sizes.usual)}: {odd}"
        notes = source.noting(shaping.describe(), odd).notes
        self.notes.append(f"{side}: {count:,} images of shape {shaping.shape}; {'; '.join(notes)}")
        return SampleSet(count, lambda: shaping.batches(source.train), key if side == "real" else None)

    def _for_fid(self, images: Images, samples: SampleSet, extractor: Extractor | None) -> SampleSet:
        """Published FIDs use the statistics in a reference file, which are of more images than it holds."""
        standard = extractor and is_standard(extractor.name, extractor.weights)
        if not standard or isinstance(samples, Statistics) or not (path := _file(images)) or not holds_statistics(path):
            return samples
        self.notes.append(f"{path}: fid uses its mu and sigma, and the other metrics its images")
        return Statistics(path, self.notes)

    def _dataset(self, real: Images, names: tuple[str, ...]) -> Dataset | None:
        """The real set with its labels, where a classifier has to be trained on it."""
        uses = {METRICS[name].needs for name in names}
        trains = "features" in uses and self.evaluation.features == "classifier" and not self.evaluation.weights
        if not trains and "classifier" not in uses:
            return None
        if not (path := _file(real)) or holds_only_statistics(path):
            raise InputError("a classifier is trained on the real images' labels; give their path, or `weights`")
        return prepare(self._spec(real, "real"))

    def _extractor(self, use: str, dataset: Dataset | None) -> Extractor | None:
        source = (self.evaluation.features, self.evaluation.weights) if use == "features" else ("classifier", None)
        return load_extractor(obtain(*source, dataset), self.device) if use in ("features", "classifier") else None

    def score(self, real_images: Images, fake_images: Images) -> dict[str, Any]:
        names = metric_names(["fid"]) if self.evaluation.metrics is None else self.evaluation.metrics
        names = tuple(name for name in names if name not in UNTRAINED)
        with ExitStack() as stack:
            real, fake = self._open(real_images, "real", stack), self._open(fake_images, "fake", stack)
            if len(set(self._sizes.values())) > 1:
                self.notes.append(
                    f"Notice: the two sides differ in size ({' and '.join(map(dimensions, self._sizes.values()))}). "
                    "That alone raises a score; and sheets of samples must be cut into single images."
                )
            if any(isinstance(side, Statistics) for side in (real, fake)):
                names = tuple(name for name in names if METRICS[name].needs != "thumbnails" or "fid" not in names)
            values: dict[str, float | None] = dict.fromkeys(names)
            names = tuple(name for name in names if not METRICS[name].conditional)
            dataset = self._dataset(real_images, names)
            chosen = (
                self._extractor("features", dataset) if any(METRICS[n].needs == "features" for n in names) else None
            )
            side = RealSamples(real, real, _halves(real), dataset)
            fid_real, fid_fake = self._for_fid(real_images, real, chosen), self._for_fid(fake_images, fake, chosen)
            metrics = [METRICS[name] for name in names]
            metrics = [each for each in metrics if each.needs != "classifier" or (dataset and applies(each, dataset))]
            networks: dict[str, Extractor] = {
                each.needs: found for each in metrics if (found := self._extractor(each.needs, dataset))
            }
            if fid_fake is fake and not isinstance(fake, Statistics):
                read_for(metrics, fake, networks, self.device)
            scores: list[Score] = []
            for metric in metrics:
                pair = (replace(side, reference=fid_real), fid_fake) if metric.name == "fid" else (side, fake)
                scores += compute_metric(metric, MetricInputs(*pair, self.device, networks.get(metric.needs)))
            counts = {"real_samples": real.count or None, "fake_samples": fake.count or None}
            if chosen and "fid" in names:
                notice = rank_notice(fid_real.count or None, fid_fake.count or None, len(fid_real.moments(chosen).mean))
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


def _halves(real: SampleSet) -> tuple[SampleSet, SampleSet] | None:
    if isinstance(real, Statistics) or real.count < 4:
        return None
    first, second = np.array_split(np.random.default_rng(DATA_SEED).permutation(real.count), 2)
    return Part(real, first), Part(real, second)
