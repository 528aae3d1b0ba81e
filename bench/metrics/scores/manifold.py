"""Precision and recall (Kynkäänniemi et al., arXiv:1904.06991); density and coverage (Naeem et al., 2002.09797)."""

import numpy as np
import torch

from bench.metrics.inputs import MetricInputs
from bench.metrics.neighbours import nearest, squared_distances
from bench.store.metrics import Metric
from bench.store.protocol import Score

PRECISION_K, DENSITY_K = 3, 5


def manifold_metrics(real: np.ndarray, fake: np.ndarray, device: torch.device) -> dict[str, float]:
    """All four, from one pass over the distances. Each sample is its own nearest neighbour, in column 0."""
    real_radii = nearest(real, real, DENSITY_K + 1, device)
    fake_radii = nearest(fake, fake, PRECISION_K + 1, device)[:, PRECISION_K]
    precise, recalled, covered = (
        torch.zeros(len(side), dtype=torch.bool, device=device) for side in (fake, real, real)
    )
    balls = 0
    for rows, columns, distances in squared_distances(real, fake, device):
        precise[columns] |= (distances <= real_radii[rows, PRECISION_K, None]).any(0)
        recalled[rows] |= (distances <= fake_radii[columns]).any(1)
        inside = distances < real_radii[rows, DENSITY_K, None]
        covered[rows] |= inside.any(1)
        balls += int(inside.count_nonzero())
    return {
        "precision": int(precise.sum()) / len(fake),
        "recall": int(recalled.sum()) / len(real),
        "density": balls / (DENSITY_K * len(fake)),
        "coverage": int(covered.sum()) / len(real),
    }


def _one_of_four(metric: str, inputs: MetricInputs) -> list[Score]:
    real, fake, extractor = inputs.real.reference, inputs.fake, inputs.network
    if min(real.count, fake.count) <= DENSITY_K:
        return []
    values = fake.once(
        ("manifold", real, extractor),
        lambda: manifold_metrics(real.features(extractor), fake.features(extractor), inputs.device),
    )
    return [inputs.score(metric, values[metric])]


@Metric(
    "precision",
    "share of samples on the real manifold (k = 3)",
    gives={"precision": "higher"},
    columns={"precision": "sample_precision"},
    order=50,
)
def precision(inputs: MetricInputs) -> list[Score]:
    return _one_of_four("precision", inputs)


@Metric("recall", "share of real images on the samples' manifold (k = 3)", gives={"recall": "higher"}, order=51)
def recall(inputs: MetricInputs) -> list[Score]:
    return _one_of_four("recall", inputs)


@Metric("density", "real neighbourhoods that hold a sample, over k = 5", gives={"density": "higher"}, order=52)
def density(inputs: MetricInputs) -> list[Score]:
    return _one_of_four("density", inputs)


@Metric("coverage", "share of real images with a sample nearby (k = 5)", gives={"coverage": "higher"}, order=53)
def coverage(inputs: MetricInputs) -> list[Score]:
    return _one_of_four("coverage", inputs)
