"""What a given training time buys, and how long a given score takes."""

import math
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bench.report.analysis.readings import Reading, read_at
from bench.report.analysis.score_curves import Arm, ScoreCurve, TimedCurves
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.work import Work

APART = 1.25
"""Default times that are closer than this factor would show the same twice."""


def _round_up(value: float) -> float:
    """To three significant digits."""
    if not value:
        return 0.0
    unit = 10.0 ** (math.floor(math.log10(abs(value))) - 2)
    return float(f"{math.ceil(value / unit) * unit:.3g}")


def duration(seed_curves: Sequence[ScoreCurve]) -> float:
    """Until the last evaluation."""
    return max((float(curve.spent[Work.TIME][-1]) for curve in seed_curves if len(curve.values)), default=math.nan)


def _default_seconds(timed: TimedCurves) -> list[float]:
    """The time that the quickest arm takes, half of that, and the longest that half of the arms, and two, reach."""
    ends = sorted(end for end in map(duration, timed.arms.values()) if not math.isnan(end))
    times = [ends[0] / 2, ends[0]]
    for seconds in (statistics.median_low(ends), ends[-2:][0]):
        times += [seconds] if seconds > APART * times[-1] else []
    return times


def _default_target(timed: TimedCurves) -> float | None:
    """What most seeds of the better half of the arms reach."""
    sign = timed.comparable.sign
    bests = [
        statistics.median_high((sign * curve.values).min(initial=math.inf) for curve in seed_curves)
        for seed_curves in timed.arms.values()
    ]
    target = statistics.median_low(bests)
    return sign * _round_up(target) if math.isfinite(target) else None


@dataclass(frozen=True)
class Reaching:
    """The seconds to a target. A seed that never gets there counts as diverged."""

    by: Seeds
    """Each seed's first evaluation that meets it."""
    after: Seeds
    """The evaluation before that, or 0."""

    @classmethod
    def of(cls, seed_curves: Sequence[ScoreCurve], target: float, sign: int) -> "Reaching":
        by, after = [], []
        for curve in seed_curves:
            if len(met := np.flatnonzero(sign * curve.values <= sign * target)):
                seconds = [0.0, *curve.spent[Work.TIME].tolist()]
                after.append(seconds[met[0]])
                by.append(seconds[met[0] + 1])
        return cls(*(Seeds(tuple(times), len(seed_curves) - len(times)) for times in (by, after)))


@dataclass(frozen=True)
class Budgets:
    timed: TimedCurves
    at: dict[float, dict[Arm, Reading]]
    """The scores at each number of seconds, of the arms that have one there."""
    target: float | None
    reaching: dict[Arm, Reaching]
    """Empty without a target. One evaluation to a run shows no time to a target, so there is then none by default."""
    asked: bool
    """Whether the user chose the times."""

    @classmethod
    def of(cls, timed: TimedCurves, seconds: Sequence[float] = (), target: float | None = None) -> "Budgets":
        at = {}
        for limit in sorted(seconds) or _default_seconds(timed):
            found = {arm: read_at(seed_curves, Work.TIME, limit) for arm, seed_curves in timed.arms.items()}
            readings = {arm: reading for arm, reading in found.items() if reading}
            if seconds or sum(bool(each.seeds.values) for each in readings.values()) >= min(2, len(timed.arms)):
                at[limit] = readings
        if target is None and any(len(curve.values) > 1 for curves in timed.arms.values() for curve in curves):
            target = _default_target(timed)
        if target is None:
            return cls(timed, at, None, {}, bool(seconds))
        sign = timed.comparable.sign
        reaching = {arm: Reaching.of(curves, target, sign) for arm, curves in timed.arms.items()}
        return cls(timed, at, target, reaching, bool(seconds))

    def first(self, arms: Collection[Arm]) -> Arm | None:
        """The one whose seeds had all met the target at a time when no seed of another can have.

        Less would not do: with scores near the target, noise decides which seeds touch it.
        """
        reaching = {arm: each for arm, each in self.reaching.items() if arm in arms}
        for arm, own in reaching.items():
            others = (time for other, each in reaching.items() if other != arm for time in each.after.values)
            if not own.by.diverged and max(own.by.values) <= min(others, default=math.inf):
                return arm
        return None
