"""FID (Heusel et al., arXiv:1706.08500), with its floor: the score of real images against other real images."""

from bench.metrics.frechet import frechet_distance
from bench.metrics.inputs import MetricInputs
from bench.store.metrics import Metric
from bench.store.protocol import Score


@Metric(
    "fid",
    "Fréchet distance of features; comes with fid_floor and copies",
    gives={"fid": "lower", "fid_floor": None},
    comes_with=("copies",),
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


def rank_notice(real: int | None, fake: int | None, features: int) -> str | None:
    fewest = min(count for count in (real, fake, features + 1) if count is not None)
    if fewest > features:
        return None
    return (
        f"{fewest:,} samples do not outnumber the {features:,} features, so the distance is biased upward; "
        "compare it only at equal counts"
    )
