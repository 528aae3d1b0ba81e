"""The sample metrics by name, and the data that each applies to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from bench.data.dataset import DatasetInfo
from bench.errors import InputError, unknown
from bench.metrics.inputs import MetricInputs
from bench.metrics.scores import pixel_distances
from bench.metrics.scores.copies import copies
from bench.metrics.scores.fid import fid
from bench.metrics.scores.inception_score import inception_score
from bench.metrics.scores.kid import kid
from bench.metrics.scores.manifold import manifold
from bench.metrics.scores.modes import class_coverage, matched, modes
from bench.ops.precision import full_float32
from bench.store.protocol import Score


@dataclass(frozen=True)
class Metric:
    about: str
    compute: Callable[[MetricInputs], list[Score]]
    uses: Literal["features", "classifier", "pixels"] = "features"
    """The chosen extractor, the data set's classifier (on images), or neither."""
    applies: Callable[[DatasetInfo], bool] = lambda data: data.kind == "images"

    def __call__(self, inputs: MetricInputs) -> list[Score]:
        with full_float32():
            return self.compute(inputs)


def _small_images(data: DatasetInfo) -> bool:
    return data.kind == "images" and data.shape[-1] <= 256


METRICS = {
    "fid": Metric("Fréchet distance of features; comes with fid_floor and copies", fid),
    "copies": Metric("share of samples that copy a training image", copies, "pixels"),
    "kid": Metric("kernel distance of features, unbiased", kid),
    "is": Metric("Inception Score; null with dinov2, which has no classes", inception_score),
    "precision": Metric("share of samples on the real manifold (k = 3)", partial(manifold, "precision")),
    "recall": Metric("share of real images on the samples' manifold (k = 3)", partial(manifold, "recall")),
    "density": Metric("real neighbourhoods that hold a sample, over k = 5", partial(manifold, "density")),
    "coverage": Metric("share of real images with a sample nearby (k = 5)", partial(manifold, "coverage")),
    "sfd": Metric(
        "simplified Fréchet distance of pixels, with its floor", pixel_distances.sfd, "pixels", _small_images
    ),
    "jsd": Metric("Jensen-Shannon divergence of pooled intensities", pixel_distances.jsd, "pixels", _small_images),
    "jsd_pixel": Metric("the same, pixel by pixel", pixel_distances.jsd_pixel, "pixels", _small_images),
    "emd": Metric("earth mover's distance, pixel by pixel", pixel_distances.emd, "pixels", _small_images),
    "modes": Metric(
        "modes captured, high_quality and reverse_kl, on mixtures and stacked-mnist; comes with matched",
        modes,
        "classifier",
        lambda data: data.kind == "points" or data.stacked,
    ),
    "matched": Metric(
        "share of samples of high quality, with no mode counted beyond its due, on mixtures",
        matched,
        "classifier",
        lambda data: data.kind == "points",
    ),
    "class_coverage": Metric(
        "share of the classes that the samples cover, and class_kl, on labelled images",
        class_coverage,
        "classifier",
        lambda data: data.kind == "images" and len(data.classes) > 1 and not data.stacked,
    ),
}
_COMES_WITH = {"fid": "copies", "modes": "matched"}
_GIVEN_BY = {
    "high_quality": "modes",
    "reverse_kl": "modes",
    "class_kl": "class_coverage",
    "sample_precision": "precision",
}


def metric_names(asked: Iterable[str]) -> tuple[str, ...]:
    names = []
    for name in (text.strip().lower().replace("-", "_") for text in asked):
        if (name := _GIVEN_BY.get(name, name)) not in METRICS:
            raise InputError(unknown("metric", name, METRICS))
        names += [name, _COMES_WITH.get(name, name)]
    return tuple(dict.fromkeys(names))
