"""What the cluster back ends share: each job calls the one run function, and outcomes are read from the folder."""

import importlib
import importlib.util
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from bench.errors import InputError, unknown
from bench.files import cache_folder
from bench.runner.group import PEER_LOST, Seat
from bench.runner.job import Job
from bench.schedule.display import Display
from bench.schedule.slots import Resources
from bench.schedule.task import Task
from bench.schedule.worker import AGAIN, BUSY, attempt

LIBRARIES = {"slurm": "submitit", "ray": "ray"}
SHORTEST_PAUSE, LONGEST_PAUSE = 1.0, 30.0


@dataclass(frozen=True)
class RemoteJob:
    """One run, as a cluster's node gets it. Calling it again goes on from the last checkpoint."""

    job: str
    cache: str
    gpu: bool
    replicas: int = 1

    def __call__(self, seat: Seat | None = None, gpu: int = 0) -> str | None:
        os.environ["BENCH_CACHE"] = self.cache
        job = Job.model_validate_json(self.job)
        outcome = attempt(job, f"cuda:{gpu}" if self.gpu else "cpu", lambda d_steps: None, seat)
        if outcome and outcome not in (BUSY, AGAIN, PEER_LOST) and job.folder.parent.is_dir():
            job.record_failure(outcome)
        return outcome


class Backend(Protocol):
    def submit(self, remote_jobs: Sequence[RemoteJob]) -> Iterator[Any]:
        """A handle for each."""

    def ended(self, handles: Sequence[Any]) -> dict[Any, str]:
        """Those that will not run again, each with what to say if it has left no outcome in its folder."""

    def cancel(self, handles: Sequence[Any]) -> None: ...

    def close(self) -> None: ...


def check_backend(resources: Resources) -> None:
    if resources.backend not in ("local", *LIBRARIES):
        raise InputError(unknown("back end", resources.backend, ["local", *LIBRARIES]))
    if resources.backend != "local" and not importlib.util.find_spec(LIBRARIES[resources.backend]):
        raise InputError(
            f"--backend {resources.backend} needs {LIBRARIES[resources.backend]}; "
            f"run `pip install '.[{resources.backend}]'` in gan-bench's folder"
        )


def _outcome(task: Task, last_words: str) -> str | None:
    """None, BUSY or the error."""
    # On NFS, listing a folder renews what this machine remembers of it.
    with suppress(FileNotFoundError):
        list(task.folder.path.iterdir())
    if task.job.is_done():
        return None
    if last_words == BUSY or task.folder.is_running():
        return BUSY
    return task.folder.error() or task.folder.stall_error() or last_words


def run_remote(tasks: Sequence[Task], resources: Resources, results: Path, display: Display, fail_fast: bool) -> int:
    """Longest first. A run that another command holds is submitted once that lets go. Returns the failures."""
    module = importlib.import_module(f"bench.schedule.clusters.on_{resources.backend}")
    backend: Backend = module.Backend(resources, results)
    waiting, active = sorted(tasks, key=Task.urgency, reverse=True), dict[Any, Task]()
    failed, started, restarted = 0, time.monotonic(), set[str]()
    with closing(backend), display:
        try:
            while waiting or active:
                held = [task.folder.is_running() for task in waiting]
                free = [task for task, is_held in zip(waiting, held, strict=True) if not is_held]
                free.sort(key=lambda task: -task.replicas)
                waiting = [task for task, is_held in zip(waiting, held, strict=True) if is_held]
                for task in free:
                    task.folder.failure.unlink(missing_ok=True)
                remote_jobs = [
                    RemoteJob(
                        task.job.model_dump_json(), str(cache_folder()), bool(resources.cluster.gpus), task.replicas
                    )
                    for task in free
                ]
                # One by one, so that what was submitted before an error is cancelled too.
                for handle, task in zip(backend.submit(remote_jobs), free, strict=True):
                    active[handle] = task
                time.sleep(min(max((time.monotonic() - started) / 50, SHORTEST_PAUSE), LONGEST_PAUSE))
                for handle, last_words in backend.ended(list(active)).items():
                    outcome = _outcome(task := active.pop(handle), last_words)
                    if outcome and task.folder.broken_capture.exists() and task.run.run_id not in restarted:
                        restarted.add(task.run.run_id)
                        outcome = BUSY
                    if outcome == BUSY:
                        waiting.append(task)
                        continue
                    if outcome:
                        failed += 1
                        task.job.record_failure(outcome)
                    display.finish(task, outcome)
                    if outcome and (fail_fast or task.refuses_grid(outcome)):
                        return failed
                for task in active.values():
                    if task.folder.is_running() and (beat := task.folder.progress()):
                        display.progress(task, beat.d_steps)
        finally:
            backend.cancel(list(active))
    return failed
