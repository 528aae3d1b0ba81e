"""How a run's steps are executed: eagerly, compiled, or replayed as CUDA graphs."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.train.addons import trained_weights
from bench.train.fast.capture import can_capture, try_capture
from bench.train.fast.compiling import compiled
from bench.train.fast.trace import Function, Trace, traced
from bench.train.fast.trial import LEAST, Step, try_steps
from bench.train.trainer import Trainer

ROUNDING = {"float32": 0.05, "tf32": 0.1, "bf16": 0.4}
"""How far compiled steps may be from eager ones, as a share of their effect. They sum in another order, and Adam turns
the rounding of a gradient near 0 into a whole step."""


@dataclass(frozen=True)
class Execution:
    name: str = "eager"
    note: str | None = None
    """Why it is not the one that was wanted."""


def try_compiling(trainer: Trainer, cache: Path) -> str | None:
    """On a CPU, the traces themselves must give the eager steps to the bit, which no frozen value survives."""
    stepper, traces = trainer.stepper, list[Trace]()
    phases = [(phase, trained_weights(trainer.nets, phase.updates)) for phase in trainer.phases]

    def steps(functions: list[Function]) -> list[Step]:
        measures = (partial(trace.measure, function) for trace, function in zip(traces, functions, strict=True))
        return [partial(stepper.step, *phase, measure) for phase, measure in zip(phases, measures, strict=True)]

    def replayed(trainer: Trainer) -> list[Step]:
        traces.extend(traced(stepper, *phase) for phase in phases)
        return steps([trace.graph.forward for trace in traces])

    return try_steps(
        trainer,
        "compiling",
        (replayed, LEAST if can_capture(trainer.device) else 0),
        (lambda trainer: steps(compiled(traces, cache)), ROUNDING[trainer.spec.training.precision]),
    )


def speed_up(trainer: Trainer, cache: Path, repays: bool) -> Execution:
    """For the trainer's present stage. `repays` tells `auto` whether the grid is long enough for a CPU's compiler."""
    training, gpu = trainer.spec.training, can_capture(trainer.device)
    if training.execution == "eager":
        return Execution()
    if training.replicas > 1:
        return Execution(note="replicas are not compiled" if training.execution == "compiled" else None)
    notes = {}
    if training.execution == "compiled" or (repays and not gpu):
        notes["compiled"] = try_compiling(trainer, cache)
    if gpu:
        notes["graph"] = try_capture(trainer)
    name = " ".join(name for name, note in notes.items() if not note)
    return Execution(name or "eager", next(filter(None, notes.values()), None))
