"""The Hellinger distance of generated points to the true mixture, whose density is known.

Both are smoothed with Gaussians of six widths, and the result is the root mean square of the six distances. Smoothing
loses nothing, so this is a metric: 0 only for the mixture itself. Narrow widths see blur, and wide ones displacement.
"""

import math

import numpy as np

from bench.data.dataset import DATA_SEED
from bench.metrics.inputs import MetricInputs
from bench.store.metrics import Metric
from bench.store.protocol import Score

WIDTHS = 1, 2, 4, 8, 16, 32
"""In deviations of a mode."""
REACH, BLOCK = 5, 4096
FLOOR_DRAWS, FLOOR_POINTS = 8, 20_000


def _lattice(centres: np.ndarray, pitch: float, reach: float) -> np.ndarray:
    """The multiples of `pitch` along one axis that lie near a centre. Elsewhere the true density adds nothing."""
    steps = math.ceil(reach / pitch)
    return pitch * np.unique(np.rint(centres / pitch)[:, None] + np.arange(-steps, steps + 1))


def _density(points: np.ndarray, width: float, axes: list[np.ndarray]) -> np.ndarray:
    """Of Gaussians around the points. They factor by axis, so the cost is linear in the count."""
    total = np.zeros([len(axis) for axis in axes])
    for block in np.split(points.astype(np.float64), range(BLOCK, len(points), BLOCK)):
        # The cap keeps products from becoming subnormal, which is slow.
        x, y = (np.exp(-0.5 * np.square((block[:, [i]] - axis) / width).clip(max=400)) for i, axis in enumerate(axes))
        total += x.T @ y
    return total / (len(points) * math.tau * width**2)


def hellinger_distance(points: np.ndarray, centres: np.ndarray, sigma: float) -> float:
    overlaps = []
    for width in (sigma * each for each in WIDTHS):
        smoothed = math.hypot(sigma, width)
        axes = [_lattice(column, width, REACH * smoothed) for column in centres.T]
        overlaps.append(np.sqrt(_density(points, width, axes) * _density(centres, smoothed, axes)).sum() * width**2)
    return math.sqrt(max(1 - float(np.mean(overlaps)), 0.0))


def of_real_samples(count: int, centres: np.ndarray, sigma: float) -> float:
    """The mean over a few fresh draws of that many."""
    random, draws = np.random.default_rng(DATA_SEED + 1), min(max(FLOOR_POINTS // count, 1), FLOOR_DRAWS)
    sets = (random.normal(random.choice(centres, count), sigma) for _ in range(draws))
    return float(np.mean([hellinger_distance(points, centres, sigma) for points in sets]))


@Metric(
    "hellinger",
    "Hellinger distance to the true mixture over six scales, with its floor",
    gives={"hellinger": "lower", "hellinger_floor": None},
    needs="classifier",
    applies_to=("points",),
    comes_with=("hellinger_untrained",),
    ranks="modes",
    tunes=True,
    order=38,
)
def hellinger(inputs: MetricInputs) -> list[Score]:
    points, centres, sigma = inputs.mixture
    floor = inputs.real.memo.once(("hellinger", len(points)), lambda: of_real_samples(len(points), centres, sigma))
    values = {"hellinger": hellinger_distance(points, centres, sigma), "hellinger_floor": floor}
    return [inputs.score(name, value, (None, len(points))) for name, value in values.items()]


@Metric(
    "hellinger_untrained",
    "the same for the run's generator before training",
    gives={"hellinger_untrained": None},
    needs="classifier",
    applies_to=("points",),
    untrained=2500,
    order=39,
)
def hellinger_untrained(inputs: MetricInputs) -> list[Score]:
    return [inputs.score("hellinger_untrained", hellinger_distance(*inputs.mixture), (None, inputs.fake.count))]
