"""Replaying each phase as a CUDA graph."""

import warnings
from dataclasses import replace

import torch

from bench.errors import first_line
from bench.train.fast.trial import LEAST, CaptureBroke, Maker, Step, try_steps
from bench.train.trainer import Trainer, Update

__all__ = ["CaptureBroke", "can_capture", "try_capture"]


def can_capture(device: torch.device) -> bool:
    return device.type == "cuda"


def _as_graph(step: Step) -> Step:
    graph = torch.cuda.CUDAGraph()
    try:
        with torch.cuda.graph(graph):
            update = step()
    except Exception as error:
        raise CaptureBroke(f"capture failed: {first_line(error)}") from error

    def replay() -> Update:
        graph.replay()
        return replace(update, values=update.values.clone())

    return replay


def _graphs(trainer: Trainer) -> list[Step]:
    """Warm up on a side stream, as capture requires. A read to the host raises here, before it can spoil a capture."""
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream), warnings.catch_warnings(action="ignore"):
        torch.cuda.set_sync_debug_mode("error")
        try:
            for step in trainer.steps * 3:
                step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
            torch.cuda.synchronize()
    return [_as_graph(step) for step in trainer.steps]


def try_capture(trainer: Trainer, capture: Maker = _graphs) -> str | None:
    """Replace the trainer's steps by captured ones, or say why not."""
    return try_steps(trainer, "capture", (capture, LEAST))
