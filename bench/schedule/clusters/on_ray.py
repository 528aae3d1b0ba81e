"""The Ray back end: a task per run, on a cluster that is already up."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import ray
from ray.exceptions import RayError

from bench.errors import InputError
from bench.schedule.clusters.remote import RemoteJob
from bench.schedule.slots import Resources

RETRIES = 10
"""After the loss of a node or of the process. An exception in the run is a failure, and is not tried again."""

log = logging.getLogger(__name__)


def _call(work: RemoteJob) -> str | None:
    return work()


class Backend:
    def __init__(self, resources: Resources, results: Path) -> None:
        cluster, self._own_connection = resources.cluster, not ray.is_initialized()
        try:
            if self._own_connection:
                ray.init(cluster.address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError):
            raise InputError(
                f"no Ray cluster at '{cluster.address}'; start one, or set `address` in the grid's `cluster`"
            ) from None
        memory = int((cluster.memory_gb or 0) * 2**30)
        needs = {"CPU": cluster.cpus or 1, "GPU": cluster.gpus / resources.runs_per_device, "memory": memory}
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if not any(all(node.get(name, 0) >= need for name, need in needs.items()) for node in nodes):
            asked = ", ".join(f"{name}: {need:g}" for name, need in needs.items() if need)
            log.warning("Waiting for a node with %s. For a cluster without GPUs, give --devices cpu", asked)
        self._task = ray.remote(num_cpus=needs["CPU"], num_gpus=needs["GPU"], memory=memory, max_retries=RETRIES)(_call)

    def submit(self, remote_jobs: Sequence[RemoteJob]) -> Iterator[ray.ObjectRef]:
        return (self._task.remote(work) for work in remote_jobs)

    def ended(self, handles: Sequence[ray.ObjectRef]) -> dict[ray.ObjectRef, str]:
        words = {}
        for handle in ray.wait(list(handles), num_returns=len(handles), timeout=0)[0] if handles else []:
            try:
                words[handle] = ray.get(handle) or "the run has ended, but its files cannot be seen from here"
            except RayError as error:
                words[handle] = f"Ray: {type(error).__name__}: {str(error).strip().splitlines()[-1]}"
        return words

    def cancel(self, handles: Sequence[ray.ObjectRef]) -> None:
        for handle in handles:
            ray.cancel(handle, force=True)

    def close(self) -> None:
        if self._own_connection:
            ray.shutdown()
