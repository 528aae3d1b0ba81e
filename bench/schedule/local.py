"""The local back end: joblib threads, each of which leases one slot's worker process for a run."""

import queue
import threading
from collections.abc import Callable, Sequence
from functools import partial

from joblib import Parallel, delayed

from bench.runner.hardware import UNUSABLE
from bench.schedule.display import Display
from bench.schedule.process import Worker
from bench.schedule.slots import Resources
from bench.schedule.task import Task
from bench.schedule.worker import BUSY


def run_local(
    tasks: Sequence[Task], resources: Resources, display: Display, fail_fast: bool, prepare: Callable[[], None]
) -> int:
    """Longest first. `prepare` runs while the workers start. Returns the number of failed runs."""
    workers = [Worker(gpu, resources.threads) for gpu in resources.slots[: len(tasks)]]
    free: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    stopped, failed = threading.Event(), list[Task]()
    guard, lost = threading.Lock(), set[str | None]()

    def stop() -> None:
        stopped.set()
        for worker in workers:
            worker.close()

    def gives_up(gpu: str | None) -> bool:
        """Left in use, a lost GPU would take every waiting run and fail it. The last one stays, to say so."""
        with guard:
            if others := {worker.gpu for worker in workers} - lost - {gpu}:
                lost.add(gpu)
            return bool(others)

    def lease(task: Task) -> bool:
        """Whether the task is settled; it is not while another command holds its run, or if its GPU was lost."""
        worker, outcome = free.get(), None
        try:
            outcome = None if stopped.is_set() else worker.run(task.job, partial(display.progress, task))
        finally:
            if not (retired := bool(outcome and outcome.endswith(UNUSABLE) and gives_up(worker.gpu))):
                free.put(worker)
        if retired:
            display.notice(f"GPU {worker.gpu} is left out, and its runs go to the others: {outcome}")
            return False
        if stopped.is_set() or outcome == BUSY:
            return stopped.is_set()
        if outcome:
            failed.append(task)
            task.job.record_failure(outcome)
        display.finish(task, outcome)
        if outcome and (fail_fast or task.refuses_grid(outcome)):
            stop()
        return True

    try:
        for worker in workers:
            worker.start()
            free.put(worker)
        prepare()
        waiting = sorted(tasks, key=Task.urgency, reverse=True)
        with display:
            while waiting:
                settled = Parallel(len(workers), backend="threading", batch_size=1)(map(delayed(lease), waiting))
                waiting = [task for task, done in zip(waiting, settled, strict=True) if not done]
    finally:
        stop()
    return len(failed)
