"""gan-bench beside pytorch-fid, torch-fidelity and a plain training script: whole processes, in turns, on equal work.

Nothing is downloaded: all sides get the same random Inception weights. Both sides of a row have the same precision,
unless the row says otherwise.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch
from measuring import BENCH, PEER, SIZE, Measured, measure, print_table, scratch
from PIL import Image
from pytorch_fid.inception import FID_WEIGHTS_URL

from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.metrics.features.inception import inception_v3

Row = list[str]


@dataclass(frozen=True)
class Work:
    pictures: int
    trainings: list[tuple[str, int, int, int]]
    """The architecture, the images' side, the epochs and the number of images."""
    batch_sizes: list[int]
    seeds: list[int]
    precisions: list[str]
    bf16: bool = False


WORK = {
    "full": Work(
        2000,
        [("mlp", 28, 8, 4992), ("dcgan", 28, 3, 4992), ("dcgan", 64, 1, 1280)],
        [16, 128],
        [0, 1],
        ["float32", "tf32"] if torch.cuda.is_available() else ["float32"],
        bf16=True,
    ),
    "brief": Work(4000, [("dcgan", 28, 20, 4992)], [64], [0], ["float32", "tf32"]),
    "rehearsal": Work(16, [("dcgan", 28, 1, 128)], [64], [0], ["float32", "tf32"]),
}


def fid_in(measured: Measured) -> float:
    return float(re.findall(r'(?:"fid":|FID:) +([\d.e+-]+)', measured.output)[0])


def row(work: str, peer: str, theirs: float, ours: float) -> Row:
    return [work, peer, f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.2f}x"]


class Contest:
    def __init__(self, folder: Path, work: Work, scale: int) -> None:
        self.folder, self.work, self.scale, self.names = folder, work, scale, itertools.count()
        self.weights = folder / "hub" / "checkpoints" / FID_WEIGHTS_URL.rpartition("/")[2]
        self.weights.parent.mkdir(parents=True)
        torch.manual_seed(0)
        network = inception_v3(for_fid=True, classes=1008)
        for layer in (layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)):
            torch.nn.init.kaiming_normal_(layer.weight)
        torch.save(network.state_dict(), self.weights)

    def new(self, suffix: str = "") -> Path:
        return self.folder / f"{next(self.names)}{suffix}"

    def peer(self, module: str, *arguments: object, precision: str = "float32") -> Measured:
        return measure(*PEER, precision, module, *arguments, environment={"TORCH_HOME": str(self.folder)})

    def pictures(self, count: int) -> Path:
        (folder := self.new()).mkdir()
        for index, image in enumerate(prepare(DataSpec(name="fashion-mini")).subset("train")[:count]):
            Image.fromarray(image[0]).save(folder / f"{index}.png")
        return folder

    def scores(self) -> Iterator[Row]:
        """Against saved statistics of full rank. torch-fidelity cannot read such a file, and gets its own cache."""
        fake, stats, work = self.pictures(self.work.pictures), self.new(".npz"), f"FID of {self.work.pictures:,} images"
        features = np.random.default_rng(0).random((4096, 2048))
        np.savez(stats, mu=features.mean(0), sigma=np.cov(features.T))
        ours = measure(*BENCH, "score", stats, fake, "--weights", self.weights, "--json")
        for precision in self.work.precisions:
            theirs = self.peer("pytorch_fid", stats, fake, precision=precision)
            off = abs(fid_in(theirs) / fid_in(ours) - 1)
            title = work if precision == "float32" else "The same, with ours still in float32"
            yield row(title, f"pytorch-fid, {precision}; its FID differs by {off:.0e}", theirs.seconds, ours.seconds)
            if precision == "float32" and not off < 1e-4:
                raise SystemExit(f"Our FID is {fid_in(ours)}, and pytorch-fid's {fid_in(theirs)}")
        few, device = self.pictures(8), ["--gpu", "0"] if torch.cuda.is_available() else ["--cpu"]
        fidelity = ["--fid", *device, "--input2", few, "--input2-cache-name", "real"]
        fidelity += ["--feature-extractor-weights-path", self.weights, "--input1"]
        self.peer("torch_fidelity.fidelity", *fidelity, few)
        theirs = self.peer("torch_fidelity.fidelity", *fidelity, fake)
        yield row(work, "torch-fidelity, float32", theirs.seconds, ours.seconds)

    def grid(self, architecture: str, size: int, epochs: object, images: int, **keys: object) -> tuple[float, Path]:
        data = f"{{name: fashion-mini, size: {size}, limit: {images}}}"
        keys = {"variants": "nsgan", "datasets": data, "architectures": architecture, "epochs": epochs} | keys
        keys = {"batch_sizes": self.work.batch_sizes, "seeds": self.work.seeds, "evaluate": "{metrics: []}"} | keys
        (file := self.new(".yaml")).write_text("".join(f"{key}: {value}\n" for key, value in keys.items()))
        prepare(DataSpec(name="fashion-mini", size=size, limit=images))
        device = "0" if torch.cuda.is_available() else "cpu"
        return measure(*BENCH, "run", "--grid", file, "--devices", device, "--out", out := self.new()).seconds, out

    def training(self) -> Iterator[Row]:
        for (architecture, size, epochs, images), precision in itertools.product(
            self.work.trainings, self.work.precisions
        ):
            epochs *= self.scale
            runs = list(itertools.product(self.work.batch_sizes, [epochs], self.work.seeds, [images]))
            ours, out = self.grid(architecture, size, epochs, images, train=f"{{precision: {precision}}}")
            theirs = sum(self.peer("plain_gan", architecture, size, *run, precision=precision).seconds for run in runs)
            work = f"`{architecture}` at {size} pixels in {precision}; runs: {len(runs)}"
            yield row(work, f"plain script, {precision}", theirs, ours)
            results = pd.read_parquet(out / "results.parquet")
            clocks = results[["train_seconds", "eval_seconds", "setup_seconds"]].sum().round(1).to_dict()
            click.echo(f"  (ours, {'/'.join(set(results.execution))}, summed over the runs: {clocks})", err=True)
            if self.work.bf16 and (architecture, size, precision) == ("dcgan", 28, "float32"):
                mixed, _ = self.grid(architecture, size, epochs, images, train="{precision: bf16}")
                yield row("The same with `precision: bf16`", "plain script, float32", theirs, mixed)

    def whole_grid(self) -> Iterator[Row]:
        """Each side extracts the reference once. Ours also extracts a second real set, for the floor."""
        samples, epochs, stats = 500 * self.scale, 2 * self.scale, self.new(".npz")
        evaluate = f"{{weights: '{self.weights}', samples: {samples}, metrics: [fid]}}"
        ours, _ = self.grid("dcgan", 28, epochs, 4992, evaluate=evaluate, batch_sizes=64, seeds=[0, 1, 2, 3])
        theirs = self.peer("pytorch_fid", "--save-stats", self.pictures(samples), stats).seconds
        for seed in range(4):
            theirs += self.peer("plain_gan", "dcgan", 28, 64, epochs, seed, 4992, samples, fake := self.new()).seconds
            theirs += self.peer("pytorch_fid", stats, fake).seconds
        yield row(f"4 `dcgan` runs, each with FID of {samples:,} images", "plain script, pytorch-fid", theirs, ours)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["scores", "training", "whole_grid"]))
@click.option("--scale", default=1, type=click.IntRange(1, 9), help="Multiplies the grids' epochs and samples.")
@SIZE
def main(parts: tuple[str, ...], scale: int, size: str) -> None:
    with scratch() as folder:
        contest = Contest(folder, WORK[size], scale)
        rows = (row for part in parts or ("scores", "training", "whole_grid") for row in getattr(contest, part)())
        print_table(["Work", "Peer", "Its seconds", "Ours", "Ratio"], rows)


if __name__ == "__main__":
    main()
