"""The order of updates. A tick is one real batch: an update of the discriminator, and what follows before the next."""

from bisect import bisect_left
from collections.abc import Sequence

from bench.errors import InputError
from bench.plugins.variant import Phase


def stage_starts(stages: Sequence[int], batch_size: int) -> list[int]:
    """The first tick of each stage."""
    if not stages or stages[0] or list(stages) != sorted(stages):
        raise InputError(f"`stages` gives {list(stages)}; give rising counts of images, from 0")
    return [int(-(-images // batch_size)) for images in stages]


def is_adversarial(phases: Sequence[Phase]) -> bool:
    return any("d" in phase.updates for phase in phases)


class Ticks:
    """A variant's phases as a cycle of ticks, which repeats after a head start of the first phase alone.

    The cycle runs on across epochs, so the generator trains even when an epoch has fewer batches than there are
    critic steps. Ticks are counted as `d_steps`. Without a discriminator, each main phase is a tick.
    """

    def __init__(self, phases: Sequence[Phase], head_start: int = 0) -> None:
        adversarial = is_adversarial(phases)
        begins = [phase.counts_for("d") if adversarial else phase.kind == "main" for phase in phases]
        if head_start and "g" in phases[0].updates:
            raise InputError("with a head start, the first phase must not update 'g'")
        if not any(phase.counts_for("g") and phase.repeats for phase in phases) or not begins[0]:
            raise InputError("the first phase must update 'd', if there is one, and some main phase must update 'g'")
        self.head_start, self._intervals = head_start, [phase.interval for phase in phases]
        self.cycle: list[list[int]] = []
        """For each tick, the indices of its phases, lazy ones too."""
        self._g_updates: list[tuple[int, int]] = []
        """Each one's tick in the cycle, and its interval."""
        for index, (phase, begin) in enumerate(zip(phases, begins, strict=True)):
            if phase.kind not in ("main", "penalty") or phase.interval < 1 or (begin and phase.interval > 1):
                raise InputError(
                    f"the phase `{phase.title}` needs the kind main or penalty and an interval of 1 or more; "
                    "a main phase that takes a real batch runs in every cycle"
                )
            for _ in range(phase.repeats):
                if begin:
                    self.cycle.append([])
                self.cycle[-1].append(index)
                self._g_updates += [(len(self.cycle) - 1, phase.interval)] * phase.counts_for("g")

    @property
    def per_g_step(self) -> float:
        return len(self.cycle) / sum(1 / interval for _, interval in self._g_updates)

    def phases_at(self, d_steps: int) -> list[int]:
        if d_steps < self.head_start:
            return [0]
        cycles, tick = divmod(d_steps - self.head_start, len(self.cycle))
        return [phase for phase in self.cycle[tick] if not cycles % self._intervals[phase]]

    def g_steps(self, d_steps: int) -> int:
        done = max(d_steps - self.head_start, 0)
        return sum(-((tick - done) // (len(self.cycle) * interval)) for tick, interval in self._g_updates)

    def d_steps(self, g_steps: int) -> int:
        """The fewest ticks after which the generator has had `g_steps` updates."""
        enough = self.head_start + g_steps * len(self.cycle) * max(self._intervals)
        return bisect_left(range(enough + 1), g_steps, self.head_start, key=self.g_steps)
