"""Turning the runs that are missing into tasks, and handing those to a back end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from rich.console import Console

from bench.data.dataset import Dataset
from bench.errors import InputError
from bench.grid.expand import Run
from bench.metrics.evaluation import Evaluation
from bench.metrics.features.extractor import threads
from bench.metrics.features.weights import Weights, load_extractor
from bench.runner.evaluator import extract_references
from bench.runner.job import CHECKPOINT_SECONDS, STALL_SECONDS, Job
from bench.runner.outside import score_outside
from bench.schedule.clusters.remote import run_remote
from bench.schedule.display import Display
from bench.schedule.local import run_local
from bench.schedule.planning import GridStatus, settings_of
from bench.schedule.slots import Resources
from bench.schedule.task import Task
from bench.schedule.tracking import TensorBoard
from bench.store.code import is_file
from bench.store.plan import Plan, PlannedOutside
from bench.store.protocol import metric_title
from bench.store.tables import renew_tables


@dataclass(frozen=True)
class Options:
    backend: str = "local"
    devices: str | None = None
    threads: int | None = None
    runs_per_device: int | None = None
    fail_fast: bool = False
    checkpoint_seconds: float = CHECKPOINT_SECONDS
    stall_seconds: float = STALL_SECONDS
    track: str | None = None


def _first_with_each_file(tasks: list[Task]) -> list[Task]:
    firsts = {}
    for task in sorted(tasks, key=Task.cost):
        spec = task.job.settings.spec
        if any(map(is_file, spec.code.values())):
            firsts[*spec.code.values(), spec.shape] = task.run.run_id
    return [replace(task, tries_code=task.run.run_id in firsts.values()) for task in tasks]


def tasks_of(
    runs: Sequence[Run],
    grid_status: GridStatus,
    weights: Mapping[str, dict[str, Weights]],
    resources: Resources,
    options: Options,
) -> list[Task]:
    tasks = []
    for run in runs:
        status = grid_status.run_statuses[run.planned.run_id]
        job = Job(
            folder=status.folder.path.resolve(),
            settings=settings_of(run),
            stops=() if run.planned.times else tuple(status.run.stops),
            times=tuple(run.planned.times),
            measures=run.planned.measures,
            weights=weights[run.data.hash],
            threads=resources.threads,
            runs_per_device=resources.runs_per_device,
            compiles=resources.compiles,
            checkpoint_seconds=options.checkpoint_seconds,
            stall_seconds=options.stall_seconds,
        )
        tasks.append(Task(run.planned, job, status.record))
    return _first_with_each_file(tasks)


def score_outside_rows(
    rows: Sequence[tuple[PlannedOutside, Dataset]],
    evaluation: Evaluation,
    results: Path,
    resources: Resources,
    console: Console,
) -> None:
    """In this process and before any training, which they would slow. A cluster's devices are not used."""
    on_gpu = bool(rows and resources.gpus and resources.backend == "local")
    device = torch.device("cuda", next(iter(resources.gpus))) if on_gpu else torch.device("cpu")
    for planned, dataset in rows:
        try:
            with threads(min(resources.threads * len(resources.slots), torch.get_num_threads())):
                scores = score_outside(planned, dataset, evaluation, results, device)
        except InputError as error:
            raise InputError(f"{planned.title}: {error}") from None
        for score in scores[:1]:
            title = metric_title(score.metric, score.features, score.weights)
            console.out(f"Scored {planned.title}: {title} {score.value:.4g}", highlight=False)
    if on_gpu:
        load_extractor.cache_clear()
        torch.cuda.empty_cache()


def dispatch(tasks: Sequence[Task], results: Path, resources: Resources, options: Options, console: Console) -> int:
    """Do the tasks, and leave the tables current however that ends. Returns the number that failed."""

    def prepare() -> None:
        """On a CPU, all cores extract the real features together; on a GPU, the first worker is faster."""
        for job in {task.job.settings.dataset.hash: task.job for task in tasks if not resources.gpus}.values():
            with threads(min(resources.threads * len(resources.slots), torch.get_num_threads())):
                extract_references(job.settings.dataset, job.measures, job.weights, torch.device("cpu"))

    board = TensorBoard(results)
    try:
        for run in Plan.read(results).distinct if options.track else []:
            if not board.place(run).exists():
                board.mirror(run)
        if not tasks:
            return 0
        display = Display(tasks, console, (lambda task: board.mirror(task.run)) if options.track else None)
        if resources.backend != "local":
            return run_remote(tasks, resources, results, display, options.fail_fast)
        return run_local(tasks, resources, display, options.fail_fast, prepare)
    finally:
        renew_tables(results)
