"""Which trial won a search."""

from collections.abc import Sequence
from pathlib import Path

from bench.store.plan import PlannedRun
from bench.store.rows import result_rows
from bench.store.run_folder import RunFolder

CRITERION = {"images": ("fid", 1), "points": ("matched", -1)}
"""The metric that a search needs, and the sign with which it minimises it."""


def best_trial(trials: Sequence[PlannedRun], kind: str, results: Path) -> int | None:
    """None until every trial has an outcome, so that no variant wins on a smaller budget; and if all diverged."""
    (metric, sign), values = CRITERION[kind], {}
    for index, trial in enumerate(trials):
        if (record := RunFolder.of(results, trial.run_id).read()).open_stops(trial.stops, trial.measures):
            return None
        if (rows := list(result_rows(trial, record, None)))[-1].get(metric) is not None:
            values[index] = sign * rows[-1][metric]
    return min(values, key=values.__getitem__, default=None)
