"""The three tables, built from the runs' folders."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.store.outside import rows_of
from bench.store.plan import PlannedOutside, PlannedRun
from bench.store.rows import identity, result_rows, score_rows, unscored
from bench.store.run_folder import RunFolder
from bench.store.schema import HISTORY, IDENTITY, RESULTS, RUN_HISTORY, SCORES, SUPERSEDED, Row, to_table

NAMES = "results", "scores", "history"


@cache
def _empty() -> tuple[pa.Table, ...]:
    return tuple(schema.empty_table() for schema in (RESULTS, SCORES, HISTORY))


@dataclass(frozen=True)
class Tables:
    results: pa.Table
    scores: pa.Table
    history: pa.Table

    def __iter__(self) -> Iterator[pa.Table]:
        return iter((self.results, self.scores, self.history))

    @classmethod
    def joined(cls, parts: Iterable["Tables"]) -> "Tables":
        return cls(*map(concatenated, zip(_empty(), *parts, strict=True)))

    def with_column(self, name: str, value: object) -> "Tables":
        return Tables(*(_with_constant(table, SUPERSEDED.field(name), value) for table in self))


def _with_constant(table: pa.Table, field: pa.Field, value: object) -> pa.Table:
    return table.append_column(field.name, pa.repeat(pa.scalar(value, field.type), len(table)))


def concatenated(tables: Sequence[pa.Table]) -> pa.Table:
    """A setting that is a number in one grid and a word in another becomes text."""
    kinds: dict[str, set[object]] = {}
    for field in (field for schema in {table.schema.remove_metadata() for table in tables} for field in schema):
        numeric = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        kinds.setdefault(field.name, set()).add("number" if numeric else field.type)
    if mixed := {name for name, seen in kinds.items() if len(seen) > 1}:
        schemas = [[f.with_type(pa.string()) if f.name in mixed else f for f in table.schema] for table in tables]
        tables = [table.cast(pa.schema(fields)) for table, fields in zip(tables, schemas, strict=True)]
    return pa.concat_tables(tables, promote_options="permissive").combine_chunks()


def _history(run: PlannedRun, table: pa.Table) -> pa.Table:
    table = table.slice(0, np.searchsorted(table["d_steps"].to_numpy(), run.stops[-1], side="right"))
    # Up to 0.3, a variant's statistic could have such a name.
    taken = {*IDENTITY.names, *SUPERSEDED.names}
    if taken.isdisjoint(table.column_names):
        return table
    return table.rename_columns([f"own_{name}" if name in taken else name for name in table.column_names])


def _with_identities(histories: list[tuple[PlannedRun, pa.Table]]) -> pa.Table:
    table = concatenated([RUN_HISTORY.empty_table(), *(own for _, own in histories)])
    rows = np.repeat(np.arange(len(histories)), [len(own) for _, own in histories])
    identities = to_table([identity(run) for run, _ in histories], IDENTITY).take(rows)
    return pa.table([*identities.columns, *table.columns], [*identities.column_names, *table.column_names])


@dataclass(frozen=True)
class Built:
    tables: Tables
    unscored: int
    without_history: set[str]


def from_runs(results: Path, runs: Iterable[PlannedRun]) -> Built:
    cells: list[Row] = []
    scores: list[Row] = []
    histories, waiting, without_history = [], 0, set()
    for planned in runs:
        folder = RunFolder.of(results, planned.run_id)
        record, history = folder.read(), folder.read_history() if folder.path.exists() else None
        run = planned.given(record)
        cells += result_rows(run, record, folder.error())
        scores += score_rows(run, record)
        waiting += unscored(run, record)
        if history is not None:
            histories.append((run, _history(run, history)))
        if history is None or record.history_lost:
            without_history.add(run.run_id)
    tables = Tables(to_table(cells, RESULTS), to_table(scores, SCORES), _with_identities(histories))
    return Built(tables, waiting, without_history)


def from_outside(results: Path, planned: Iterable[PlannedOutside]) -> Tables:
    found = [rows_of(results, each) for each in planned]
    cells, scores = ([row for each in found for row in each[table]] for table in (0, 1))
    return Tables(to_table(cells, RESULTS), to_table(scores, SCORES), HISTORY.empty_table())


def keys_of(table: pa.Table, columns: Sequence[str]) -> list[tuple]:
    return list(zip(*(table[name].to_pylist() for name in columns), strict=True))


def of_runs(table: pa.Table, run_ids: Iterable[str]) -> pa.Table:
    return table.filter(pc.is_in(table["run_id"], pa.array(run_ids, pa.string())))


def selected(table: pa.Table, keep: Iterable[bool]) -> pa.Table:
    return table.filter(pa.array(keep, pa.bool_()))


def beyond(table: pa.Table, other: pa.Table) -> pa.Table:
    """The scores or the history at updates for which `other` has none."""
    place = "run_id", "variant_arm", "dataset_arm", "trial", "d_steps"
    taken = set(keys_of(of_runs(other, set(table["run_id"].to_pylist())), place))
    return selected(table, [key not in taken for key in keys_of(table, place)])
