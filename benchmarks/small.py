"""Grids of small networks, beside release 0.3.0 and a plain script with `torch.compile` on its networks.

Whole processes, in turns, with default settings. Each turn starts with nothing compiled, and the script's runs share
Inductor's cache as ours do.
"""

import json
import shutil
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import pandas as pd
from commits import environment_of, unpack
from measuring import BENCH, PEER, measure, print_table, scratch

RELEASE, SEEDS = "9a7037a", 8


@dataclass(frozen=True)
class Grid:
    title: str
    architecture: str
    width: int
    size: int
    """0 for points."""
    batch_size: int
    epochs: int
    samples: int

    def text(self) -> str:
        data = {"name": "fashion-mini", "size": self.size} if self.size else {"name": "ring8"}
        keys = {"variants": "nsgan", "datasets": data | {"limit": self.samples}, "architectures": self.architecture}
        keys |= {"batch_sizes": self.batch_size, "epochs": self.epochs, "seeds": list(range(SEEDS))}
        train = {"width": self.width, "latent": 64 if self.size else 2}
        return json.dumps(keys | {"train": train, "evaluate": {"metrics": []}})


GRIDS = {
    "points": Grid("`mlp` on points", "mlp", 128, 0, 128, 100, 19_200),
    "narrow": Grid("`dcgan` at width 16", "dcgan", 16, 28, 16, 14, 4992),
}


def harness(grid: Grid, commit: str | None, folder: Path) -> float:
    (file := folder / "grid.yaml").write_text(grid.text())
    environment = environment_of(unpack(commit, folder / "code")) | {"TMPDIR": str(folder)}
    seconds = measure(*BENCH, "run", "--grid", file, "--out", folder / "out", environment=environment).seconds
    results = pd.read_parquet(folder / "out" / "results.parquet")
    clocks = results[["train_seconds", "eval_seconds", "setup_seconds"]].sum().round().to_dict()
    click.echo(
        f"  ({commit or 'ours'}, {'/'.join(set(results.execution))}: {seconds:.0f} s; summed: {clocks})", err=True
    )
    return seconds


def script(grid: Grid, folder: Path) -> float:
    run, options = (grid.architecture, grid.size, grid.batch_size, grid.epochs), ("--width", grid.width, "--compile")
    commands = ((*PEER, "float32", "plain_gan", *run, seed, grid.samples, *options) for seed in range(SEEDS))
    return sum(measure(*command, environment={"TMPDIR": str(folder)}).seconds for command in commands)


def spread(values: list[float], form: str) -> str:
    ends = f" ({min(values):{form}} to {max(values):{form}})" if values[1:] else ""
    return f"{statistics.median(values):{form}}{ends}"


def rows(grid: Grid, turns: int, place: Path) -> Iterator[list[str]]:
    sides = {
        "ours": lambda: harness(grid, None, place),
        "Release 0.3.0": lambda: harness(grid, RELEASE, place),
        "Plain script with `torch.compile`": lambda: script(grid, place),
    }
    times: dict[str, list[float]] = {name: [] for name in sides}
    for name in [*sides] * turns:
        place.mkdir()
        times[name].append(sides[name]())
        shutil.rmtree(place)
    ours = times.pop("ours")
    for peer, theirs in times.items():
        ratios = [their / our for their, our in zip(theirs, ours, strict=True)]
        yield [grid.title, peer, spread(theirs, ".0f"), spread(ours, ".0f"), spread(ratios, ".2f")]


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(GRIDS)))
@click.option("--turns", default=3, type=click.IntRange(1))
def main(names: tuple[str, ...], turns: int) -> None:
    with scratch() as folder:
        table = (row for name in names or GRIDS for row in rows(GRIDS[name], turns, folder / "turn"))
        print_table(["Grid", "Peer", "Its seconds", "Ours", "Ratio"], table)


if __name__ == "__main__":
    main()
