"""Progress as live bars in a terminal, and as plain lines anywhere else."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from types import TracebackType

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from bench.schedule.task import Task
from bench.store.diversity import ALARMS, verdict
from bench.store.status import Pace, activity, seconds_left

LOOK_SECONDS, HEARTBEAT_SECONDS = 2, 60
MOST_LINES = 8


def plain_console(quiet: bool = False) -> Console:
    """Prints users' labels as they are, with no markup, and leaves long lines whole."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet)


def _outcome(task: Task) -> str:
    last = max(task.job.all_stops(record := task.folder.read()))
    if record.divergence and record.diverged_by(last):
        return f"diverged  {task.run.title}: {record.divergence.reason}"
    snapshot = record.snapshots[last]
    facts = list(filter(None, [snapshot.headline(task.job.measures)]))
    facts += dict.fromkeys(f"no score: {scored.error}" for scored in snapshot.scored if scored.error)
    scores = {score.metric: score.value for scored in snapshot.scored for score in scored.scores}
    facts += [found] if (found := verdict(snapshot.collapse.model_dump() | scores)) in ALARMS else []
    facts += [f"not at full speed ({snapshot.execution_note})"] if snapshot.execution_note else []
    return f"ok        {task.run.title}: {', '.join([f'trained {snapshot.clocks.train_seconds:.1f} s', *facts])}"


class Display:
    def __init__(self, tasks: Sequence[Task], console: Console, mirror: Callable[[Task], None] | None = None) -> None:
        """`mirror` is shown each running task again and again, and each task at its end."""
        self._mirror, self._closed = mirror or (lambda task: None), threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._console, self._guard = console, threading.Lock()
        self._paces = {task.run.run_id: Pace(task.run, task.cost()) for task in tasks}
        self._total = self._remaining = sum(pace.left for pace in self._paces.values())
        self._finished, self._bars = 0, dict[str, tuple[Task, TaskID]]()
        self._starts: dict[str, tuple[float, float]] = {}
        """When each run was first heard of, and the work that it had left then."""
        self._spoke, self._most_at_once = time.monotonic(), 1
        self._estimate: tuple[float, float | None] = (-math.inf, None)
        columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
        self._live = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._overall = self._live.add_task("starting", total=self._total)

    def __enter__(self) -> "Display":
        self._live.start()
        self._watcher.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._closed.set()
        self._watcher.join()
        if self._console.is_terminal:
            self._live.stop()

    def _watch(self) -> None:
        """By the clock, since a run that hangs sends no word."""
        while not self._closed.wait(LOOK_SECONDS):
            with self._guard:
                lines = []
                for task, bar in self._bars.values():
                    lines.append(f"{task.run.title}: {activity(task.run, task.folder)}")
                    self._live.update(bar, description=lines[-1])
                    self._mirror(task)
                if not self._console.is_terminal and time.monotonic() - self._spoke > HEARTBEAT_SECONDS:
                    for line in sorted(lines, key=lambda line: "STALLED?" not in line)[:MOST_LINES]:
                        self._say(f"running   {line}")

    def progress(self, task: Task, d_steps: int) -> None:
        with self._guard:
            if (run_id := task.run.run_id) not in self._bars:
                self._bars[run_id] = task, self._live.add_task(task.run.title, total=max(task.job.stops, default=None))
            self._live.update(self._bars[run_id][1], completed=d_steps)
            self._advance(task, task.cost(d_steps), running=True)

    def finish(self, task: Task, error: str | None) -> None:
        with self._guard:
            if task.run.run_id in self._bars:
                self._live.remove_task(self._bars.pop(task.run.run_id)[1])
            self._mirror(task)
            self._finished += 1
            self._advance(task, 0, running=False)
            self._say(f"FAILED    {task.run.title}: {error}; log: {task.folder.log}" if error else _outcome(task))

    def notice(self, text: str) -> None:
        with self._guard:
            self._say(text)

    def _advance(self, task: Task, left: float, running: bool) -> None:
        run_id, now = task.run.run_id, time.monotonic()
        start, left_then = self._starts.setdefault(run_id, (now, left))
        self._remaining += left - self._paces[run_id].left
        self._paces[run_id] = Pace(task.run, left, now - start, left_then - left, running)
        self._most_at_once = max(self._most_at_once, len(self._bars))
        self._live.update(self._overall, completed=self._total - self._remaining, description=self._standing())

    def _standing(self) -> str:
        """The estimate goes over all runs, so it is renewed only once a second."""
        if time.monotonic() >= self._estimate[0] + 1:
            self._estimate = time.monotonic(), seconds_left(self._paces.values(), self._most_at_once)
        count, left = f"{self._finished}/{len(self._paces)}", self._estimate[1]
        if left is None or self._finished == len(self._paces):
            return count
        return f"{count}, about {timedelta(seconds=round(left))} left"

    def _say(self, line: str) -> None:
        self._spoke = time.monotonic()
        self._console.print(f"[{self._standing()}] {line}")
