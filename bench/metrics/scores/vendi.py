"""The Vendi score (Friedman and Dieng, arXiv:2210.02410): an effective number of different samples."""

import numpy as np

from bench.metrics.frechet import BLOCK
from bench.metrics.inputs import MetricInputs
from bench.store.metrics import Metric
from bench.store.protocol import Score


def vendi_score(features: np.ndarray) -> float:
    """Under the cosine kernel. FᵀF and FFᵀ share their eigenvalues, so the smaller one serves."""

    def unit(rows: np.ndarray) -> np.ndarray:
        rows = rows.astype(np.float64)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-30)

    if len(features) < features.shape[1]:
        gram = unit(features) @ unit(features).T
    else:
        gram = sum(block.T @ block for block in map(unit, np.split(features, range(BLOCK, len(features), BLOCK))))
    shares = np.linalg.eigvalsh(gram) / len(features)
    return float(np.exp(-np.sum(shares[shares > 0] * np.log(shares[shares > 0]))))


@Metric(
    "vendi",
    "effective number of different samples, with that of real images; it says nothing of quality",
    gives={"vendi": "higher", "vendi_floor": None, "intra_vendi": "higher"},
    order=54,
)
def vendi(inputs: MetricInputs) -> list[Score]:
    real, fake, extractor = inputs.real.reference, inputs.fake, inputs.network
    floor = real.once(("vendi", extractor), lambda: vendi_score(real.features(extractor)))
    features = fake.features(extractor)
    values = {"vendi": vendi_score(features)}
    if fake.labels is not None:
        values["intra_vendi"] = float(
            np.mean([vendi_score(features[fake.labels == c]) for c in np.unique(fake.labels)])
        )
    scores = [inputs.score(name, value, (None, fake.count)) for name, value in values.items()]
    return [*scores, inputs.score("vendi_floor", floor, (None, real.count))]
