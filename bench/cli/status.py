"""`bench status`: where a grid stands. It reads the runs' folders only, so it works from any machine."""

from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import get_args

import click

from bench.cli import options

MOST_LINES = 40


@click.command()
@click.argument("results", required=False, type=options.PATH)
def status(results: Path | None) -> None:
    """Show done, running, waiting and failed runs.

    Without RESULTS, it takes the newest folder under results/.
    """
    from bench.store import notices, superseded
    from bench.store.plan import Plan, newest_results
    from bench.store.status import RunStatus, State, activity, seconds_left

    folder = results or newest_results()
    plan = Plan.read(folder)
    run_statuses = [RunStatus.of(run, folder) for run in plan.distinct]
    counts = Counter(each.state for each in run_statuses)
    click.echo(f"Results: {folder}" + ("" if results else " (the newest)"))
    click.echo(f"Runs: {len(run_statuses):,}; " + ", ".join(f"{counts[state]:,} {state}" for state in get_args(State)))
    for state in ("running", "failed"):
        for each in [each for each in run_statuses if each.state == state][:MOST_LINES]:
            failure = f"{each.folder.error()}; log: {each.folder.log}"
            detail = activity(each.run, each.folder) if state == "running" else failure
            click.echo(f"{state:<10}{each.run.title}: {detail}")
        if counts[state] > MOST_LINES:
            click.echo(f"{state:<10}{counts[state] - MOST_LINES:,} more")
    if plan.to_come:
        click.echo(f"Not counted: {plan.to_come:,} runs of winners that the searches have not given yet")
    if counts["running"] or counts["waiting"]:
        left = seconds_left([each.pace() for each in run_statuses])
        pace = "" if counts["running"] else ", one run at a time; none is running now"
        click.echo(
            "Time left: " + ("not known yet" if left is None else f"about {timedelta(seconds=round(left))}{pace}")
        )
    damaged = [*notices.damaged_plan(folder), *(path for each in run_statuses for path in each.damaged)]
    earlier = notices.superseded(folder, superseded.count(folder, plan))
    for notice in (*earlier, *notices.edited_code(folder, plan), *notices.damage(damaged)):
        click.echo(f"Notice: {notice}")
