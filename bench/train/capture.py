"""Replaying each phase as a CUDA graph, once the replay has been shown to do what eager steps do."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from bench.errors import first_line
from bench.ops.precision import training_precision
from bench.train.trainer import State, Trainer, Update

Step = Callable[[], Update]
SETTLING_CYCLES, CYCLES = 8, 2
"""Adam's first steps are the gradient's sign, and turn a rounding error into a whole step. The trial starts later."""
SLACK = 4
"""How many times as far from eager steps a replay may be as two eager repeats are: cuDNN sums in no fixed order."""
LEAST, MOST = 0.01, 0.5
"""Limits of that bound, as shares of the steps' effect. A replay that does nothing is off by 1."""


class CaptureBroke(Exception):
    """A capture failed after it had begun. That can leave its stream capturing, so the process is of no more use."""


def can_capture(device: torch.device) -> bool:
    return device.type == "cuda"


def wants_capture(trainer: Trainer) -> bool:
    """Replicas exchange their gradients inside each step, which is not captured."""
    training = trainer.spec.training
    return can_capture(trainer.device) and training.execution == "auto" and training.replicas == 1


def _failure(error: Exception) -> str:
    return f"capture failed: {first_line(error)}"


def _as_graph(step: Step) -> Step:
    graph = torch.cuda.CUDAGraph()
    try:
        with torch.cuda.graph(graph):
            update = step()
    except Exception as error:
        raise CaptureBroke(_failure(error)) from error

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


def _effects(trainer: Trainer, start: State) -> dict[str, Tensor]:
    """What a few cycles from `start` report, and how they change each network, optimiser and the variant."""
    trainer.restore(start)
    ticks = trainer.try_cycles(CYCLES)
    effects = {"losses and scores": [update.values for tick in ticks for update in tick]}
    for name, tensor in trainer.state().items():
        if tensor.is_floating_point():
            effects.setdefault(".".join(name.split(".")[:2]), []).append((tensor - start[name]).flatten())
    return {name: torch.cat([part.cpu() for part in parts]) for name, parts in effects.items()}


def _first_difference(actual: dict[str, Tensor], first: dict[str, Tensor], second: dict[str, Tensor]) -> str | None:
    for name, expected in first.items():
        size = expected.norm()
        bound = (SLACK * (second[name] - expected).norm()).clamp(LEAST * size, MOST * size)
        if not (actual[name] - expected).norm() <= bound:
            return name
    return None


def try_capture(trainer: Trainer, capture: Callable[[Trainer], list[Step]] = _graphs) -> str | None:
    """Replace the trainer's steps by captured ones, or say why not. Its state is the same afterwards."""
    start, eager, reason = trainer.state(), trainer.steps, None
    trainer.try_cycles(SETTLING_CYCLES)
    settled = trainer.state()
    repeats = _effects(trainer, settled), _effects(trainer, settled)
    try:
        with training_precision(trainer.spec.training.precision):
            trainer.steps = capture(trainer)
        if name := _first_difference(_effects(trainer, settled), *repeats):
            reason = f"the captured steps differ from eager ones in {name}"
    except CaptureBroke:
        raise
    except Exception as error:
        reason = _failure(error)
    if reason:
        trainer.steps = eager
    trainer.restore(start)
    return reason
