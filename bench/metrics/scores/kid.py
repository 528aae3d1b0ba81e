"""KID (Bińkowski et al., arXiv:1801.01401): the unbiased MMD² under a cubic kernel, averaged over subsets."""

import numpy as np
import torch
from torch import Tensor

from bench.metrics.inputs import MetricInputs
from bench.store.metrics import Metric
from bench.store.protocol import Score

SUBSETS, SUBSET_SIZE, SEED = 100, 1000, 2020
"""With this seed and NumPy's legacy generator, the subsets are those that torch-fidelity draws."""


def _mmd2(first: Tensor, second: Tensor) -> float:
    def kernel(left: Tensor, right: Tensor) -> Tensor:
        return (left @ right.T).double().div_(left.shape[1]).add_(1).pow_(3)

    count = len(first)
    within = kernel(first, first).fill_diagonal_(0).sum() + kernel(second, second).fill_diagonal_(0).sum()
    return float(within / (count * (count - 1)) - 2 * kernel(first, second).mean())


def kernel_distance(real: np.ndarray, fake: np.ndarray, device: torch.device) -> np.ndarray:
    """The estimate on each subset; on one only, if it holds all the samples."""
    size, random = min(SUBSET_SIZE, len(real), len(fake)), np.random.RandomState(SEED)

    def subset(features: np.ndarray) -> Tensor:
        return torch.from_numpy(features[random.choice(len(features), size, replace=False)]).to(device)

    return np.array(
        [_mmd2(subset(fake), subset(real)) for _ in range(1 if len(real) == len(fake) == size else SUBSETS)]
    )


@Metric("kid", "kernel distance of features, unbiased", gives={"kid": "lower", "kid_std": None}, order=20)
def kid(inputs: MetricInputs) -> list[Score]:
    real, fake = (side.features(inputs.network) for side in (inputs.real.reference, inputs.fake))
    estimates = kernel_distance(real, fake, inputs.device)
    spread = [inputs.score("kid_std", estimates.std())] if len(estimates) > 1 else []
    return [inputs.score("kid", estimates.mean()), *spread]
