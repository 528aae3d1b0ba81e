"""Progress as live bars in a terminal, and as plain lines anywhere else."""

import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from types import TracebackType

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from bench.schedule.task import Task
from bench.store.protocol import metric_title

HEARTBEAT_SECONDS = 60


def plain_console(quiet: bool = False) -> Console:
    """Prints users' labels as they are, with no markup, and leaves long lines whole."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet)


def _outcome(task: Task) -> str:
    record, last = task.folder.read(), task.job.stops[-1]
    if record.divergence and record.diverged_by(last):
        return f"diverged  {task.run.title}: {record.divergence.reason}"
    snapshot = record.snapshots[last]
    firsts = [
        scored.scores[0] for scored in snapshot.scored if scored.scores and scored.measure in task.job.measures[:1]
    ]
    facts = [f"{metric_title(s.metric, s.features, s.weights)} {s.value:.4g}" for s in firsts]
    facts += dict.fromkeys(f"no score: {scored.error}" for scored in snapshot.scored if scored.error)
    facts += [name.replace("_", " ") for name in ("collapsed", "never_diverse") if getattr(snapshot.collapse, name)]
    facts += [f"without CUDA graphs ({snapshot.execution_note})"] if snapshot.execution_note else []
    return f"ok        {task.run.title}: {', '.join([f'trained {snapshot.clocks.train_seconds:.1f} s', *facts])}"


class Display:
    def __init__(self, tasks: Sequence[Task], console: Console) -> None:
        self._console, self._guard = console, threading.Lock()
        self._left = {task.run.run_id: task.cost() for task in tasks}
        self._total = self._remaining = sum(self._left.values())
        self._finished, self._bars = 0, dict[str, TaskID]()
        self._started = self._spoke = time.monotonic()
        columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
        self._live = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._overall = self._live.add_task("starting", total=self._total)

    def __enter__(self) -> "Display":
        self._live.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._console.is_terminal:
            self._live.stop()

    def progress(self, task: Task, d_steps: int) -> None:
        with self._guard:
            if (run_id := task.run.run_id) not in self._bars:
                self._bars[run_id] = self._live.add_task(task.run.title, total=task.job.stops[-1])
            self._live.update(self._bars[run_id], completed=d_steps)
            self._advance(task, task.cost(d_steps))
            if not self._console.is_terminal and time.monotonic() - self._spoke > HEARTBEAT_SECONDS:
                self._say(f"running   {task.run.title}: update {d_steps:,} of {task.job.stops[-1]:,}")

    def finish(self, task: Task, error: str | None) -> None:
        with self._guard:
            if task.run.run_id in self._bars:
                self._live.remove_task(self._bars.pop(task.run.run_id))
            self._finished += 1
            self._advance(task, 0)
            self._say(f"FAILED    {task.run.title}: {error}; log: {task.folder.log}" if error else _outcome(task))

    def notice(self, text: str) -> None:
        with self._guard:
            self._say(text)

    def _advance(self, task: Task, left: float) -> None:
        self._remaining += left - self._left[task.run.run_id]
        self._left[task.run.run_id] = left
        self._live.update(self._overall, completed=self._total - self._remaining, description=self._standing())

    def _standing(self) -> str:
        done, run_status = self._total - self._remaining, f"{self._finished}/{len(self._left)}"
        if done <= 0 or self._finished == len(self._left):
            return run_status
        left = round((time.monotonic() - self._started) * self._remaining / done)
        return f"{run_status}, about {timedelta(seconds=left)} left"

    def _say(self, line: str) -> None:
        self._spoke = time.monotonic()
        self._console.print(f"[{self._standing()}] {line}")
