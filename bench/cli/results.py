"""Commands that read results folders. They never import torch."""

import math
import sys
from pathlib import Path
from typing import Any

import click

from bench.cli import options


class _Amount(click.FloatRange):
    """No NaN, which every range admits and which would let every comparison pass."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


AMOUNT = _Amount(min=0)


def _folder(path: Path) -> Path:
    return path.parent if path.is_file() else path


@click.command()
@click.argument("results", nargs=-1, type=options.PATH)
@click.option("--out", type=options.PATH, metavar="DIR", help="The report's folder. [default: reports/NAME]")
@click.option("--seconds", type=AMOUNT, multiple=True, metavar="S", help="Compare at this training time; repeatable.")
@click.option("--target", type=AMOUNT, metavar="FID", help="Give the time to reach this FID.")
@click.option("--all-figures", is_flag=True, help="Draw every figure of a large grid, at every batch size.")
@click.option("--superseded", is_flag=True, help="Also the rows from earlier versions of the grid.")
@click.option(
    "--only", multiple=True, metavar="KEY=VALUE,...", help="Only these rows, as in variant=wgan; repeat it to add more."
)
def report(
    results: tuple[Path, ...],
    out: Path | None,
    seconds: tuple[float, ...],
    target: float | None,
    all_figures: bool,
    superseded: bool,
    only: tuple[str, ...],
) -> None:
    """Write the findings, tables and figures of results folders.

    Without RESULTS, it takes the newest folder under results/.
    """
    from bench.report.build import PAGE, write_report
    from bench.report.outline import Options
    from bench.store.plan import newest_results

    folders = list(map(_folder, results or [newest_results()]))
    click.echo(f"Results: {', '.join(map(str, folders))}" + ("" if results else " (the newest)"))
    out = out or Path("reports", "+".join(folder.resolve().name for folder in folders) + "-part" * bool(only))
    click.echo(write_report(folders, out, Options(seconds, target, all_figures, superseded, only)))
    click.echo(f"Report: {out / PAGE}")


@click.command(context_settings={"show_default": True})
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@click.option("--metrics", default="", metavar="LIST", help="Such as fid,kid. [default: those that a report ranks by]")
@click.option("--tolerance", type=AMOUNT, default=0.1, metavar="SHARE", help="How much worse a score may be.")
@click.option(
    "--speed-tolerance", type=AMOUNT, default=0.25, metavar="SHARE", help="How much longer training may take."
)
@click.option("--no-speed", is_flag=True, help="Compare quality alone.")
def compare(old: Path, new: Path, metrics: str, tolerance: float, speed_tolerance: float, no_speed: bool) -> None:
    """Compare the quality and speed of two results folders.

    It exits with 1 if NEW is worse than OLD by more than the tolerance.
    """
    from bench.report import compare as comparison

    names = [name.strip().lower().replace("-", "_") for name in metrics.split(",") if name.strip()]
    tolerances = comparison.Tolerances(tolerance, None if no_speed else speed_tolerance)
    changes = comparison.compare(_folder(old), _folder(new), list(dict.fromkeys(names)), tolerances)
    click.echo(comparison.summary(changes, tolerances))
    if any(change.verdict == comparison.REGRESSION for change in changes):
        sys.exit(1)
