"""FID (Heusel et al., arXiv:1706.08500), with its floor: the score of real images against other real images."""

from bench.metrics.frechet import frechet_distance
from bench.metrics.inputs import MetricInputs
from bench.store.metrics import Metric
from bench.store.protocol import Score


@Metric(
    "fid",
    "Fréchet distance of features; comes with fid_floor, fid_untrained and copies",
    gives={"fid": "lower", "fid_floor": None},
    comes_with=("copies", "fid_untrained"),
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


def rank_notice(real: int | None, fake: int | None, features: int) -> str | None:
    fewest = min(count for count in (real, fake, features + 1) if count is not None)
    if fewest > features:
        return None
    return (
        f"{fewest:,} samples do not outnumber the {features:,} features, so the distance is biased upward; "
        "compare it only at equal counts"
    )
