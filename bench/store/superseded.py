"""The finished rows that a folder holds and its current grid lacks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.files import digest
from bench.store.outside import superseded_outside
from bench.store.plan import SEARCH_SEED, Length, Plan, PlannedRun, RowKey, stored_plans
from bench.store.protocol import MetricRequest
from bench.store.record import Record
from bench.store.run_folder import RunFolder


@dataclass(frozen=True)
class Superseded:
    grid: str
    """The name of its copy under `grids/`."""
    run: PlannedRun
    """With only those lengths."""


def of_earlier_grids(results: Path, rows: Collection[RowKey]) -> Iterator[Superseded]:
    """Beyond `rows`, as the newest grid that has each one names it."""
    taken = set(rows)
    for grid, plan in stored_plans(results):
        for run in plan.runs:
            if any(run.row_key(length) not in taken for length in run.lengths):
                record = RunFolder.of(results, run.run_id).read()
                lengths = [length for length in run.given(record).lengths if run.row_key(length) not in taken]
                if finished := tuple(length for length in lengths if record.has_finished(length.d_steps)):
                    yield Superseded(grid, run.model_copy(update={"lengths": finished}))
        taken |= plan.rows


def _from_folder(run_id: str, stored: dict[str, Any], record: Record) -> PlannedRun:
    """Labels and sweeps are not known, and every evaluation counts as a length."""
    recipe, dataset, seed = stored["recipe"], stored["dataset"], stored["recipe"]["seed"]
    batches = dataset["train_count"] // recipe["batch_size"]
    stops = sorted({*record.snapshots, *([record.divergence.d_steps] if record.divergence else [])})
    measures = {each.measure.metric: each.measure for seen in record.snapshots.values() for each in seen.scored}
    names = dict.fromkeys(("variant", "variant_arm"), Path(recipe["variant"]).stem)
    names |= dict.fromkeys(("dataset", "dataset_arm"), stored["data"]["name"])
    is_trial = SEARCH_SEED <= seed < 2 * SEARCH_SEED
    return PlannedRun(
        run_id=run_id,
        architecture=Path(recipe["architecture"]).name,
        batch_size=recipe["batch_size"],
        seed=seed,
        role="trial" if is_trial else None,
        batches_per_epoch=batches,
        data_hash=dataset["hash"],
        code_hash=stored["code_hash"],
        settings=recipe["training"] | recipe["options"],
        swept={},
        lengths=tuple(Length(epochs=d / batches, d_steps=d) for d in stops if record.has_finished(d)),
        every=(),
        measures=tuple(measures.values()),
        protocol=measures.get("fid") or MetricRequest(metric="fid", samples=0, reference="train"),
        cost=0,
        **names,
    )


def of_no_grid(results: Path, known: Collection[str]) -> Iterator[Superseded]:
    """Finished runs that no plan names, as releases up to 0.3 left them. Seeds of one setting share a name."""
    for folder in map(RunFolder, sorted(path for path in (results / "runs").glob("*/") if path.name not in known)):
        if folder.path.name.isalnum() and (stored := folder.stored_settings()):
            run = _from_folder(folder.path.name, stored, folder.read())
            if run.lengths:
                yield Superseded(
                    f"unknown-{digest(run.settings, run.code_hash, run.architecture, run.data_hash)[:6]}", run
                )


def count(results: Path, plan: Plan) -> int:
    earlier = list(of_earlier_grids(results, plan.rows))
    known = {run.run_id for run in (*plan.runs, *(each.run for each in earlier))}
    outside = len(list(superseded_outside(results, plan.outside)))
    return outside + sum(len(each.run.lengths) for each in (*earlier, *of_no_grid(results, known)))
