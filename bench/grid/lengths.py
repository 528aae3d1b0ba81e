"""Where a run is evaluated, in discriminator updates."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from bench.errors import InputError
from bench.grid.arms import Arm
from bench.grid.file import DataEntry, Grid
from bench.plugins.sources import naming_errors
from bench.store.plan import Length
from bench.train.ticks import Ticks

MAX_EVALUATIONS = 1000


@dataclass(frozen=True)
class Stops:
    batches_per_epoch: int
    lengths: tuple[Length, ...]
    every: tuple[int, ...] = ()
    every_seconds: tuple[float, ...] = ()


def ticks_of(grid: Grid, arm: Arm, data: DataEntry, samples: int, batch_size: int) -> Ticks:
    if samples < batch_size:
        raise grid.nodes.get("batch_sizes", data.node).error(
            f"{data.label} has {samples:,} training samples, too few for one batch of {batch_size}; "
            f"set batch_sizes to {samples:,} or less"
        )
    with arm.entry.node.locating_errors(arm.entry.label), naming_errors(Path(arm.entry.variant)):
        if objection := arm.objection(batch_size):
            raise InputError(objection)
        return Ticks(arm.phases, arm.variant.head_start() * (samples // batch_size))


def _periodic(grid: Grid, stop_at: Callable[[float, str], float], last: float) -> tuple[Any, ...]:
    if not grid.timetable.every:
        return ()
    step, unit = grid.timetable.every
    stops = (stop_at(index * step, unit) for index in range(1, MAX_EVALUATIONS + 2))
    if len(found := [*takewhile(lambda stop: stop <= last, stops)]) > MAX_EVALUATIONS:
        raise grid.nodes["evaluate"].error(f"every: more than {MAX_EVALUATIONS:,} evaluations a run, the limit")
    return tuple(dict.fromkeys(found))


def _by_seconds(grid: Grid, arm: Arm, batches: int) -> Stops:
    if arm.training.decay in ("linear", "cosine"):
        raise grid.nodes["seconds"].error(
            f"{arm.entry.label} has `decay: {arm.training.decay}`, and could run on after its rate has reached 0; "
            "give the length in steps or images, or use `decay: halving`"
        )
    lengths = tuple(Length(seconds=seconds) for seconds in grid.timetable.lengths)
    return Stops(batches, lengths, (), _periodic(grid, lambda time, _: round(time, 6), grid.timetable.lengths[-1]))


def stops_of(grid: Grid, arm: Arm, ticks: Ticks, samples: int, batch_size: int) -> Stops:
    batches, unit = samples // batch_size, grid.timetable.unit
    if unit == "seconds":
        return _by_seconds(grid, arm, batches)

    def d_steps(length: float, unit: str) -> int:
        if unit == "steps":
            return ticks.d_steps(int(length))
        return math.ceil(length * batches if unit == "epochs" else length / batch_size)

    stops = {length: d_steps(length, unit) for length in grid.timetable.lengths}
    if not ticks.g_steps(last := max(stops.values())):
        raise grid.nodes[unit].error(
            f"{arm.entry.label} would never update its generator: {last} batches of {batch_size} are fewer than its "
            f"{ticks.d_steps(1)} critic steps before the first; train longer"
        )
    if idle := arm.idle_addon(last, batches):
        raise grid.nodes[unit].error(f"{arm.entry.label}: {idle}")
    if arm.training.decay in ("linear", "cosine") and ticks.g_steps(last) > (end := arm.training.decay_steps or 0):
        raise grid.nodes[unit].error(
            f"{arm.entry.label} would make {ticks.g_steps(last):,} generator updates at batch {batch_size}, and its "
            f"rate is 0 after {end:,}; raise `decay_steps`"
        )
    lengths = [
        Length.model_validate({unit: length} | {"epochs": stop / batches, "d_steps": stop})
        for length, stop in stops.items()
    ]
    return Stops(batches, tuple(lengths), _periodic(grid, d_steps, last))


def shared_stops(unit: str, rivals: Sequence[tuple[Ticks, int]]) -> list[int]:
    """For runs that end at these updates, where each has what the grid's unit leaves unequal.

    That is the most real batches that all see in a grid by steps, and otherwise the most generator updates.
    """
    if unit == "steps":
        return [min(end for _, end in rivals)] * len(rivals)
    shared = min(ticks.g_steps(end) for ticks, end in rivals)
    return [end if ticks.g_steps(end) == shared else ticks.d_steps(shared) for ticks, end in rivals]
