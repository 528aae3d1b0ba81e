"""The order of updates. A tick is one real batch: an update of the discriminator, and what follows before the next."""

from collections.abc import Sequence

from bench.errors import InputError
from bench.plugins.variant import Phase


class Ticks:
    """A variant's phases as a cycle of ticks, which repeats after a head start of the first phase alone.

    The cycle runs on across epochs, so the generator trains even when an epoch has fewer batches than there are
    critic steps. Ticks are counted as `d_steps`.
    """

    def __init__(self, phases: Sequence[Phase], head_start: int = 0) -> None:
        if head_start and "g" in phases[0].updates:
            raise InputError("with a head start, the first phase must not update 'g'")
        if "d" not in phases[0].updates or not any("g" in phase.updates for phase in phases):
            raise InputError("the first phase must update 'd', and some phase must update 'g'")
        self.head_start = head_start
        self.cycle: list[list[int]] = []
        """For each tick, the indices of its phases."""
        self._g_steps = [0]
        for index, phase in enumerate(phases):
            for _ in range(phase.repeats):
                if "d" in phase.updates:
                    self.cycle.append([])
                    self._g_steps.append(self._g_steps[-1])
                self.cycle[-1].append(index)
                self._g_steps[-1] += "g" in phase.updates

    def phases_at(self, d_steps: int) -> list[int]:
        return [0] if d_steps < self.head_start else self.cycle[(d_steps - self.head_start) % len(self.cycle)]

    def g_steps(self, d_steps: int) -> int:
        cycles, ticks = divmod(max(d_steps - self.head_start, 0), len(self.cycle))
        return cycles * self._g_steps[-1] + self._g_steps[ticks]

    def d_steps(self, g_steps: int) -> int:
        """The fewest ticks after which the generator has had `g_steps` updates."""
        cycles, rest = divmod(g_steps, self._g_steps[-1])
        whole = self.head_start + cycles * len(self.cycle)
        if not rest and cycles:
            whole, rest = whole - len(self.cycle), self._g_steps[-1]
        return whole + next(ticks for ticks, done in enumerate(self._g_steps) if done >= rest)
