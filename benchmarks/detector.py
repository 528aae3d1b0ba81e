"""Hits and false alarms of the collapse verdict, on runs that nothing was planted in. High rates make some collapse.

The truth comes from other samples, and from their nearest training images in pixels, which the detector never looks
for: it has moments, a classifier, and the distances among samples. A sample has the class of most of its five nearest.

- Collapsed: 2,000 samples have less than a tenth as many distinct nearest images as 2,000 held-out images have.
- Otherwise a class is lost if it gets less than a fifth of the share that it gets among those held-out images.
"""

import json
from collections import defaultdict
from pathlib import Path

import click
import numpy as np
import torch
from measuring import print_table
from scipy.stats import mode

import bench
from bench.data.dataset import Dataset
from bench.runner.job import read_settings
from bench.runner.sampling import Sampler
from bench.store.diversity import ALARMS, verdict
from bench.store.run_folder import RunFolder

CPU, SAMPLES, KNOWN, SEED = torch.device("cpu"), 2000, 10_000, 1
TRUTHS = "collapsed", "3 or more classes lost", "1 or 2 classes lost", "healthy"
HIDDEN = {
    "SFD's history alone": ["spacing", "class_coverage"],
    "With `spacing`": ["class_coverage"],
    "With labels too": [],
}
"""The scores that each column of alarms goes without."""
GRID = {
    "variants": [
        {"name": name, "architecture": architecture, "width": width}
        for name in ("nsgan", "lsgan")
        for architecture, width in (("dcgan", 8), ("mlp", 64))
    ],
    "batch_sizes": 64,
    "steps": 1500,
    "seeds": [11, 12],
    "train": {"lr": [5e-4, 3e-3, 2e-2]},
    "evaluate": {"features": "classifier", "samples": 2000, "metrics": ["class_coverage", "spacing"]},
}


def neighbours(images: np.ndarray, dataset: Dataset) -> tuple[np.ndarray, int]:
    """The count of each class, and the number of distinct nearest images."""
    known = dataset.subset("train").part(0, KNOWN)
    first, second = (torch.from_numpy(side).flatten(1).float() for side in (images, known[:]))
    nearest = torch.cdist(first, second).topk(5, largest=False).indices.numpy()
    classes = mode(dataset.labels[known.rows][nearest], axis=1).mode
    return np.bincount(classes, minlength=len(dataset.classes)), len(set(nearest[:, 0]))


def truth(folder: RunFolder, d_steps: int) -> str:
    settings = read_settings(folder)
    sampler, dataset = Sampler(settings.generator(folder, d_steps, CPU), settings.spec, CPU), settings.dataset
    counts, distinct = neighbours(np.concatenate(list(sampler.batches(SAMPLES, SEED))), dataset)
    real_counts, real_distinct = neighbours(dataset.subset("held_out")[:SAMPLES], dataset)
    lost = int((counts / counts.sum() < real_counts / real_counts.sum() / 5).sum())
    return TRUTHS[0 if distinct < real_distinct / 10 else 1 if lost >= 3 else 2 if lost else 3]


@click.command(help=__doc__)
@click.argument("datasets", nargs=-1, required=True)
@click.option("--out", type=click.Path(path_type=Path), default="results/detector", help="Finished runs are kept.")
def main(datasets: tuple[str, ...], out: Path) -> None:
    paths = [Path(each) for each in datasets]
    data = [{"name": p.name, "size": 16} | ({"path": str(p.resolve())} if p.exists() else {}) for p in paths]
    out.parent.mkdir(parents=True, exist_ok=True)
    (grid := out.with_suffix(".yaml")).write_text(json.dumps(GRID | {"datasets": data}))
    results, groups = bench.run(grid, out, devices="cpu", threads=1, runs_per_device=1), defaultdict(list)
    for row in results[results.status == "ok"].to_dict("records"):
        groups[truth(RunFolder.of(out, row["run_id"]), int(row["d_steps"]))].append(row)

    def cells(rows: list[dict]) -> list[object]:
        alarms = [sum(verdict(row | dict.fromkeys(hidden)) in ALARMS for row in rows) for hidden in HIDDEN.values()]
        spacings = [row["spacing"] for row in rows]
        return [len(rows), *alarms, f"{min(spacings):.2f} to {max(spacings):.2f}"]

    print_table(
        ["Truth", "Runs", *HIDDEN, "`spacing`"], ([name, *cells(groups[name])] for name in TRUTHS if groups[name])
    )
    print(f"\n{(results.status != 'ok').sum()} runs diverged or failed, and are left out")


if __name__ == "__main__":
    main()
