"""Authenticity (Alaa et al., arXiv:2102.08921): the share of samples that do not sit on top of a training image."""

import numpy as np
import torch
from torch import Tensor

from bench.metrics.inputs import MetricInputs
from bench.metrics.neighbours import BLOCK, nearest, squared_distances
from bench.store.metrics import Metric
from bench.store.protocol import Score

ROUNDING = 1e-5
"""As a share of the features' variance. Without it, chance would decide on a copy of an image that occurs twice."""


def gaps(training: np.ndarray, device: torch.device) -> Tensor:
    """Each training sample's squared distance to the nearest other one."""
    return nearest(training, training, 2, device)[:, 1] + ROUNDING * float(training[:BLOCK].var(0).sum())


def authentic_share(training: np.ndarray, own_gaps: Tensor, fake: np.ndarray) -> float:
    """Of samples that are farther from their nearest training sample than that one is from its own nearest."""
    best, gap = torch.full((2, len(fake)), torch.inf, device=own_gaps.device)
    for rows, columns, block in squared_distances(fake, training, own_gaps.device):
        distance, index = block.min(1)
        gap[rows] = torch.where(distance < best[rows], own_gaps[columns][index], gap[rows])
        best[rows] = torch.minimum(best[rows], distance)
    return int((best > gap).sum()) / len(fake)


@Metric(
    "authenticity",
    "share of samples farther from their nearest training image than that is from its own, with its floor",
    gives={"authenticity": "higher", "authenticity_floor": None},
    real_sets=0,
    real_splits=("training", "held_out"),
    order=81,
)
def authenticity(inputs: MetricInputs) -> list[Score]:
    real, extractor = inputs.real, inputs.network
    training = real.training.features(extractor)
    own_gaps = real.memo.once(("gaps", extractor), lambda: gaps(training, inputs.device))

    def scored(name: str, features: np.ndarray) -> Score:
        return inputs.score(name, authentic_share(training, own_gaps, features), (len(training), len(features)))

    scores = [scored("authenticity", inputs.fake.features(extractor))]
    if held_out := real.held_out:
        scores.append(
            real.memo.once(("authentic", extractor), lambda: scored("authenticity_floor", held_out.features(extractor)))
        )
    return scores
