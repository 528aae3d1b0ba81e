"""A results folder's tables, of the current grid and of superseded rows: kept up to date, and read."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from filelock import FileLock

from bench.errors import InputError
from bench.store import notices, superseded
from bench.store.building import NAMES, Tables, beyond, from_outside, from_runs, keys_of, of_runs, selected
from bench.store.outside import FOLDER, superseded_outside
from bench.store.plan import PLAN, UNNAMED, Plan
from bench.store.record import Damaged
from bench.store.run_folder import RunFolder
from bench.store.schema import facts_of, read_table, write_table
from bench.version import VERSION

GRID = "superseded_grid"
ROW = "run_id", "epochs"


@dataclass(frozen=True)
class Results:
    current: Tables
    superseded: Tables
    """With the column `superseded_grid`."""
    cells: int
    """How many rows the current results have once the grid is done."""
    unscored: int = 0
    """How many of them wait for a score."""

    def together(self) -> Tables:
        return Tables.joined(
            [self.current.with_column("superseded", False), self.superseded.with_column("superseded", True)]
        )


def _none_superseded() -> Tables:
    return Tables.joined([]).with_column(GRID, None)


def _stored(folder: Path) -> Tables:
    return Tables(*(read_table(folder / f"{name}.parquet") for name in NAMES))


def _of_grids(results: Path, runs: Iterator[superseded.Superseded]) -> Tables:
    parts = [_none_superseded()]
    for grid, group in groupby(runs, lambda each: each.grid):
        parts.append(from_runs(results, [each.run for each in group]).tables.with_column(GRID, grid))
    return Tables.joined(parts)


def _adding(tables: Tables, more: Tables, *others: Tables) -> Tables:
    """`more` brings its results, and the scores and history that none of the others has."""
    scores, history = more.scores, more.history
    for each in (tables, *others):
        scores, history = beyond(scores, each.scores), beyond(history, each.history)
    return Tables.joined([tables, Tables(more.results, scores, history)])


def _only_in_tables(stored: Tables, taken: set[tuple], without_history: set[str]) -> Tables:
    """Finished rows that the runs' folders no longer give, with the scores and history of their runs."""
    rows = zip(keys_of(stored.results, ROW), stored.results["status"].to_pylist(), strict=True)
    lost = selected(stored.results, [key not in taken and status != "failed" for key, status in rows])
    run_ids = set(lost["run_id"].to_pylist())
    return Tables(lost, of_runs(stored.scores, run_ids), of_runs(stored.history, run_ids | without_history))


def _split(lost: Tables, plan: Plan) -> tuple[Tables, Tables]:
    """What the plan names in the same words, and the rest."""
    ends = {(run.run_id, run.variant_arm, run.dataset_arm, run.trial): run for run in plan.runs}

    def is_named(name: str, row: tuple) -> bool:
        run, (epochs, d_steps) = ends.get(row[:4]), row[4:]
        if run is None or name != "results":
            return run is not None and d_steps <= run.stops[-1]
        return any(length.epochs == epochs for length in run.lengths)

    columns = "run_id", "variant_arm", "dataset_arm", "trial", "epochs", "d_steps"
    named = [[is_named(name, row) for row in keys_of(table, columns)] for name, table in zip(NAMES, lost, strict=True)]
    return Tables(*map(selected, lost, named)), Tables(*map(selected, lost, ([not n for n in each] for each in named)))


def _finished(tables: Tables) -> set[tuple]:
    return {key[:-1] for key in keys_of(tables.results, (*ROW, "status")) if key[-1] != "failed"}


def build(results: Path, plan: Plan) -> Results:
    """From the runs' folders. What those have lost is taken from the tables as they were last written."""
    built = from_runs(results, plan.runs)
    current = Tables.joined([built.tables, from_outside(results, plan.outside)]) if plan.outside else built.tables
    dropped = superseded_outside(results, plan.outside)
    earlier = Tables.joined(
        [_none_superseded(), *(from_outside(results, [each]).with_column(GRID, grid) for grid, each in dropped)]
    )
    earlier = _adding(earlier, _of_grids(results, superseded.of_earlier_grids(results, plan.rows)), current)
    for folder in (results, results / "superseded"):
        with suppress(Damaged):
            lost = _only_in_tables(_stored(folder), _finished(current) | _finished(earlier), built.without_history)
            named, others = _split(lost, plan) if folder == results else (Tables.joined([]), lost)
            failed = set(keys_of(named.results, ROW))
            kept = selected(current.results, [key not in failed for key in keys_of(current.results, ROW)])
            current = _adding(Tables(kept, current.scores, current.history), named)
            earlier = _adding(earlier, others if folder != results else others.with_column(GRID, UNNAMED), current)
    known = {run.run_id for run in plan.runs} | set(earlier.results["run_id"].to_pylist())
    earlier = _adding(earlier, _of_grids(results, superseded.of_no_grid(results, known)))
    return Results(current, earlier, plan.cells, built.unscored)


def write_tables(results: Path) -> Results:
    """They get the time at which the runs began to be read, so a run that moves on meanwhile leaves them outdated."""
    with FileLock(lock := results / ".tables.lock"):
        lock.touch()
        begun, found = lock.stat().st_mtime_ns, build(results, Plan.read(results))
        facts: dict[str, int | str] = {"cells": found.cells, "unscored": found.unscored, "version": VERSION}
        # Superseded rows first: a kill in between then leaves a row twice, and never loses it.
        for folder, tables in ((results / "superseded", found.superseded), (results, found.current)):
            if folder == results or folder.exists() or len(tables.results):
                for name in reversed(NAMES):
                    write_table(path := folder / f"{name}.parquet", getattr(tables, name), facts)
                    os.utime(path, ns=(begun, begun))
    return found


def _read_stored(results: Path) -> Results:
    current, facts = (tables := _stored(results)), facts_of(tables.results)
    folder = results / "superseded"
    earlier = _stored(folder) if folder.exists() else _none_superseded()
    return Results(current, earlier, facts.get("cells", len(current.results)), facts.get("unscored", 0))


def _are_current(results: Path) -> bool:
    # Every change to a run renames a file into its folder, which renews the folder's time.
    written = min((results / f"{name}.parquet").stat().st_mtime_ns for name in NAMES)
    places = [results / PLAN, *(results / "runs").iterdir(), *(results / FOLDER).glob("*")]
    return all(path.stat().st_mtime_ns < written for path in places)


def _current(results: Path) -> Results | None:
    """The stored tables, if this release would write the same."""
    with suppress(Damaged, FileNotFoundError):
        if (
            _are_current(results)
            and facts_of((stored := _read_stored(results)).current.results).get("version") == VERSION
        ):
            return stored
    return None


def renew_tables(results: Path) -> None:
    if not _current(results):
        write_tables(results)


def read_tables(results: Path) -> Results:
    """The stored tables, or fresh ones where the runs have moved on, as they do while a grid is running."""
    if (results / "runs").is_dir():
        if stored := _current(results):
            return stored
        if plan := Plan.find(results):
            return build(results, plan)
    if not (results / "results.parquet").exists() and not (results / "runs").is_dir():
        raise InputError(f"{results}: holds no results; name a folder that `bench run` wrote")
    if not (results / "results.parquet").exists():
        Plan.read(results)
    return _read_stored(results)


def holds_only_tables(results: Path) -> bool:
    """Whether there are finished rows and no runs. Training would then replace the only copy of their numbers."""
    if any((results / "runs").glob("*/")) or not (results / "results.parquet").exists():
        return False
    with suppress(Damaged):
        rows = keys_of(read_table(results / "results.parquet"), ("status", "seed"))
        return any(status != "failed" and seed is not None for status, seed in rows)
    return False


def notices_of(results: Path, found: Results, shows_superseded: bool) -> Iterator[str]:
    yield from notices.superseded(results, 0 if shows_superseded else len(found.superseded.results))
    damaged = notices.damaged_plan(results)
    if plan := Plan.find(results):
        yield from notices.edited_code(results, plan)
        damaged += [path for run in plan.distinct for path in RunFolder.of(results, run.run_id).inspect().damaged]
    yield from notices.damage(damaged)
