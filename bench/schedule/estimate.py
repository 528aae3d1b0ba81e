"""What a grid will cost, from timings of each kind of run that the cache keeps for these devices."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from heapq import heapreplace
from itertools import cycle, islice, pairwise
from pathlib import Path

import torch
from rich.console import Console
from rich.filesize import decimal

from bench.errors import InputError
from bench.files import cache_folder, digest
from bench.grid.expand import Run
from bench.metrics.features.weights import Weights
from bench.runner.history import draws_samples, next_check
from bench.runner.job import CHECKPOINT_SECONDS
from bench.schedule.compiling import cell_of, cells_of, kind_of
from bench.schedule.display import Display
from bench.schedule.local import run_local
from bench.schedule.planning import GridStatus, settings_of
from bench.schedule.probe import Probe, Timing
from bench.schedule.slots import Resources
from bench.schedule.task import Task
from bench.store.record import Record, readable
from bench.store.status import work_left
from bench.train.settings import RunSpec
from bench.version import VERSION


class _Counting(Display):
    def __init__(self, tasks: Sequence[Task], console: Console) -> None:
        super().__init__(tasks, console)
        self.errors: list[str] = []

    def finish(self, task: Task, error: str | None) -> None:
        self.errors += [f"{task.run.title}: {error}"] if error else []


def _seconds_of_training(timing: Timing, spec: RunSpec, end: int) -> float:
    stages = pairwise([*timing.ticks, max(end, *timing.ticks)])
    seconds, d_steps = sum(timing.ticks[start] * max(min(stop, end) - start, 0) for start, stop in stages), 0
    while (d_steps := next_check(d_steps, spec)) <= end:
        seconds += timing.check * draws_samples(d_steps, spec, timing.passes)
    return seconds


class Timings:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        conditions = sorted(resources.names), resources.threads, resources.runs_per_device, resources.compiles
        self._folder = cache_folder() / "timings" / digest(*conditions, VERSION, str(torch.__version__))

    def _files(self, run: Run) -> tuple[Path, Path | None]:
        """Of its training, and of its scores."""
        planned, training = run.planned, digest(kind_of(run), run.data.summary.held_out_count)
        scores = digest(planned.data_hash, [each.model_dump() for each in planned.measures])
        return self._folder / f"{training}.json", self._folder / f"{scores}.json" if planned.measures else None

    def of(self, run: Run) -> tuple[Timing, Timing] | None:
        training, scores = (readable(Timing, file) if file else Timing() for file in self._files(run))
        return (training, scores) if training and scores else None

    def covers(self, runs: Sequence[Run]) -> bool:
        return all(map(self.of, cells_of(runs).values()))

    def measure(self, runs: Sequence[Run], weights: Mapping[str, dict[str, Weights]], console: Console) -> None:
        """With every slot at work, as in the grid: runs slow each other down. Those of a GPU time the same kind."""
        kinds: dict[Path, tuple[Run, bool]] = {}
        for run in sorted(cells_of(runs).values(), key=lambda run: run.planned.cost):
            for file, scores in zip(self._files(run), (False, True), strict=True):
                kinds |= {file: (run, scores)} if file and file not in kinds else {}
        compiling = ", and compiling the runs, which the cache keeps" * self._resources.compiles
        console.out(f"Timing {len(kinds):,} kinds of runs and scores{compiling}", highlight=False)
        resources, tasks = self._resources, list[Task]()
        work = list(islice(cycle(kinds.items()), max(len(kinds), min(len(resources.slots), len(runs)))))
        if together := bool(resources.gpus) and resources.runs_per_device > 1:
            resources = replace(resources, gpus=dict(islice(resources.gpus.items(), 1)))
            work = [kind for kind in kinds.items() for _ in resources.slots]
        with tempfile.TemporaryDirectory() as folder:
            for index, (file, (run, scores)) in enumerate(work):
                probe = Probe(
                    folder=Path(folder, str(index)),
                    settings=settings_of(run),
                    stops=(),
                    measures=run.planned.measures if scores else (),
                    weights=weights[run.data.hash],
                    threads=resources.threads,
                    runs_per_device=resources.runs_per_device,
                    compiles=resources.compiles,
                    answer=file,
                    meeting=Path(folder, file.stem) if together else None,
                )
                tasks.append(Task(run.planned, probe, Record()))
            run_local(tasks, resources, display := _Counting(tasks, console), True, lambda: None)
        if display.errors:
            raise InputError(display.errors[0])

    def _costs(self, run: Run) -> dict[str, float]:
        if not (found := self.of(run)):
            return {}
        (training, scores), planned = found, run.planned
        end = int(planned.times[-1] / training.ticks[0]) + 1 if planned.times else planned.stops[-1]
        drawing = training.sample * max((each.samples for each in planned.measures), default=0)
        return {
            "cost": _seconds_of_training(training, run.spec, end) / end,
            "setup_cost": training.setup + scores.setup,
            "evaluation_cost": training.evaluation + scores.evaluation + drawing,
        }

    def applied_to(self, runs: Sequence[Run]) -> list[Run]:
        """Only if every run has a timing: guesses and measured seconds are not on one scale."""
        costs = {cell: self._costs(run) for cell, run in cells_of(runs).items()} if self._folder.exists() else {}
        if not costs or not all(costs.values()):
            return list(runs)
        return [replace(run, planned=run.planned.model_copy(update=costs[cell_of(run.planned)])) for run in runs]


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds >= 7200 else str(timedelta(seconds=round(seconds)))


@dataclass(frozen=True)
class Cost:
    seconds: float
    references: float
    """The seconds before those, for the real images' features."""
    memory: int
    """The bytes of the largest run."""
    disk: int


def cost_of(status: GridStatus, timings: Timings, resources: Resources, winners: int = 0) -> Cost:
    """A winner that is still to come counts as an average trial."""
    slots, work, disk, memory, references = [0.0] * len(resources.slots), list[float](), 0, 0, dict[str, float]()
    known = {cell: timings.of(run) for cell, run in cells_of(status.pending).items()}
    for run in timings.applied_to(status.pending):
        training, scores = known[cell_of(planned := run.planned)] or (Timing(), Timing())
        standing = status.run_statuses[planned.run_id]
        work += [work_left(planned, standing.record, standing.run.stops, planned.measures)] * run.spec.training.replicas
        stored = len(planned.times or standing.run.stops) - len(standing.record.snapshots)
        checkpoints = 0 if standing.record.snapshots else min(stored + int(work[-1] // CHECKPOINT_SECONDS), 2)
        disk += max(stored, 0) * training.generator + checkpoints * training.checkpoint
        memory, references[planned.data_hash] = max(memory, training.memory, scores.memory), scores.references
    disk += disk * winners // len(work)
    for seconds in sorted(work + [sum(work) / len(work)] * winners, reverse=True):
        heapreplace(slots, slots[0] + seconds)
    first = sum(references.values()) / (1 if resources.gpus else len(slots))
    return Cost(max(slots), first, memory, disk)


def describe_cost(cost: Cost, resources: Resources, runs: int) -> Iterator[str]:
    once = f", after up to {_duration(cost.references)} for the real images' features, which the cache keeps"
    yield f"Time: about {_duration(cost.seconds)}{once if cost.references else ''}"
    at_once, kind = min(resources.runs_per_device, runs), "each GPU" if resources.gpus else "the host"
    yield f"Memory: about {decimal(cost.memory)} a run, so {decimal(cost.memory * at_once)} on {kind}"
    yield f"Disk: about {decimal(cost.disk)}"
