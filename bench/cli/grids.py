"""Commands that put workers on a grid: run, fetch and rescore."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bench.cli import options
from bench.grid.shipped import find_grid

if TYPE_CHECKING:
    from bench.grid.file import Grid


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _read(grid: str, changes: tuple[str, ...]) -> "Grid":
    click.echo(f"Grid: {find_grid(grid)}")
    from bench.grid.file import read_grid
    from bench.grid.source import from_file

    return read_grid(from_file(grid, changes))


def _close(results: Path, failed: int) -> None:
    click.echo(f"Results: {results / 'results.parquet'}\nNext: bench report {shlex.quote(str(results))}")
    if failed:
        click.echo(f"Failed runs: {failed}. The same command tries them again.", err=True)
        sys.exit(1)


@click.command()
@options.grid
@options.changes
@click.option(
    "--out", type=options.PATH, metavar="DIR", help="The results folder. [default: results/NAME for NAME.yaml]"
)
@options.devices
@click.option("--dry-run", is_flag=True, help="Check the grid and sum it up; train and download nothing.")
@click.option("--list", "list_runs", is_flag=True, help="A dry run with a line for every run.")
@click.option("--estimate", is_flag=True, help="A dry run that times a few steps, and gives hours, memory and disk.")
@click.option("--track", metavar="tensorboard", help="Also write curves and samples to DIR/tensorboard.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first failed run.")
@click.option(
    "--backend",
    type=click.Choice(["local", "slurm", "ray"], case_sensitive=False),
    help="Where to train. [default: local]",
)
@click.option("--threads", type=options.COUNT, help="Threads per run, fixed when the results folder is made.")
@click.option("--runs-per-device", type=options.COUNT, help="Runs that share a GPU, or the CPU. It changes timings.")
@click.option(
    "--checkpoint-seconds", type=click.FloatRange(min=0), metavar="S", help="Time between checkpoints. [default: 60]"
)
@click.option(
    "--stall-seconds",
    type=click.FloatRange(1, 1e6),
    metavar="S",
    help="End a run after so long without an update. [default: 1800]",
)
def run(grid: str, changes: tuple[str, ...], out: Path | None, **settings: Any) -> None:
    """Train and score the runs of a grid file.

    The same command again does only what is still missing.
    """
    parsed = _read(grid, changes)
    from bench.schedule import launch
    from bench.schedule.dispatch import Options
    from bench.schedule.display import plain_console

    dry_run, list_runs, estimate = map(settings.pop, ("dry_run", "list_runs", "estimate"))
    results, given = out or Path("results", parsed.path.stem), Options(**_given(settings))
    if dry_run or list_runs or estimate:
        launch.dry_run(parsed, results, given, plain_console(), list_runs, estimate)
    else:
        _close(results, launch.launch(parsed, results, given, plain_console()).failed)


@click.command()
@options.grid
@options.changes
def fetch(grid: str, changes: tuple[str, ...]) -> None:
    """Download a grid's data and weights ahead of time."""
    parsed = _read(grid, changes)
    from bench.files import cache_folder
    from bench.schedule import launch
    from bench.schedule.display import plain_console

    launch.fetch(parsed, plain_console())
    click.echo(f"All that the grid needs is in {cache_folder()}")


@click.command()
@click.argument("results", type=options.PATH)
@options.features
@options.weights
@options.metrics
@click.option("--samples", type=int, metavar="N", help="How many samples to score.")
@click.option("--reference", type=click.Choice(["train", "test"]), help="Which real images to compare with.")
@click.option("--final", is_flag=True, help="Only the longest length, and no trials of a search.")
@click.option(
    "--batch-size",
    type=options.COUNT,
    multiple=True,
    metavar="N",
    help="Only the runs with this batch size; repeatable.",
)
@options.devices
@options.threads
def rescore(
    results: Path,
    final: bool,
    batch_size: tuple[int, ...],
    devices: str | None,
    threads: int | None,
    weights: Path | None,
    **changes: Any,
) -> None:
    """Add scores to finished runs, without training.

    Options that you leave out are taken from the grid.
    """
    from bench.schedule.dispatch import Options
    from bench.schedule.display import plain_console
    from bench.schedule.rescore import Rows
    from bench.schedule.rescore import rescore as add_scores

    changes = _given(changes | {"weights": weights and weights.resolve()})
    _close(
        results,
        add_scores(
            results, changes, Rows(final, batch_size), Options(devices=devices, threads=threads), plain_console()
        ),
    )
