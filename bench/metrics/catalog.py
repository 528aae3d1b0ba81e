"""Calling a declared metric, and the data that it applies to."""

from collections.abc import Iterable, Mapping
from pkgutil import resolve_name

import torch

from bench.data.dataset import DatasetInfo
from bench.metrics.features.extractor import Extractor
from bench.metrics.features.thumbnails import miniatures_on, thumbnails_on
from bench.metrics.inputs import MetricInputs
from bench.metrics.samples import SampleSet
from bench.ops.precision import full_float32
from bench.store.metrics import METRICS, Data, Metric
from bench.store.protocol import Score

LARGEST_SMALL_SIDE = 256


def applies(metric: Metric, data: DatasetInfo) -> bool:
    images = data.kind == "images"
    kinds: dict[Data, bool] = {
        "points": not images,
        "images": images,
        "small images": images and data.shape[-1] <= LARGEST_SMALL_SIDE,
        "labelled images": images and len(data.classes) > 1 and not data.stacked,
        "stacked images": data.stacked,
    }
    return any(kinds[kind] for kind in metric.applies_to)


def tuning_metric(data: DatasetInfo) -> str:
    return next(metric.name for metric in METRICS.values() if metric.tunes and applies(metric, data))


def compute_metric(metric: Metric, inputs: MetricInputs) -> list[Score]:
    with full_float32():
        return resolve_name(metric.compute)(inputs)


def read_for(
    metrics: Iterable[Metric], samples: SampleSet, networks: Mapping[str, Extractor], device: torch.device
) -> None:
    """One pass over images, for all that these metrics need of them."""
    needs = dict.fromkeys(metric.needs for metric in metrics)
    extractors = {**networks, "thumbnails": thumbnails_on(device), "miniatures": miniatures_on(device)}
    with full_float32():
        samples.read_once(
            [extractors[need] for need in needs if need in extractors], device if "histograms" in needs else None
        )
