"""The scores of planted generators on both mixtures: means over ten draws of 2,500 points."""

from collections.abc import Iterator

import numpy as np
import torch
from measuring import print_table

from bench.data.mixtures import MIXTURES
from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.metrics.catalog import compute_metric
from bench.metrics.inputs import MetricInputs, RealSamples
from bench.metrics.samples import SampleSet
from bench.store.metrics import METRICS

COUNT, DRAWS = 2500, 10
SHOWN = {"hellinger": ".2f", "modes_covered": ".1f", "modes": ".1f", "matched": ".2f"}


def planted(name: str, random: np.random.Generator) -> dict[str, np.ndarray]:
    centres, sigma = np.array(MIXTURES[name].centres), MIXTURES[name].sigma

    def drawn(kept: int | None = None, blur: float = 1) -> np.ndarray:
        return random.normal(random.choice(centres[:kept], COUNT), blur * sigma)

    return {
        "The mixture itself": drawn(),
        "One mode lost": drawn(-1),
        "All modes, twice as wide": drawn(blur=2),
        "Half of the modes": drawn(len(centres) // 2),
        "All modes, seven times as wide": drawn(blur=7),
        "One sharp mode": drawn(1),
        "Uniform noise": random.uniform(-1.1, 1.1, (COUNT, 2)) * np.abs(centres).max(),
    }


def cells(name: str) -> Iterator[list[str]]:
    real = RealSamples.of(prepare(DataSpec(name=name)), COUNT, "train")
    draws = [planted(name, np.random.default_rng(seed)) for seed in range(DRAWS)]
    for generator in draws[0]:
        inputs = [MetricInputs(real, SampleSet.of(each[generator]), torch.device("cpu")) for each in draws]
        means = (np.mean([compute_metric(METRICS[metric], each)[0].value for each in inputs]) for metric in SHOWN)
        yield [generator, *map(format, means, SHOWN.values())]


if __name__ == "__main__":
    print_table(
        [f"Generator, on {' / '.join(MIXTURES)}", *(f"`{name}`" for name in SHOWN)],
        (
            [rows[0][0], *map(" / ".join, zip(*(row[1:] for row in rows), strict=True))]
            for rows in zip(*map(cells, MIXTURES), strict=True)
        ),
    )
