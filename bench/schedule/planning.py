"""A grid's runs beside what a results folder has of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from bench.data.dataset import Dataset
from bench.grid.expand import Data, Run, expand
from bench.grid.file import Grid
from bench.grid.outside import OutsideRow, outside_rows
from bench.runner.job import RunSettings
from bench.schedule import overview
from bench.store.code import is_file
from bench.store.outside import is_pending
from bench.store.plan import Plan, UsersCode
from bench.store.record import FORMAT_VERSION
from bench.store.status import RunStatus


@dataclass(frozen=True)
class GridStatus:
    runs: list[Run]
    run_statuses: dict[str, RunStatus]
    """By id, which several of the runs may share."""
    pending: list[Run]
    outside: list[OutsideRow]
    pending_outside: list[OutsideRow]

    @classmethod
    def of(cls, grid: Grid, datasets: list[Data], results: Path) -> "GridStatus":
        runs = expand(grid, datasets, results)
        distinct = {run.planned.run_id: run for run in runs}
        run_statuses = {run_id: RunStatus.of(run.planned, results) for run_id, run in distinct.items()}
        pending = [run for run_id, run in distinct.items() if run_statuses[run_id].has_work]
        outside = outside_rows(grid, runs)
        return cls(runs, run_statuses, pending, outside, [row for row in outside if is_pending(results, row.planned)])


def settings_of(run: Run) -> RunSettings:
    assert isinstance(run.data.summary, Dataset)
    return RunSettings(
        format=FORMAT_VERSION,
        spec=run.spec,
        code_hash=run.source_hash,
        data=run.data.entry.spec,
        dataset=run.data.summary,
    )


def keep_whole(run: Run, run_status: RunStatus) -> None:
    """Rebuild what needs no training, and copy in the user's files. A run in progress sees to itself."""
    if not run.data.is_ready:
        return
    if any(map(is_file, run.spec.code.values())):
        settings_of(run).keep_source(run_status.folder)
    if run_status.damaged:
        with suppress(Timeout), run_status.folder.lock().acquire(timeout=0):
            run_status.folder.mend()
            settings_of(run).write(run_status.folder)


def plan_of(grid: Grid, runs: Sequence[Run], results: Path, outside: Sequence[OutsideRow] = ()) -> Plan:
    files = {tuple(run.spec.code.values()): run.source_hash for run in runs}
    return Plan(
        runs=tuple(run.planned for run in runs),
        evaluation=grid.evaluation.model_dump(mode="json"),
        to_come=overview.winners_to_come(grid, runs),
        code=tuple(
            UsersCode(variant=names[0], architecture=names[1], addons=names[2:], hash=hashed)
            for names, hashed in files.items()
            if any(map(is_file, names))
        ),
        folder=results.resolve(),
        outside=tuple(row.planned for row in outside),
    )
