"""A grid's `evaluate` settings, and the measures that they mean for one data set."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from bench.data.dataset import Dataset, DatasetInfo
from bench.errors import InputError, unknown
from bench.metrics.catalog import applies
from bench.metrics.features.weights import DIMENSIONS, FEATURES, Weights, locate, obtain
from bench.metrics.labels import check_class_sizes
from bench.metrics.scores.fid import fewest_to_extrapolate
from bench.settings import ANY_CASE, NUMBER, Frozen
from bench.store.metrics import METRICS, metric_names
from bench.store.protocol import MetricRequest, Reference, current_revision

POINT_SAMPLES, MAX_SAMPLES = 2_500, 1_000_000
USUAL = "fid", "hellinger", "modes", "class_coverage", "intra_fid", "class_accuracy", "gan_train"


def _known_features(name: str) -> str:
    if name not in FEATURES:
        raise InputError(unknown("features", name, FEATURES))
    return name


def _split(value: Any) -> Any:
    return [name for name in value.split(",") if name.strip()] if isinstance(value, str) else value


class Evaluation(Frozen):
    features: Annotated[str, ANY_CASE, AfterValidator(_known_features)] = "inception"
    weights: Path | None = None
    samples: Annotated[int, Field(ge=2, le=MAX_SAMPLES), NUMBER] | None = None
    metrics: Annotated[tuple[str, ...], BeforeValidator(_split), AfterValidator(metric_names)] | None = None
    reference: Annotated[Reference, ANY_CASE] = "train"

    def metrics_for(self, data: DatasetInfo, conditional: bool = True) -> list[str]:
        """Those asked for that apply. Points keep their mode metrics when a grid lists only image metrics."""
        asked = metric_names(USUAL) if self.metrics is None else self.metrics
        applied = [name for name in asked if applies(METRICS[name], data)]
        applied = [name for name in applied if conditional or not METRICS[name].conditional]
        if asked and data.kind == "points" and all(METRICS[name].conditional for name in applied):
            return [*metric_names(["hellinger", "modes"]), *applied]
        return applied

    def measure(self, metric: str, data: DatasetInfo) -> MetricRequest:
        usual = POINT_SAMPLES if data.kind == "points" else METRICS[metric].samples
        features = self.features if METRICS[metric].needs == "features" and data.kind == "images" else None
        revision = current_revision(metric, features)
        measure = MetricRequest(
            metric=metric, samples=self.samples or usual, reference=self.reference, revision=revision
        )
        if features is None:
            return measure
        usable = metric in self.metrics_for(data) or self.features != "classifier" or len(data.classes) > 1
        weights = locate(self.features, self.weights, data) if usable else None
        return measure.model_copy(update={"features": self.features, "weights": weights and weights.sha256})

    def measures(self, data: DatasetInfo, conditional: bool = False) -> tuple[MetricRequest, ...]:
        """Of a run with labels or without. What could not be scored is refused here, before any training."""
        measures = tuple(self.measure(metric, data) for metric in self.metrics_for(data, conditional))
        if self.reference == "test" and measures and data.held_out_count < 2:
            raise InputError("`reference: test` needs held-out images, and there are none; raise `holdout`")
        for measure in measures:
            self._check(measure, data)
        return measures

    def _check(self, measure: MetricRequest, data: DatasetInfo) -> None:
        if measure.metric == "intra_fid":
            check_class_sizes(data, measure.samples, self.reference)
        if measure.metric == "gan_train" and self.metrics and not data.held_out_count:
            raise InputError("`gan_train` needs held-out images, and there are none; raise `holdout`")
        if measure.metric == "fid_infinity":
            size = DIMENSIONS[self.features] * (3 if data.stacked and self.features == "classifier" else 1)
            if measure.samples < (fewest := fewest_to_extrapolate(size)):
                raise InputError(f"`fid_infinity` needs {fewest:,} samples for {size:,} features; raise `samples`")

    def obtain_weights(self, dataset: Dataset) -> dict[str, Weights]:
        """The weights that the metrics need, by what `Metric.needs` calls them; fetched or trained if need be."""
        sources = {"features": (self.features, self.weights), "classifier": ("classifier", None)}
        used = {METRICS[metric].needs for metric in self.metrics_for(dataset)} if dataset.kind == "images" else set()
        return {use: obtain(*source, dataset) for use, source in sources.items() if use in used}
