"""The Inception Score (Salimans et al., arXiv:1606.03498), as mean and deviation over ten splits."""

import numpy as np
import torch
from torch import Tensor

from bench.metrics.inputs import MetricInputs
from bench.store.metrics import Metric
from bench.store.protocol import Score

SPLITS, SEED = 10, 2020
"""Samples are shuffled as torch-fidelity shuffles them, since a folder may be sorted by class."""


def split_scores(logits: Tensor) -> np.ndarray:
    count, scores = len(logits), []
    order = torch.from_numpy(np.random.RandomState(SEED).permutation(count))
    splits = SPLITS if count >= 2 * SPLITS else 1
    for split in range(splits):
        chances = logits[order[split * count // splits : (split + 1) * count // splits]].double().softmax(1)
        entropy_gain = torch.special.entr(chances.mean(0)).sum() - torch.special.entr(chances).sum(1).mean()
        scores.append(float(entropy_gain.exp()))
    return np.array(scores)


@Metric(
    "is",
    "Inception Score; null with dinov2, which has no classes",
    gives={"is": "higher", "is_std": None},
    real_sets=0,
    order=70,
)
def inception_score(inputs: MetricInputs) -> list[Score]:
    logits = inputs.network.logits(inputs.fake.features(inputs.network))
    if logits is None:
        return []
    scores, counts = split_scores(logits), (None, inputs.fake.count)
    spread = [inputs.score("is_std", scores.std(), counts)] if len(scores) > 1 else []
    return [inputs.score("is", scores.mean(), counts), *spread]
