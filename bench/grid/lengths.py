"""Where a run is evaluated, in discriminator updates."""

from dataclasses import dataclass
from pathlib import Path

from bench.errors import InputError
from bench.grid.arms import Arm
from bench.grid.file import DataEntry, Grid, Unit
from bench.plugins.sources import naming_errors
from bench.store.plan import Length
from bench.train.ticks import Ticks

MAX_EVALUATIONS = 1000


@dataclass(frozen=True)
class Stops:
    batches_per_epoch: int
    lengths: tuple[Length, ...]
    every: tuple[int, ...]


def _ticks(arm: Arm, batch_size: int, batches: int) -> Ticks:
    with arm.entry.node.locating_errors(arm.entry.label), naming_errors(Path(arm.entry.variant)):
        if objection := arm.variant.objection(arm.training, batch_size):
            raise InputError(objection)
        return Ticks(arm.phases, arm.variant.head_start() * batches)


def stops_of(grid: Grid, arm: Arm, data: DataEntry, samples: int, batch_size: int) -> Stops:
    if not (batches := samples // batch_size):
        raise grid.nodes.get("batch_sizes", data.node).error(
            f"{data.label} has {samples:,} training samples, too few for one batch of {batch_size}; "
            f"set batch_sizes to {samples:,} or less"
        )
    ticks = _ticks(arm, batch_size, batches)

    def d_steps(length: int, unit: Unit) -> int:
        return length * batches if unit == "epochs" else ticks.d_steps(length)

    stops = {length: d_steps(length, grid.unit) for length in grid.lengths}
    last, every = max(stops.values()), list[int]()
    if not ticks.g_steps(last):
        raise grid.nodes[grid.unit].error(
            f"{arm.entry.label} would never update its generator: {last} batches of {batch_size} are fewer than its "
            f"{ticks.d_steps(1)} critic steps before the first; train longer"
        )
    if arm.training.decay in ("linear", "cosine") and ticks.g_steps(last) > (end := arm.training.decay_steps or 0):
        raise grid.nodes[grid.unit].error(
            f"{arm.entry.label} would make {ticks.g_steps(last):,} generator updates at batch {batch_size}, and its "
            f"rate is 0 after {end:,}; raise `decay_steps`"
        )
    while grid.every and (stop := d_steps((len(every) + 1) * grid.every[0], grid.every[1])) <= last:
        every.append(stop)
        if len(every) > MAX_EVALUATIONS:
            raise grid.nodes["evaluate"].error(f"every: more than {MAX_EVALUATIONS:,} evaluations a run, the limit")
    lengths = [
        Length(epochs=stop / batches, steps=length if grid.unit == "steps" else None, d_steps=stop)
        for length, stop in stops.items()
    ]
    return Stops(batches, tuple(lengths), tuple(every))
