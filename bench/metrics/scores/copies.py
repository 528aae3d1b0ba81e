"""The share of generated images that are copies of a training image."""

import numpy as np
import torch

from bench.data.dataset import DATA_SEED
from bench.metrics.features.thumbnails import thumbnails_on
from bench.metrics.inputs import MetricInputs
from bench.metrics.neighbours import nearest
from bench.store.metrics import Metric
from bench.store.protocol import Score

RATIO, CHECKED = 1 / 3, 1000


def distinct_rows(thumbnails: np.ndarray) -> np.ndarray:
    """Without duplicates: a copy of an image that occurs twice would have two equally near neighbours."""
    return thumbnails[list({hash(row.tobytes()): index for index, row in enumerate(thumbnails)}.values())]


def some_rows(vectors: np.ndarray, count: int) -> np.ndarray:
    return vectors[np.random.default_rng(DATA_SEED).permutation(len(vectors))[:count]]


def copy_share(training: np.ndarray, fake: np.ndarray, device: torch.device) -> float:
    """A copy is much nearer to one training image than to the next. A blurred image is near to many alike."""
    distances = nearest(fake, training, 2, device)
    return float((distances[:, 0] < RATIO**2 * distances[:, 1]).double().mean())


@Metric(
    "copies", "share of samples that copy a training image", gives={"copies": "lower"}, needs="thumbnails", order=80
)
def copies(inputs: MetricInputs) -> list[Score]:
    extractor, real = thumbnails_on(inputs.device), inputs.real
    training = real.memo.once("thumbnails", lambda: distinct_rows(real.training.features(extractor)))
    if len(training) < 2:
        return []
    fake = some_rows(inputs.fake.features(extractor), CHECKED)
    return [inputs.score("copies", copy_share(training, fake, inputs.device), (real.training.count, len(fake)))]
