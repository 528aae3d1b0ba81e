"""`bench run` and `bench fetch`: plan a grid, get what it needs, and do the runs that are missing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from rich.console import Console

from bench.data.dataset import Dataset
from bench.data.description import describe_data
from bench.errors import InputError
from bench.files import cached
from bench.grid.cluster import Cluster
from bench.grid.expand import Data, Run, expand, load_data
from bench.grid.file import Grid
from bench.metrics.features.weights import Weights, load_extractor
from bench.schedule import overview
from bench.schedule.display import Display
from bench.schedule.local import run_local
from bench.schedule.remote import check_backend, run_remote
from bench.schedule.slots import Machine
from bench.schedule.task import Task
from bench.store.code import is_file
from bench.store.plan import PLAN, Plan, real_sheet
from bench.store.record import Record, RunFolder
from bench.store.standing import Standing
from bench.store.tables import write_tables
from bench.train.evaluator import extract_references
from bench.train.job import CHECKPOINT_SECONDS, Job, RunSettings
from bench.train.sheets import sheet_count, write_sheet

THREADS = "threads.txt"


@dataclass(frozen=True)
class Options:
    backend: str = "local"
    devices: str | None = None
    threads: int | None = None
    runs_per_device: int | None = None
    fail_fast: bool = False
    checkpoint_seconds: float = CHECKPOINT_SECONDS


def machine_for(results: Path, runs: int, options: Options, cluster: Cluster | None = None) -> Machine:
    """A folder keeps its first thread count, because sums on another would round otherwise."""
    fixed = int((results / THREADS).read_text()) if (results / THREADS).exists() else None
    if fixed and options.threads not in (None, fixed):
        raise InputError(f"{results} was begun with --threads {fixed}; keep that, or use another --out")
    if cluster and options.backend != "local":
        return Machine.remote(
            options.backend, cluster, options.devices, fixed or options.threads, options.runs_per_device
        )
    return Machine.of(options.devices, runs, fixed or options.threads, options.runs_per_device)


@dataclass(frozen=True)
class Survey:
    runs: list[Run]
    standings: dict[str, Standing]
    """By id, which several of the runs may share."""
    pending: list[Run]

    @classmethod
    def of(cls, grid: Grid, datasets: list[Data], results: Path) -> "Survey":
        runs = expand(grid, datasets, results)
        distinct = {run.planned.run_id: run for run in runs}
        standings = {run_id: Standing.of(run.planned, results) for run_id, run in distinct.items()}
        return cls(runs, standings, [run for run_id, run in distinct.items() if standings[run_id].has_work])


def obtain_weights(grid: Grid, datasets: Sequence[Data]) -> dict[str, dict[str, Weights]]:
    """By the hash of the data. Each file is loaded once, so that a bad one stops the grid before it trains."""
    weights = {}
    for data in datasets:
        assert isinstance(data.summary, Dataset)
        weights[data.hash] = grid.evaluation.obtain_weights(data.summary)
        for each in weights[data.hash].values():
            load_extractor(each, torch.device("cpu"))
    return weights


def fetch(grid: Grid, console: Console) -> None:
    expand(grid, load_data(grid, download=False))
    datasets = load_data(grid, download=True)
    obtain_weights(grid, datasets)
    for line in (line for data in datasets for line in describe_data(data.entry.label, data.summary)):
        console.print(line)


def dispatch(tasks: Sequence[Task], results: Path, machine: Machine, options: Options, console: Console) -> int:
    """Do the tasks, and leave the tables current however that ends. Returns the number that failed."""

    def prepare() -> None:
        """On a CPU, all cores extract the real features together; on a GPU, the first worker is faster."""
        for job in {task.job.settings.dataset.hash: task.job for task in tasks if not machine.gpus}.values():
            extract_references(job.settings.dataset, job.measures, job.weights, torch.device("cpu"))

    try:
        if not tasks:
            return 0
        if machine.backend != "local":
            return run_remote(tasks, machine, results, Display(tasks, console), options.fail_fast)
        return run_local(tasks, machine, Display(tasks, console), options.fail_fast, prepare)
    finally:
        write_tables(results)


def _task(
    run: Run, record: Record, results: Path, weights: dict[str, Weights], machine: Machine, options: Options
) -> Task:
    assert isinstance(run.data.summary, Dataset)
    job = Job(
        folder=RunFolder.of(results, run.planned.run_id).path.resolve(),
        settings=RunSettings(
            recipe=run.recipe, code_hash=run.source_hash, data=run.data.entry.spec, dataset=run.data.summary
        ),
        stops=tuple(run.planned.stops),
        measures=run.planned.measures,
        weights=weights,
        threads=machine.threads,
        runs_per_device=machine.runs_per_device,
        checkpoint_seconds=options.checkpoint_seconds,
    )
    return Task(run.planned, job, record)


def _first_with_each_file(tasks: list[Task]) -> list[Task]:
    firsts = {}
    for task in sorted(tasks, key=Task.cost):
        recipe = task.job.settings.recipe
        if is_file(recipe.variant) or is_file(recipe.architecture):
            firsts[recipe.variant, recipe.architecture, recipe.shape] = task.run.run_id
    return [replace(task, tries_code=task.run.run_id in firsts.values()) for task in tasks]


def _show_plan(grid: Grid, datasets: list[Data], survey: Survey, machine: Machine, each_run: bool) -> str:
    lines = [line for data in datasets for line in describe_data(data.entry.label, data.summary)]
    for run in survey.runs if each_run else []:
        lines.append(overview.describe_run(run, survey.standings[run.planned.run_id].state))
    lines += overview.describe_work(grid, survey.runs, survey.pending, machine)
    return "\n".join([*lines, *overview.warnings(survey.runs, survey.standings, survey.pending, machine)])


def launch(grid: Grid, results: Path, options: Options, console: Console, dry_run: bool = False) -> int:
    """Returns the number of runs that failed."""
    if results.exists() and not results.is_dir():
        raise InputError(f"{results}: is a file; --out needs a folder")
    if (results / "results.parquet").exists() and not (results / PLAN).exists():
        raise InputError(f"{results}: holds tables without their runs, which would be lost; choose another --out")
    datasets = load_data(grid, download=False)
    survey = Survey.of(grid, datasets, results)
    machine = machine_for(results, len(survey.standings), options, grid.cluster)
    console.out(_show_plan(grid, datasets, survey, machine, dry_run), highlight=False)
    if dry_run:
        return 0

    weights, runs = {}, len(survey.standings)
    if survey.pending:
        check_backend(machine)
        # Ids need the data's content, and scores the weights' hash, so the plan is made again once both are here.
        datasets = datasets if all(data.is_ready for data in datasets) else load_data(grid, download=True)
        weights = obtain_weights(grid, datasets)
        survey = Survey.of(grid, datasets, results)
    (results / "runs").mkdir(parents=True, exist_ok=True)
    cached(results / THREADS, lambda path: path.write_text(f"{machine.threads}\n"))
    machine = machine_for(results, runs, options, grid.cluster)
    for dataset in (data.summary for data in datasets if isinstance(data.summary, Dataset)):
        write_sheet(real_sheet(results, dataset.hash), dataset.subset("train")[: sheet_count(dataset)], dataset)

    def work(survey: Survey, pending: list[Run]) -> int:
        planned, later = tuple(run.planned for run in survey.runs), overview.winners_to_come(grid, survey.runs)
        Plan(runs=planned, evaluation=grid.evaluation.model_dump(mode="json"), to_come=later).write(results)
        tasks = [
            _task(run, survey.standings[run.planned.run_id].record, results, weights[run.data.hash], machine, options)
            for run in pending
        ]
        failed = dispatch(tasks := _first_with_each_file(tasks), results, machine, options, console)
        for task in (task for task in tasks if task.refuses_grid(task.folder.error())):
            raise InputError(f"{task.run.title}: {task.folder.error()}")
        return failed

    failed = work(survey, survey.pending)
    if overview.winners_to_come(grid, survey.runs) and not (failed and options.fail_fast):
        later = Survey.of(grid, datasets, results)
        failed += work(later, [run for run in later.pending if run.planned.run_id not in survey.standings])
    return failed
