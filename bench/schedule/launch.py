"""`bench run` and `bench fetch`: plan a grid, get what it needs, and do the runs that are missing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from rich.console import Console

from bench.data.dataset import Dataset
from bench.data.description import describe_data
from bench.errors import InputError
from bench.grid.cluster import Cluster
from bench.grid.expand import Data, Run, expand, load_data
from bench.grid.file import Grid
from bench.metrics.features.extractor import threads
from bench.metrics.features.weights import Weights, load_extractor
from bench.runner.evaluator import extract_references
from bench.runner.job import CHECKPOINT_SECONDS, STALL_SECONDS, Job
from bench.runner.sheets import sheet_count, write_sheet
from bench.schedule import overview
from bench.schedule.display import Display
from bench.schedule.local import run_local
from bench.schedule.planning import GridStatus, keep_whole, plan_of, settings_of
from bench.schedule.remote import check_backend, run_remote
from bench.schedule.slots import Resources
from bench.schedule.task import Task
from bench.schedule.threads import fix_threads, fixed_threads
from bench.store import notices, superseded
from bench.store.code import is_file
from bench.store.plan import Plan, real_sheet
from bench.store.record import Record
from bench.store.run_folder import RunFolder
from bench.store.tables import holds_only_tables, write_tables


@dataclass(frozen=True)
class Options:
    backend: str = "local"
    devices: str | None = None
    threads: int | None = None
    runs_per_device: int | None = None
    fail_fast: bool = False
    checkpoint_seconds: float = CHECKPOINT_SECONDS
    stall_seconds: float = STALL_SECONDS


@dataclass(frozen=True)
class Launched:
    plan: Plan
    failed: int = 0
    replaced: bool = False
    """Whether another command has since put a grid into the folder that lacks some of this one's rows."""


def resources_for(results: Path, runs: int, options: Options, cluster: Cluster | None = None) -> Resources:
    fixed = fixed_threads(results)
    if fixed and options.threads not in (None, fixed):
        raise InputError(f"{results} was begun with --threads {fixed}; keep that, or use another --out")
    if cluster and options.backend != "local":
        return Resources.remote(
            options.backend, cluster, options.devices, fixed or options.threads, options.runs_per_device
        )
    return Resources.of(options.devices, runs, fixed or options.threads, options.runs_per_device)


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


def dispatch(tasks: Sequence[Task], results: Path, resources: Resources, options: Options, console: Console) -> int:
    """Do the tasks, and leave the tables current however that ends. Returns the number that failed."""

    def prepare() -> None:
        """On a CPU, all cores extract the real features together; on a GPU, the first worker is faster."""
        for job in {task.job.settings.dataset.hash: task.job for task in tasks if not resources.gpus}.values():
            with threads(min(resources.threads * len(resources.slots), torch.get_num_threads())):
                extract_references(job.settings.dataset, job.measures, job.weights, torch.device("cpu"))

    try:
        if not tasks:
            return 0
        if resources.backend != "local":
            return run_remote(tasks, resources, results, Display(tasks, console), options.fail_fast)
        return run_local(tasks, resources, Display(tasks, console), options.fail_fast, prepare)
    finally:
        write_tables(results)


def _task(
    run: Run, record: Record, results: Path, weights: dict[str, Weights], resources: Resources, options: Options
) -> Task:
    job = Job(
        folder=RunFolder.of(results, run.planned.run_id).path.resolve(),
        settings=settings_of(run),
        stops=() if run.planned.times else tuple(run.planned.given(record).stops),
        times=tuple(run.planned.times),
        measures=run.planned.measures,
        weights=weights,
        threads=resources.threads,
        runs_per_device=resources.runs_per_device,
        checkpoint_seconds=options.checkpoint_seconds,
        stall_seconds=options.stall_seconds,
    )
    return Task(run.planned, job, record)


def _first_with_each_file(tasks: list[Task]) -> list[Task]:
    firsts = {}
    for task in sorted(tasks, key=Task.cost):
        spec = task.job.settings.spec
        if is_file(spec.variant) or is_file(spec.architecture):
            firsts[spec.variant, spec.architecture, spec.shape] = task.run.run_id
    return [replace(task, tries_code=task.run.run_id in firsts.values()) for task in tasks]


def _show_plan(grid: Grid, datasets: list[Data], grid_status: GridStatus, resources: Resources, each_run: bool) -> str:
    lines = [line for data in datasets for line in describe_data(data.entry.label, data.summary)]
    for run in grid_status.runs if each_run else []:
        lines.append(overview.describe_run(run, grid_status.run_statuses[run.planned.run_id].state))
    lines += overview.describe_work(grid, grid_status.runs, grid_status.pending, resources)
    lines += overview.describe_equal_budgets(grid, grid_status.runs, grid_status.run_statuses)
    return "\n".join(
        [*lines, *overview.warnings(grid_status.runs, grid_status.run_statuses, grid_status.pending, resources)]
    )


def launch(grid: Grid, results: Path, options: Options, console: Console, dry_run: bool = False) -> Launched:
    if results.exists() and not results.is_dir():
        raise InputError(f"{results}: is a file; --out needs a folder")
    if holds_only_tables(results):
        raise InputError(f"{results}: holds tables without their runs, which would be lost; choose another --out")
    datasets = load_data(grid, download=False)
    grid_status = GridStatus.of(grid, datasets, results)
    resources = resources_for(results, len(grid_status.run_statuses), options, grid.cluster)
    console.out(_show_plan(grid, datasets, grid_status, resources, dry_run), highlight=False)
    plan = plan_of(grid, grid_status.runs, results)
    damaged = [
        *notices.damaged_plan(results),
        *(path for each in grid_status.run_statuses.values() for path in each.damaged),
    ]
    # Without its data, a grid has no ids yet to compare.
    earlier = superseded.count(results, plan) if all(data.is_ready for data in datasets) else 0
    for notice in (*notices.superseded(results, earlier), *notices.damage(damaged)):
        console.out(f"Notice: {notice}", highlight=False)
    if dry_run:
        return Launched(plan)

    weights, runs = {}, len(grid_status.run_statuses)
    if grid_status.pending:
        check_backend(resources)
        # Ids need the data's content, and scores the weights' hash, so the plan is made again once both are here.
        datasets = datasets if all(data.is_ready for data in datasets) else load_data(grid, download=True)
        weights = obtain_weights(grid, datasets)
        grid_status = GridStatus.of(grid, datasets, results)
    fix_threads(results, resources.threads)
    resources = resources_for(results, runs, options, grid.cluster)
    for dataset in (data.summary for data in datasets if isinstance(data.summary, Dataset)):
        write_sheet(real_sheet(results, dataset.hash), dataset.subset("train")[: sheet_count(dataset)], dataset)

    def work(grid_status: GridStatus, pending: list[Run]) -> Launched:
        (plan := plan_of(grid, grid_status.runs, results)).write(results, grid.path.stem, grid.text)
        for run in grid_status.runs:
            keep_whole(run, grid_status.run_statuses[run.planned.run_id])
        tasks = [
            _task(
                run,
                grid_status.run_statuses[run.planned.run_id].record,
                results,
                weights[run.data.hash],
                resources,
                options,
            )
            for run in pending
        ]
        failed = dispatch(tasks := _first_with_each_file(tasks), results, resources, options, console)
        for task in (task for task in tasks if task.refuses_grid(task.folder.error())):
            raise InputError(f"{task.run.title}: {task.folder.error()}")
        return Launched(plan, failed, replaced=not plan.rows <= Plan.read(results).rows)

    launched = work(grid_status, grid_status.pending)
    if launched.plan.to_come and not (launched.failed and options.fail_fast):
        later = GridStatus.of(grid, datasets, results)
        winners = work(later, [run for run in later.pending if run.planned.run_id not in grid_status.run_statuses])
        launched = replace(winners, failed=launched.failed + winners.failed)
    if launched.replaced:
        console.out(
            f"Notice: another command has put its grid into {results} meanwhile, so rows of this one are superseded; "
            "run this grid again to make it the current one, or see `bench report --superseded`",
            highlight=False,
        )
    return launched
