"""`bench clean`: free the disk space of checkpoints and superseded runs."""

import sys
from pathlib import Path

import click

from bench.cli import options

LOSSES = {
    "checkpoints": "A longer run of these would train from the start. Scores and samples need no checkpoint.",
    "superseded": "Their rows stay in the tables. Their generators, sample sheets and copies of your code go, so they "
    "can no longer be sampled or scored again, and a grid that names them again trains them again.",
}


@click.command()
@click.argument("results", type=options.PATH)
@click.option("--checkpoints", is_flag=True, help="Delete the checkpoints of finished runs.")
@click.option("--superseded", is_flag=True, help="Delete the runs from earlier versions of the grid.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
def clean(results: Path, dry_run: bool, **chosen: bool) -> None:
    """Free disk space. With no option it shows what could go."""
    from rich.filesize import decimal

    from bench.store import cleaning
    from bench.store.plan import Plan
    from bench.store.tables import write_tables

    Plan.read(results)
    with cleaning.kept_idle(results):
        plan, finders = (
            Plan.read(results),
            {"checkpoints": cleaning.checkpoints, "superseded": cleaning.superseded_runs},
        )
        removals = {
            name: find(results, plan) for name, find in finders.items() if chosen[name] or not any(chosen.values())
        }
        for name, removal in removals.items():
            count = len(removal.files)
            found = f"{decimal(removal.size)} in {count:,} run{'s' * (count != 1)}. {LOSSES[name]}"
            click.echo(f"--{name}: {found if removal.files else 'nothing to delete.'}")
        if dry_run or not any(chosen.values()) or not any(removal.files for removal in removals.values()):
            click.echo("Nothing was deleted.")
            return
        if sys.stdin.isatty():
            click.confirm("Delete these?", abort=True)
        # From here on the tables are the only copy of the superseded rows.
        write_tables(results)
        for removal in removals.values():
            removal.carry_out()
        click.echo("Deleted.")
