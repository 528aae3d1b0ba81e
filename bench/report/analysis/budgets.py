"""What a given training time buys, and how long a given score takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.report.analysis.score_curves import Arm, ScoreCurve, TimedCurves, score_within, seconds_to
from bench.report.analysis.seeds import Seeds


def _round_up(value: float, digits: int) -> float:
    if not value:
        return 0.0
    unit = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
    return float(f"{math.ceil(value / unit) * unit:.{digits}g}")


def duration(seed_curves: Sequence[ScoreCurve]) -> float:
    """Until the slowest seed's last evaluation."""
    return max((float(curve.seconds[-1]) for curve in seed_curves if len(curve.seconds)), default=math.nan)


def _default_seconds(timed: TimedCurves) -> list[float]:
    """The time that the quickest arm takes, half of that, the time that the slowest takes, and one between."""
    durations = [duration(seed_curves) for seed_curves in timed.arms.values()]
    least, most = float(np.nanmin(durations)), float(np.nanmax(durations))
    return sorted({_round_up(seconds, 2) for seconds in (least / 2, least, math.sqrt(least * most), most)})


def _default_target(timed: TimedCurves) -> float:
    """What the better half of the arms reach."""
    sign = timed.comparable.sign
    bests = [
        [(sign * curve.values).min() for curve in seed_curves if len(curve.values)]
        for seed_curves in timed.arms.values()
    ]
    return sign * _round_up(float(np.median([np.median(best) for best in bests if best])), 3)


@dataclass(frozen=True)
class Budgets:
    timed: TimedCurves
    within: dict[float, dict[Arm, Seeds]]
    """The scores at each number of seconds."""
    target: float
    reaching: dict[Arm, Seeds]
    """The seconds to the target."""

    @classmethod
    def of(cls, timed: TimedCurves, seconds: Sequence[float] = (), target: float | None = None) -> "Budgets":
        within = {
            limit: {arm: score_within(seed_curves, limit) for arm, seed_curves in timed.arms.items()}
            for limit in sorted(seconds) or _default_seconds(timed)
        }
        within = {limit: arms for limit, arms in within.items() if seconds or any(s.values for s in arms.values())}
        target = _default_target(timed) if target is None else target
        reaching = {
            arm: seconds_to(seed_curves, target, timed.comparable.sign) for arm, seed_curves in timed.arms.items()
        }
        return cls(timed, within, target, reaching)
