"""What a given training time buys, and how long a given score takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.report.analysis.seeds import Seeds
from bench.report.analysis.tracks import Arm, Race, Track, score_within, seconds_to


def _round_up(value: float, digits: int) -> float:
    if not value:
        return 0.0
    unit = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
    return float(f"{math.ceil(value / unit) * unit:.{digits}g}")


def duration(tracks: Sequence[Track]) -> float:
    """Until the slowest seed's last evaluation."""
    return max((float(track.seconds[-1]) for track in tracks if len(track.seconds)), default=math.nan)


def _default_seconds(race: Race) -> list[float]:
    """The time that the quickest arm takes, half of that, the time that the slowest takes, and one between."""
    durations = [duration(tracks) for tracks in race.arms.values()]
    least, most = float(np.nanmin(durations)), float(np.nanmax(durations))
    return sorted({_round_up(seconds, 2) for seconds in (least / 2, least, math.sqrt(least * most), most)})


def _default_target(race: Race) -> float:
    """What the better half of the arms reach."""
    sign = race.scale.sign
    bests = [[(sign * track.values).min() for track in tracks if len(track.values)] for tracks in race.arms.values()]
    return sign * _round_up(float(np.median([np.median(best) for best in bests if best])), 3)


@dataclass(frozen=True)
class Budgets:
    race: Race
    within: dict[float, dict[Arm, Seeds]]
    """The scores at each number of seconds."""
    target: float
    reaching: dict[Arm, Seeds]
    """The seconds to the target."""

    @classmethod
    def of(cls, race: Race, seconds: Sequence[float] = (), target: float | None = None) -> "Budgets":
        within = {
            limit: {arm: score_within(tracks, limit) for arm, tracks in race.arms.items()}
            for limit in sorted(seconds) or _default_seconds(race)
        }
        within = {limit: arms for limit, arms in within.items() if seconds or any(s.values for s in arms.values())}
        target = _default_target(race) if target is None else target
        reaching = {arm: seconds_to(tracks, target, race.scale.sign) for arm, tracks in race.arms.items()}
        return cls(race, within, target, reaching)
