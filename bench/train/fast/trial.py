"""Faster steps take the place of a trainer's own only once they have been shown to do the same."""

from collections.abc import Callable

import torch
from torch import Tensor

from bench.errors import first_line
from bench.ops.precision import training_precision
from bench.train.trainer import State, Trainer, Update

Step = Callable[[], Update]
Maker = Callable[[Trainer], list[Step]]
SETTLING_CYCLES, CYCLES = 8, 2
"""Adam's first steps are the gradient's sign, and turn a rounding error into a whole step. The trial starts later."""
SLACK = 4
"""How many times as far from the trainer's steps others may be as two repeats are: cuDNN sums in no fixed order."""
LEAST, MOST = 0.01, 0.5
"""Limits of that bound, as shares of the steps' effect. Steps that do nothing are off by 1."""


class CaptureBroke(Exception):
    """A capture failed after it had begun. That can leave its stream capturing, so the process is of no more use."""


def _effects(trainer: Trainer, start: State) -> dict[str, Tensor]:
    """What a few cycles from `start` report, and how they change each network, optimiser and the variant."""
    trainer.restore(start)
    ticks = trainer.try_cycles(CYCLES)
    effects = {"losses and scores": [update.values for tick in ticks for update in tick]}
    for name, tensor in trainer.state().items():
        if tensor.is_floating_point():
            effects.setdefault(".".join(name.split(".")[:2]), []).append((tensor - start[name]).flatten())
    return {name: torch.cat([part.cpu() for part in parts]) for name, parts in effects.items()}


def _first_difference(
    actual: dict[str, Tensor], first: dict[str, Tensor], second: dict[str, Tensor], least: float
) -> str | None:
    for name, expected in first.items():
        size = expected.norm()
        bound = (SLACK * (second[name] - expected).norm()).clamp(least * size, MOST * size) if least else 0
        if not (actual[name] - expected).norm() <= bound:
            return name
    return None


def try_steps(trainer: Trainer, action: str, *makers: tuple[Maker, float]) -> str | None:
    """Try each maker's steps, and keep the last; or say why not. The trainer's state is the same afterwards.

    Each maker comes with its lowest bound, where 0 asks for steps that are equal to the bit.
    """
    start, before, values = trainer.state(), trainer.steps, trainer.python_values()
    trainer.try_cycles(SETTLING_CYCLES)
    settled = trainer.state()
    repeats, reason = (_effects(trainer, settled), _effects(trainer, settled)), None
    if name := trainer.changing_value or values.changed():
        reason = f"`{name}` changes in Python, where a recorded step would not see it; keep it in a buffer"
    try:
        for make, least in makers:
            if reason is None:
                with training_precision(trainer.spec.training.precision):
                    trainer.steps = make(trainer)
                if name := _first_difference(_effects(trainer, settled), *repeats, least):
                    reason = f"after {action}, the steps differ from eager ones in {name}"
    except CaptureBroke:
        raise
    except Exception as error:
        reason = f"{action} failed: {first_line(error)}"
    trainer.steps = before if reason else trainer.steps
    trainer.recorded = trainer.recorded or not reason
    trainer.restore(start)
    return reason
