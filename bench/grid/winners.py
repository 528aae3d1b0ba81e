"""Which trial won a search."""

from collections.abc import Sequence
from pathlib import Path

from bench.store.metrics import COLUMNS, sign_of
from bench.store.plan import PlannedRun
from bench.store.rows import result_rows
from bench.store.run_folder import RunFolder


def best_trial(trials: Sequence[PlannedRun], metric: str, results: Path) -> int | None:
    """None until every trial has an outcome, so that no variant wins on a smaller budget; and if all diverged."""
    sign, column, values = sign_of(metric), COLUMNS[metric], {}
    for index, planned in enumerate(trials):
        trial = planned.given(record := RunFolder.of(results, planned.run_id).read())
        if record.open_stops(trial.stops, trial.measures):
            return None
        if (rows := list(result_rows(trial, record, None)))[-1].get(column) is not None:
            values[index] = sign * rows[-1][column]
    return min(values, key=values.__getitem__, default=None)
