"""The local back end: joblib threads, each of which leases worker processes for one run after another."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

from joblib import Parallel, delayed

from bench.runner.hardware import UNUSABLE
from bench.schedule.display import Display
from bench.schedule.process import Worker, run_together
from bench.schedule.slots import Resources
from bench.schedule.task import Task
from bench.schedule.worker import BUSY


class _Pool:
    """The waiting tasks, the longest first, and the workers that are free."""

    def __init__(self, tasks: Sequence[Task], resources: Resources) -> None:
        self._waiting = sorted(tasks, key=Task.urgency, reverse=True)
        self._widest = max(task.replicas for task in tasks)
        slots = resources.slots + [None] * (self._widest - len(resources.slots))
        self.workers = [Worker(gpu, resources.threads) for gpu in slots[: sum(task.replicas for task in tasks)]]
        self._free, self._lost = list(self.workers), set[str | None]()
        self._changed, self.stopped = threading.Condition(), False

    def _team(self, size: int) -> list[Worker]:
        """Replicas never share a GPU."""
        apart: dict[object, Worker] = {}
        for worker in (worker for worker in self._free if worker.gpu not in self._lost):
            apart.setdefault(worker.gpu or worker, worker)
        return [*apart.values()][:size] if len(apart) >= size else []

    def take(self) -> tuple[Task, list[Worker]] | None:
        """The first task that the free workers can do. None once no task waits."""
        with self._changed:
            while self._waiting and not self.stopped:
                for index, task in enumerate(self._waiting):
                    if team := self._team(task.replicas):
                        self._free = [worker for worker in self._free if worker not in team]
                        return self._waiting.pop(index), team
                self._changed.wait()
        return None

    def give_back(self, team: list[Worker], unsettled: Task | None) -> None:
        with self._changed:
            self._free += team
            self._waiting += [unsettled] if unsettled else []
            self._changed.notify_all()

    def gives_up(self, gpu: str | None) -> bool:
        """Left in use, a lost GPU would take every waiting run and fail it. One that a run needs stays, to say so."""
        with self._changed:
            if spare := len({worker.gpu for worker in self.workers} - self._lost - {gpu}) >= self._widest:
                self._lost.add(gpu)
            return spare

    def stop(self) -> None:
        with self._changed:
            self.stopped = True
            self._changed.notify_all()
        for worker in self.workers:
            worker.close()


def run_local(
    tasks: Sequence[Task], resources: Resources, display: Display, fail_fast: bool, prepare: Callable[[], None]
) -> int:
    """`prepare` runs while the workers start. Returns the number of failed runs."""
    pool, failed = _Pool(tasks, resources), list[Task]()

    def settles(task: Task, team: list[Worker]) -> bool:
        """It does not while another command holds the run, or if its GPU was lost."""
        outcome, worker = run_together(team, task.job, partial(display.progress, task))
        if outcome and outcome.endswith(UNUSABLE) and pool.gives_up(worker.gpu):
            display.notice(f"GPU {worker.gpu} is left out, and its runs go to the others: {outcome}")
            return False
        if pool.stopped or outcome == BUSY:
            return False
        if outcome:
            failed.append(task)
            task.job.record_failure(outcome)
        display.finish(task, outcome)
        if outcome and (fail_fast or task.refuses_grid(outcome)):
            pool.stop()
        return True

    def serve() -> None:
        while lease := pool.take():
            pool.give_back(lease[1], None if settles(*lease) else lease[0])

    try:
        for worker in pool.workers:
            worker.start()
        prepare()
        with display:
            Parallel(len(pool.workers), backend="threading", batch_size=1)(delayed(serve)() for _ in pool.workers)
    finally:
        pool.stop()
    return len(failed)
