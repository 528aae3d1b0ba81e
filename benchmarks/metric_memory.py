"""Peak host memory of scoring 50,000 samples of 256x256 in colour against 50,000 real images, as a run does it.

Each argument is a list of metrics, scored in a process of its own; `all` is every one. The generator and the extractor
are cheap stand-ins, the latter with Inception's 2,048 features. The real images are 512 on disk, each used many times.
"Allocated" leaves out mapped files, whose pages the system can drop; it is read from /proc, so it needs Linux.
"""

import os
import re
import resource
import sys
import threading
import time
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import torch
from measuring import measure, print_table, scratch
from torch import Tensor, nn

from bench.data.dataset import Dataset
from bench.metrics.evaluation import Evaluation
from bench.metrics.features.extractor import Extractor, FeatureNetwork
from bench.metrics.features.weights import Weights
from bench.plugins.settings import Training
from bench.runner import evaluator
from bench.runner.sampling import Sampler
from bench.store.metrics import METRICS, UNTRAINED
from bench.train.settings import RunSpec

CPU, STORED, CLASSES, FEATURES = torch.device("cpu"), 512, 10, 2048
GROUPS = "fid,class_coverage", "all"


class Cheap(FeatureNetwork):
    cpu_batch = 16

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.AdaptiveAvgPool2d(8), nn.Flatten(), nn.Linear(192, FEATURES), nn.ReLU())
        self.head = nn.Linear(FEATURES, CLASSES)

    def forward(self, images: Tensor) -> Tensor:
        return self.body(images)

    def logits(self, features: Tensor) -> Tensor:
        return self.head(features)


def real_images(folder: Path, count: int, side: int) -> Dataset:
    np.save(folder / "samples.npy", np.random.default_rng(0).integers(256, size=(STORED, 3, side, side), dtype="u1"))
    np.save(folder / "labels.npy", np.arange(STORED) % CLASSES)
    np.savez(folder / "rows.npz", train=np.arange(count) % STORED, held_out=np.arange(1, count + 1) % STORED)
    return Dataset(
        kind="images",
        shape=(3, side, side),
        train_count=count,
        held_out_count=count,
        classes=tuple(map(str, range(CLASSES))),
        kept_classes=tuple(range(CLASSES)),
        class_counts=(count // CLASSES,) * CLASSES,
        hash="",
        folder=folder,
        selection="rows.npz",
    )


def allocated() -> int:
    return 1024 * int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def score(metrics: str, count: int, side: int, folder: Path) -> None:
    os.environ["BENCH_CACHE"] = str(folder)
    dataset, extractor = real_images(folder, count, side), Extractor("cheap", "", Cheap(), CPU)
    design = {"variant": "nsgan", "options": {}, "architecture": "mlp", "kind": "images", "batch_size": 64, "seed": 0}
    spec = RunSpec(training=Training(), shape=dataset.shape, class_counts=dataset.class_counts, **design)
    generator = nn.Sequential(nn.Linear(64, 768), nn.Unflatten(1, (3, 16, 16)), nn.Upsample(side))
    asked = Evaluation(samples=count, metrics=tuple(METRICS if metrics == "all" else metrics.split(",")))
    measures = [each for each in asked.measures(dataset, conditional=True) if each.metric not in UNTRAINED]
    weights = dict.fromkeys(("features", "classifier"), Weights(features="cheap", path=folder, sha256=""))
    before = peak = allocated()

    def watch() -> None:
        nonlocal peak
        while True:
            peak = max(peak, allocated())
            time.sleep(0.005)

    threading.Thread(target=watch, daemon=True).start()
    with patch.object(evaluator, "load_extractor", lambda *_: extractor):
        evaluator.extract_references(dataset, measures, weights, CPU)
        for result in evaluator.compute_metrics(Sampler(generator, spec, CPU), dataset, measures, weights):
            assert result.scores, result
            print(f"{result.measure.metric}: {result.seconds:.0f} s, {peak / 1e9:.2f} GB so far", flush=True)
    print(before / 1e9, peak / 1e9, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)


@click.command(help=__doc__)
@click.argument("groups", nargs=-1)
@click.option("--count", default=50_000)
@click.option("--side", default=256)
@click.option("--here", is_flag=True, help="Score one list in this process, with a line for each metric.")
def main(groups: tuple[str, ...], count: int, side: int, here: bool) -> None:
    if here:
        with scratch() as folder:
            return score(groups[0], count, side, folder)
    command = sys.executable, __file__, "--here", "--count", count, "--side", side
    return print_table(
        ["Metrics", "Allocated before, GB", "Allocated at the peak, GB", "Peak with mapped files, GB"],
        (
            [group.replace(",", ", "), *(f"{float(each):.2f}" for each in measure(*command, group).output.split()[-3:])]
            for group in groups or GROUPS
        ),
    )


if __name__ == "__main__":
    main()
