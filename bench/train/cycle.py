"""The order of updates, as a function of the number of discriminator updates done."""

from collections.abc import Sequence

from bench.errors import InputError
from bench.plugins.variant import Phase


class Cycle:
    """Splits a variant's phases into turns: one discriminator update, and what follows before the next.

    The cycle runs on across epochs, so the generator trains even when an epoch has fewer batches than
    there are critic steps. It begins after `lead` updates by the first phase alone.
    """

    def __init__(self, phases: Sequence[Phase], lead: int = 0) -> None:
        if lead and "g" in phases[0].updates:
            raise InputError("with a head start, the first phase must not update 'g'")
        if "d" not in phases[0].updates or not any("g" in phase.updates for phase in phases):
            raise InputError("the first phase must update 'd', and some phase must update 'g'")
        self.lead = lead
        self.turns: list[list[int]] = []
        self._g_steps = [0]
        for index, phase in enumerate(phases):
            for _ in range(phase.repeats):
                if "d" in phase.updates:
                    self.turns.append([])
                    self._g_steps.append(self._g_steps[-1])
                self.turns[-1].append(index)
                self._g_steps[-1] += "g" in phase.updates

    def turn(self, d_steps: int) -> list[int]:
        """Indices of the phases to run next."""
        return [0] if d_steps < self.lead else self.turns[(d_steps - self.lead) % len(self.turns)]

    def g_steps(self, d_steps: int) -> int:
        cycles, turns = divmod(max(d_steps - self.lead, 0), len(self.turns))
        return cycles * self._g_steps[-1] + self._g_steps[turns]

    def d_steps(self, g_steps: int) -> int:
        """The fewest discriminator updates after which the generator has had `g_steps`."""
        cycles, rest = divmod(g_steps, self._g_steps[-1])
        whole = self.lead + cycles * len(self.turns)
        if not rest and cycles:
            whole, rest = whole - len(self.turns), self._g_steps[-1]
        return whole + next(turns for turns, done in enumerate(self._g_steps) if done >= rest)
