"""How far apart samples lie, beside real images. It needs no labels and no network to see a collapse to few images."""

import numpy as np
import torch

from bench.metrics.features.thumbnails import thumbnails_on
from bench.metrics.inputs import MetricInputs
from bench.metrics.neighbours import nearest
from bench.metrics.scores.copies import CHECKED, distinct_rows, some_rows
from bench.store.metrics import Metric
from bench.store.protocol import Score


def median_gap(vectors: np.ndarray, device: torch.device) -> float:
    """The median distance from a vector to the nearest other one."""
    return float(nearest(vectors, vectors, 2, device)[:, 1].sqrt().quantile(0.5))


@Metric(
    "spacing",
    "median distance from a sample to the nearest other, as a share of that among real images",
    gives={"spacing": None},
    needs="thumbnails",
    order=61,
)
def spacing(inputs: MetricInputs) -> list[Score]:
    """At equal counts, since gaps shrink as a set grows. Noise scores high, so it ranks nothing."""
    extractor, real = thumbnails_on(inputs.device), inputs.real
    training = real.memo.once("spacing", lambda: distinct_rows(real.training.some(CHECKED).features(extractor)))
    if (count := min(len(training), inputs.fake.count)) < 2:
        return []
    gaps = [median_gap(some_rows(side, count), inputs.device) for side in (inputs.fake.features(extractor), training)]
    return [inputs.score("spacing", gaps[0] / gaps[1], (count, count))] if gaps[1] else []
