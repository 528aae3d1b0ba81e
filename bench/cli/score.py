"""`bench score`: one image set against another."""

import json
from pathlib import Path
from typing import Any

import click

from bench.cli import options
from bench.cli.data import RANGE, reading_options


@click.command()
@click.argument("real")
@click.argument("fake")
@options.features
@options.weights
@options.metrics
@click.option("--json", "as_json", is_flag=True, help="Print one object: the scores, and how they were taken.")
@click.option("--save-stats", is_flag=True, help="Write REAL's mu and sigma to FAKE, a new .npz file.")
@click.option("--real-range", **RANGE, help="The range of REAL alone.")
@click.option("--fake-range", **RANGE, help="The range of FAKE alone.")
@reading_options
@options.devices
@options.threads
def score(real: str, fake: str, as_json: bool, save_stats: bool, **settings: Any) -> None:
    """Score the images FAKE against the images REAL.

    Each is a folder, an archive, a data file, a data set's name, or pytorch-fid's .npz statistics.
    Both are read as `bench data` reads them; the options for labels and splits apply to REAL.
    """
    from bench.api import scoring

    scorer = scoring(**settings)
    if save_stats:
        scorer.save_statistics(real, Path(fake))
        click.echo("\n".join([*scorer.notes, f"Statistics: {fake}"]))
        return
    result = scorer.score(real, fake)
    click.echo("\n".join(scorer.notes), err=True)
    if as_json:
        click.echo(json.dumps(result))
        return
    details = result.pop("protocol")["metrics"]
    for metric, value in result.items():
        if value is None:
            click.echo(f"{metric}: does not apply")
            continue
        counts = [f"{count:,} {side}" for side in ("real", "fake") if (count := details[metric][f"{side}_samples"])]
        counts = [text.replace("fake", "other real") for text in counts] if metric.endswith("_floor") else counts
        click.echo(f"{details[metric]['title']}: {value:.6g}" + (f"  ({', '.join(counts)})" if counts else ""))
