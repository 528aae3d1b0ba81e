"""The launcher's handle on the worker processes, one for each slot."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from pathlib import Path

from bench.files import cache_folder
from bench.runner.group import PEER_LOST, Seat
from bench.runner.job import Job
from bench.schedule.worker import AGAIN, BUSY
from bench.store.run_folder import RunFolder

KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
"""Without these, glibc returns a step's buffers to the system, and the next step pays a fault for each page."""
LAST_WORDS_SECONDS = 2


class Worker:
    """Lives on between runs. After a failure it is replaced, since a CUDA error leaves a process unusable."""

    def __init__(self, gpu: str | None, threads: int) -> None:
        self.gpu = gpu
        limits = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        self._environment = {
            **KEEP_MEMORY,
            **os.environ,
            **limits,
            "CUDA_VISIBLE_DEVICES": gpu or "",
            "BENCH_CACHE": str(cache_folder()),
        }
        # -P keeps the working folder off the path, where a user's own `bench` could shadow this one.
        self._command = [sys.executable, "-P", "-m", "bench.schedule.worker", "cpu" if gpu is None else "cuda:0"]
        self._process: subprocess.Popen[str] | None = None
        self._guard, self._closed = threading.Lock(), False

    def start(self) -> "subprocess.Popen[str] | None":
        with self._guard:
            if not self._closed and (self._process is None or self._process.poll() is not None):
                # In a session of its own, Ctrl-C reaches the launcher only, which then ends the workers.
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=self._environment,
                    encoding="utf-8",
                    start_new_session=True,
                )
            return self._process

    def run(self, job: Job, progress: Callable[[int], None], seat: Seat | None = None) -> str | None:
        """None, BUSY or the error."""
        outcome = self._attempt(job, progress, seat)
        return self._attempt(job, progress, seat) if outcome == AGAIN else outcome

    def _attempt(self, job: Job, progress: Callable[[int], None], seat: Seat | None) -> str | None:
        if (process := self.start()) is None:
            return BUSY
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError, json.JSONDecodeError):
            print(
                f"[{job.model_dump_json()}, {seat.model_dump_json() if seat else 'null'}]",
                file=process.stdin,
                flush=True,
            )
            for message in map(json.loads, process.stdout):
                if "progress" in message:
                    progress(message["progress"])
                    continue
                if message["outcome"] not in (None, BUSY):
                    self.end()
                return message["outcome"]
        if (code := process.wait()) >= 0:
            return RunFolder(job.folder).stall_error() or f"the worker exited with status {code}"
        return f"the worker was killed by {signal.Signals(-code).name}" + " (out of memory?)" * (code == -9)

    def close(self) -> None:
        with self._guard:
            self._closed = True
        self.end()

    def end(self) -> None:
        """The next run starts a new process."""
        if self._process:
            self._process.kill()
            self._process.wait()


def run_together(workers: Sequence[Worker], job: Job, progress: Callable[[int], None]) -> tuple[str | None, Worker]:
    """A replica on each. The first that fails ends the others. Returns the outcome, and the worker that gave it."""
    if len(workers) == 1:
        return workers[0].run(job, progress), workers[0]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(workers)) as pool:
        seats = (Seat(rank=rank, meeting=Path(folder, "meeting")) for rank in range(len(workers)))
        parts = {pool.submit(each.run, job, progress, seat): each for each, seat in zip(workers, seats, strict=True)}
        if not any(part.result() for part in as_completed(parts)):
            return None, workers[0]
        failed = [part for part in wait(parts, LAST_WORDS_SECONDS).done if part.result()]
        for worker in workers:
            worker.end()
    cause = min(failed, key=lambda part: part.result() == PEER_LOST)
    return cause.result(), parts[cause]
