"""A job with what the launcher needs to order it and to speak of it."""

from dataclasses import dataclass

from bench.errors import Refused
from bench.runner.job import Job
from bench.store.plan import PlannedRun
from bench.store.record import Record
from bench.store.run_folder import RunFolder
from bench.store.status import work_left


@dataclass(frozen=True)
class Task:
    run: PlannedRun
    job: Job
    record: Record
    """As it stood before the job."""
    tries_code: bool = False
    """Whether it is the first with a user's file. It starts first, so that code which cannot work stops the grid."""

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.job.folder)

    @property
    def replicas(self) -> int:
        return self.job.settings.spec.training.replicas if self.job.trains else 1

    def urgency(self) -> tuple[bool, float]:
        return self.tries_code, self.cost()

    def refuses_grid(self, error: str | None) -> bool:
        return self.tries_code and (error or "").startswith(Refused.PREFIX)

    def cost(self, after: int = 0) -> float:
        """Rough CPU seconds of the work that remains beyond `after` discriminator updates."""
        return work_left(self.run, self.record, self.job.all_stops(self.record), self.job.measures, after)
