"""FID (Heusel et al., arXiv:1706.08500), with its floor: the score of real images against other real images."""

import numpy as np

from bench.data.dataset import DATA_SEED
from bench.metrics.frechet import Moments, frechet_distance
from bench.metrics.inputs import MetricInputs
from bench.store.metrics import Metric
from bench.store.protocol import Score

SUBSETS = 15


@Metric(
    "fid",
    "Fréchet distance of features; comes with fid_floor, fid_untrained, copies and spacing",
    gives={"fid": "lower", "fid_floor": None},
    comes_with=("copies", "spacing", "fid_untrained"),
    real_sets=2,
    ranks="quality",
    tunes=True,
    order=10,
)
def fid(inputs: MetricInputs) -> list[Score]:
    real, extractor = inputs.real, inputs.network
    distance = frechet_distance(real.reference.moments(extractor), inputs.fake.moments(extractor))
    if real.floor is None:
        return [inputs.score("fid", distance)]
    first, second = real.floor
    floor = real.memo.once(
        ("fid", extractor.name, extractor.weights),
        lambda: frechet_distance(first.moments(extractor), second.moments(extractor)),
    )
    return [inputs.score("fid", distance), inputs.score("fid_floor", floor, (first.count, second.count))]


@Metric(
    "fid_untrained",
    "the same for the run's generator before training",
    gives={"fid_untrained": None},
    untrained=256,
    order=11,
)
def fid_untrained(inputs: MetricInputs) -> list[Score]:
    """Few samples serve, since so large a distance lies mostly in the means."""
    moments = (side.moments(inputs.network) for side in (inputs.real.reference, inputs.fake))
    return [inputs.score("fid_untrained", frechet_distance(*moments))]


def fewest_to_extrapolate(features: int) -> int:
    """The bias is linear in 1 / size only for subsets that outnumber the features, and the sizes need a range."""
    return 2 * features


def extrapolated(real: Moments, fake: np.ndarray) -> float:
    """The intercept of a line through the distances of random subsets, against 1 / size."""
    random, (count, features) = np.random.default_rng(DATA_SEED), fake.shape
    sizes = np.linspace(max(min(5000, count // 10), features + 1), count, SUBSETS).astype(int)
    distances = [frechet_distance(real, Moments.of(fake[random.permutation(count)[:size]])) for size in sizes]
    return float(np.polyfit(1 / sizes, distances, 1)[1])


@Metric("fid_infinity", "fid, extrapolated to infinitely many samples", gives={"fid_infinity": "lower"}, order=15)
def fid_infinity(inputs: MetricInputs) -> list[Score]:
    """Chong and Forsyth, arXiv:1911.07023. The bias of the real side stays."""
    fake = inputs.fake.features(inputs.network)
    if len(fake) < fewest_to_extrapolate(fake.shape[1]):
        return []
    return [inputs.score("fid_infinity", extrapolated(inputs.real.reference.moments(inputs.network), fake))]


def rank_notice(real: int | None, fake: int | None, features: int) -> str | None:
    fewest = min(count for count in (real, fake, features + 1) if count is not None)
    if fewest > features:
        return None
    return (
        f"{fewest:,} samples do not outnumber the {features:,} features, so the distance is biased upward; "
        "compare it only at equal counts"
    )
