"""Does the Fréchet distance rise under growing noise, blur and dropped classes? For each extractor, on fashion-mini."""

from collections.abc import Iterator

import click
import numpy as np
import torch
from measuring import print_table
from scipy.ndimage import gaussian_filter

from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.metrics.features.weights import FEATURES, load_extractor, obtain
from bench.metrics.frechet import Moments, frechet_distance
from bench.schedule.slots import one_device


def rows(features: str, count: int, device: torch.device) -> Iterator[list[str]]:
    dataset = prepare(DataSpec(name="fashion-mini"))
    train, extractor = dataset.subset("train"), load_extractor(obtain(features, None, dataset), device)
    others, labels = train[count:], dataset.labels[train.rows[count:]]
    clean, noise = others[:count], np.random.default_rng(0).normal(size=others[:count].shape)

    def moments(images: np.ndarray) -> Moments:
        return Moments.of(extractor.features([images], count))

    reference = moments(train[:count])
    floor = frechet_distance(reference, moments(clean))
    for name, series in {
        "noise of deviation 15, 40, 100": [
            (clean + level * noise).clip(0, 255).astype("u1") for level in (15, 40, 100)
        ],
        "blur of 0.7, 1.5, 3 pixels": [gaussian_filter(clean, (0, 0, level, level)) for level in (0.7, 1.5, 3)],
        "7, 4, 2 classes kept": [others[labels < kept][:count] for kept in (7, 4, 2)],
    }.items():
        values = [floor, *(frechet_distance(reference, moments(images)) for images in series)]
        yield [features, name, *(f"{value:.1f}" for value in values), "yes" if (np.diff(values) > 0).all() else "NO"]


@click.command(help=__doc__)
@click.argument("features", nargs=-1, required=True, type=click.Choice(FEATURES))
@click.option("--samples", default=400, type=click.IntRange(2, 800))
def main(features: tuple[str, ...], samples: int) -> None:
    table = (row for name in features for row in rows(name, samples, one_device(None)))
    print_table(["Features", "Damage", "None", "Mild", "Medium", "Strong", "Rises"], table)


if __name__ == "__main__":
    main()
