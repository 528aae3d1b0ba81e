"""The Slurm back end: job arrays through submitit, requeued on pre-emption and at the time limit."""

import math
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from submitit import SlurmExecutor
from submitit.core.utils import FailedJobError
from submitit.helpers import Checkpointable

from bench.errors import InputError
from bench.schedule.remote import RemoteJob
from bench.schedule.slots import Resources

ARRAY_SIZE = 1000
"""Below Slurm's default MaxArraySize."""
MOST_TIMEOUTS = 200
WARNING_SECONDS = 30
"""Slurm warns a job this long before its limit, or up to a minute earlier; the job then requeues itself."""


class Resumable(Checkpointable):
    """Without a `checkpoint` method, which this inherits, submitit does not requeue a job that timed out."""

    def __call__(self, work: RemoteJob) -> None:
        if outcome := work():
            print(outcome)


class Backend:
    def __init__(self, resources: Resources, results: Path) -> None:
        if not shutil.which("sbatch"):
            raise InputError("--backend slurm: there is no `sbatch` here; run this on the cluster's login node")
        cluster, self._logs = resources.cluster, results.resolve() / "slurm"
        self._executor = SlurmExecutor(self._logs, MOST_TIMEOUTS, python=f"{shlex.quote(sys.executable)} -P")
        self._executor.update_parameters(
            job_name="gan-bench",
            partition=cluster.partition,
            time=cluster.time_limit,
            cpus_per_task=cluster.cpus,
            # From 22.05 on, srun does not inherit it.
            srun_args=[f"--cpus-per-task={cluster.cpus}"],
            gres="gpu:1" if cluster.gpus else None,
            mem=cluster.memory_gb and f"{math.ceil(1024 * cluster.memory_gb)}M",
            array_parallelism=cluster.parallel,
            signal_delay_s=WARNING_SECONDS,
            stderr_to_stdout=True,
            additional_parameters={"requeue": True, **cluster.sbatch},
        )

    def submit(self, remote_jobs: Sequence[RemoteJob]) -> Iterator[str]:
        for start in range(0, len(remote_jobs), ARRAY_SIZE):
            try:
                jobs = self._executor.map_array(Resumable(), remote_jobs[start : start + ARRAY_SIZE])
            except FailedJobError as error:
                reason = " ".join(str(error).split())
                raise InputError(f"Slurm refused the jobs: {reason}. See the grid's `cluster` settings") from None
            yield from (job.job_id for job in jobs)

    def ended(self, handles: Sequence[str]) -> dict[str, str]:
        """From the queue, because without accounting submitit never learns of a job that was killed."""
        command = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
        queue = subprocess.run(command, capture_output=True, text=True, check=False)
        gone = set() if queue.returncode else set(handles) - set(queue.stdout.split())
        return {job: f"Slurm job {job} ended before its run did; see {self._logs / job}_0_log.out" for job in gone}

    def cancel(self, handles: Sequence[str]) -> None:
        if arrays := {job.partition("_")[0] for job in handles}:
            subprocess.run(["scancel", "--quiet", *arrays], check=False)

    def close(self) -> None:
        pass
