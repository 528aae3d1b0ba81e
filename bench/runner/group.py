"""The processes of a run with several replicas. The first does the job, and the others train whenever it does."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from bench.data.dataset import Subset
from bench.ops.precision import full_float32
from bench.runner.hardware import set_up
from bench.runner.job import Job
from bench.settings import Frozen
from bench.train.settings import RunSpec
from bench.train.trainer import State, Trainer, Update

PEER_LOST = "another replica of this run has ended"
PATIENCE = timedelta(days=365)
"""For an order. The others wait while the first scores, and learn of its end from the closed connection."""
_orders: Any = None


class Seat(Frozen):
    rank: int
    meeting: Path
    """A file that does not exist yet, in a folder that all replicas see. Meeting there opens no port."""
    one_machine: bool = True


def lost_its_peer(error: BaseException) -> bool:
    return bool(re.search("Connection (closed|reset) by peer|Broken pipe|remote process exited", str(error)))


def _order(*words: Any) -> tuple[Any, ...]:
    """Sent by the first replica, and received by the others."""
    message = [words]
    distributed.broadcast_object_list(message, src=0, group=_orders)
    return message[0]


@contextmanager
def joined(seat: Seat, job: Job, device: torch.device) -> Iterator[None]:
    global _orders
    if seat.one_machine:
        os.environ.update(dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), socket.if_indextoname(1)))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    store = distributed.FileStore(str(seat.meeting), count := job.settings.spec.training.replicas)
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, store=store, rank=seat.rank, world_size=count)
    _orders = distributed.new_group(backend="gloo", timeout=PATIENCE)
    # After an error the process ends, which is what frees the others: they may be waiting for a gradient.
    yield
    if seat.rank == 0:
        _order("end")
    with suppress(RuntimeError):
        distributed.destroy_process_group()
    _orders = None


class Leader(Trainer):
    """The first replica's trainer. The others repeat each of its calls that changes the state."""

    def __init__(self, spec: RunSpec, data: Subset, device: torch.device) -> None:
        self._leads = False
        _order("build", spec)
        super().__init__(spec, data, device)
        self._leads = True

    def train(self, until: int, *others: Any) -> list[list[Update]]:
        if self._leads:
            _order("train", until)
        return super().train(until, *others)

    def restore(self, state: State) -> None:
        if self._leads:
            _order("restore", {name: tensor.cpu() for name, tensor in state.items()})
        super().restore(state)


def new_trainer(spec: RunSpec, data: Subset, device: torch.device) -> Trainer:
    return (Leader if spec.training.replicas > 1 else Trainer)(spec, data, device)


def follow(job: Job, device: torch.device) -> None:
    set_up(job.threads)
    with full_float32():
        while (order := _order())[0] != "end":
            if order[0] == "build":
                trainer = Trainer(order[1], job.settings.dataset.subset("train"), device)
            else:
                getattr(trainer, order[0])(order[1])
