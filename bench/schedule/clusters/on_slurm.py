"""The Slurm back end: job arrays through submitit, requeued on pre-emption and at the time limit."""

import math
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from submitit import JobEnvironment, SlurmExecutor
from submitit.core.utils import FailedJobError
from submitit.helpers import Checkpointable

from bench.errors import InputError
from bench.runner.group import Seat
from bench.schedule.clusters.remote import RemoteJob
from bench.schedule.slots import Resources

ARRAY_SIZE = 1000
"""Below Slurm's default MaxArraySize."""
MOST_TIMEOUTS = 200
WARNING_SECONDS = 30
"""Slurm warns a job this long before its limit, or up to a minute earlier; the job then requeues itself."""


class Resumable(Checkpointable):
    """Without a `checkpoint` method, which this inherits, submitit does not requeue a job that timed out."""

    def __call__(self, work: RemoteJob) -> None:
        if outcome := work() if work.replicas == 1 else self._as_replica(work):
            print(outcome)
        if outcome and work.replicas > 1:
            sys.exit("Slurm now ends the other replicas")

    def _as_replica(self, work: RemoteJob) -> str | None:
        task = JobEnvironment()
        meeting = task.paths.folder / f"{task.job_id}_{os.environ.get('SLURM_RESTART_COUNT', 0)}.meeting"
        return work(Seat(rank=task.global_rank, meeting=meeting, one_machine=task.num_nodes == 1), task.local_rank)


class Backend:
    def __init__(self, resources: Resources, results: Path) -> None:
        if not shutil.which("sbatch"):
            raise InputError("--backend slurm: there is no `sbatch` here; run this on the cluster's login node")
        self._cluster, self._logs = resources.cluster, results.resolve() / "slurm"

    def _needs(self, replicas: int) -> dict[str, Any]:
        cluster, cpus = self._cluster, self._cluster.cpus or 1
        megabytes, options = 1024 * (cluster.memory_gb or 0), {"requeue": True, **cluster.sbatch}
        # From 22.05 on, srun does not inherit it.
        srun = [f"--cpus-per-task={cpus}"]
        if replicas == 1:
            needs = {
                "gres": "gpu:1" if cluster.gpus else None,
                "mem": f"{math.ceil(megabytes)}M" if megabytes else None,
            }
        else:
            options = {"nodes": f"1-{replicas}", "ntasks": replicas} | options
            # NCCL connects the GPUs of a node directly only if each task sees them all.
            srun += ["--kill-on-bad-exit=1", *["--gpu-bind=none"] * cluster.gpus]
            share = f"{math.ceil(megabytes / cpus)}M" if megabytes else None
            needs = {"gpus_per_task": "1" if cluster.gpus else None, "mem_per_cpu": share}
        return needs | {"cpus_per_task": cpus, "srun_args": srun, "additional_parameters": options}

    def _executor(self, replicas: int) -> SlurmExecutor:
        executor = SlurmExecutor(self._logs, MOST_TIMEOUTS, python=f"{shlex.quote(sys.executable)} -P")
        executor.update_parameters(
            job_name="gan-bench",
            partition=self._cluster.partition,
            time=self._cluster.time_limit,
            array_parallelism=self._cluster.parallel,
            signal_delay_s=WARNING_SECONDS,
            stderr_to_stdout=True,
            **self._needs(replicas),
        )
        return executor

    def submit(self, remote_jobs: Sequence[RemoteJob]) -> Iterator[str]:
        for replicas, group in groupby(remote_jobs, lambda job: job.replicas):
            while array := list(islice(group, ARRAY_SIZE)):
                try:
                    jobs = self._executor(replicas).map_array(Resumable(), array)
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
