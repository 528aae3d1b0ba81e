"""A worker process: it takes a job per line of its input, and answers with lines of progress and an outcome."""

import errno
import gc
import json
import logging
import os
import queue
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench.runner.group import Seat
    from bench.runner.job import Job

BUSY = "busy"
"""The outcome when another process holds the run."""
AGAIN = "again"
"""The outcome when the run can go on, but only in a new process."""
LOCK_PATIENCE = 0.5


def _in_words(error: BaseException, seat: "Seat | None") -> str:
    from bench.errors import InputError, first_line
    from bench.runner.group import PEER_LOST, lost_its_peer
    from bench.runner.hardware import gpu_advice

    if isinstance(error, InputError):
        return str(error)
    if seat and lost_its_peer(error):
        return PEER_LOST
    full = isinstance(error, OSError) and error.errno == errno.ENOSPC
    advice = "free some space and run the same command again" if full else gpu_advice(error)
    return f"{type(error).__name__}: {first_line(error)}" + (f"; {advice}" if advice else "")


def attempt(job: "Job", device: str, progress: Callable[[int], None], seat: "Seat | None" = None) -> str | None:
    """Do the job, or a replica's part, with all output in the run's log. Returns None, BUSY, AGAIN or the error."""
    import torch
    from filelock import Timeout

    from bench.runner.group import follow, joined
    from bench.runner.run import execute
    from bench.schedule.probe import Probe, measure
    from bench.store.run_folder import RunFolder
    from bench.train.fast.capture import CaptureBroke

    folder, lock, follows = RunFolder(job.folder), RunFolder(job.folder).lock(), bool(seat and seat.rank)
    if hidden := [path for path in (job.folder.parent, job.settings.dataset.folder) if not path.is_dir()]:
        return f"{hidden[0]} is missing on {socket.gethostname()}; results and BENCH_CACHE must be in a shared folder"
    try:
        job.folder.mkdir(exist_ok=True)
        with folder.log.open("a") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", force=True)
        with joined(seat, job, torch.device(device)) if seat else nullcontext():
            if follows:
                follow(job, torch.device(device))
                return None
            try:
                lock.acquire(timeout=LOCK_PATIENCE)
            except Timeout:
                return BUSY
            if isinstance(job, Probe):
                measure(job, torch.device(device))
            else:
                execute(job, torch.device(device), progress)
    except CaptureBroke:
        logging.exception("the run goes on eagerly, in a new process")
        return AGAIN
    except (Exception, SystemExit) as error:
        logging.exception("the run failed")
        return _in_words(error, seat)
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        lock.release()
    return None


def main(device: str) -> None:
    # The launcher's pipes move aside, so that a variant that prints or reads cannot garble them.
    requests, answers = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        """The input ends when the launcher does, however it died; so does this process, even in mid-run."""
        for line in requests:
            jobs.put(line)
        os._exit(0)

    def answer(**message: object) -> None:
        print(json.dumps(message), file=answers)

    threading.Thread(target=listen, daemon=True).start()
    gc.disable()
    import torch._dynamo  # noqa: F401 - every optimiser imports it, which is no part of a run's set-up
    from pydantic import TypeAdapter

    import bench.runner.run  # noqa: F401 - slow, so it is done while the launcher prepares
    from bench.runner.group import Seat
    from bench.runner.job import Job
    from bench.schedule.probe import Probe

    request = TypeAdapter(tuple[Job | Probe, Seat | None])
    gc.freeze()
    gc.enable()

    while True:
        job, seat = request.validate_json(jobs.get())
        answer(outcome=attempt(job, device, lambda done: answer(progress=done), seat))


if __name__ == "__main__":
    main(sys.argv[1])
