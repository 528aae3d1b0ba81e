"""`bench rescore`: more scores for the rows that a results folder has, from their stored generators."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from bench.data.dataset import Dataset
from bench.data.prepare import prepare
from bench.data.stored import is_prepared
from bench.errors import InputError
from bench.metrics.evaluation import Evaluation
from bench.metrics.features.weights import require_packages
from bench.runner.job import Job, RunSettings, read_settings
from bench.schedule.dispatch import Options, dispatch, score_outside_rows
from bench.schedule.slots import Resources
from bench.schedule.task import Task
from bench.schedule.threads import fixed_threads
from bench.settings import validated
from bench.store.cleaning import in_use
from bench.store.plan import Plan, PlannedRun
from bench.store.run_folder import RunFolder


def _dataset(settings: RunSettings) -> Dataset:
    """The run's data: from the cache, or prepared again if that has been cleared or is on another machine."""
    if is_prepared(settings.dataset):
        return settings.dataset
    if (dataset := prepare(settings.data)).hash != settings.dataset.hash:
        raise InputError(
            f"{settings.data.path or settings.data.name}: is no longer the data that these runs trained on"
        )
    return dataset


def _evaluation(own: Evaluation, changes: dict[str, Any]) -> Evaluation:
    """The grid's own settings, with the changes. Its weights file goes with its features."""
    kept = own.model_dump(exclude={"weights"} if changes.get("features", own.features) != own.features else None)
    return validated(Evaluation, **kept | {"metrics": own.metrics or None} | changes)


@dataclass(frozen=True)
class Rows:
    """Which rows to score."""

    final: bool = False
    batch_sizes: tuple[int, ...] = ()

    def stops(self, run: PlannedRun) -> list[int]:
        if run.batch_size not in (self.batch_sizes or [run.batch_size]) or (self.final and run.role == "trial"):
            return []
        lengths = run.lengths[-1:] if self.final else run.lengths
        return sorted({*filter(None, [run.added]), *(length.d_steps for length in lengths)})


def rescore(results: Path, changes: dict[str, Any], rows: Rows, options: Options, console: Console) -> int:
    """Returns the number of runs that failed."""
    plan, tasks = Plan.read(results), []
    if absent := set(rows.batch_sizes) - (sizes := {run.batch_size for run in plan.runs}):
        raise InputError(f"{results}: has no batch size {min(absent)}; it has {', '.join(map(str, sorted(sizes)))}")
    resources = Resources.of(options.devices, len(plan.runs), options.threads or fixed_threads(results), None)
    require_packages((evaluation := _evaluation(Evaluation(**plan.evaluation), changes)).features)
    prepared: dict[tuple[str, bool], dict[str, Any]] = {}
    for run in plan.distinct:
        folder = RunFolder.of(results.resolve(), run.run_id)
        record = folder.read()
        stored = [stop for stop in rows.stops(run.given(record)) if stop in record.snapshots]
        if not (stops := tuple(filter(record.has_finished, stored))):
            continue
        settings = read_settings(folder)
        settings.keep_source(folder)
        if (key := (run.data_hash, bool(settings.spec.classes))) not in prepared:
            dataset = _dataset(settings)
            weights = evaluation.obtain_weights(dataset)
            prepared[key] = {"dataset": dataset, "weights": weights, "measures": evaluation.measures(dataset, key[1])}
        dataset, weights, measures = prepared[key].values()
        measures = tuple(measure.for_run(settings.spec.training.ema) for measure in measures)
        if record.open_stops(stops, measures):
            settings = settings.model_copy(update={"dataset": dataset})
            sharing: dict[str, Any] = {
                "threads": resources.threads,
                "runs_per_device": resources.runs_per_device,
                "trains": False,
            }
            job = Job(folder=folder.path, settings=settings, stops=stops, measures=measures, weights=weights, **sharing)
            tasks.append(Task(run, job, record))
    if not any(each["measures"] for each in prepared.values()):
        raise InputError(f"{results}: has no finished run to which these metrics apply")
    console.print(f"Scoring {len(tasks):,} runs; the others have these scores already, or no generator yet")
    datasets = {data_hash: each["dataset"] for (data_hash, _), each in prepared.items()}
    with in_use(results):
        outside = [(each, datasets[each.data_hash]) for each in plan.outside if each.data_hash in datasets]
        score_outside_rows(outside, evaluation, results, resources, console)
        return dispatch(tasks, results, resources, options, console)
