"""The score of an arm's seeds after a given amount of training, at which there may be no evaluation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.report.analysis.score_curves import ScoreCurve
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.work import TOLERANCE, Work


@dataclass(frozen=True)
class Reading:
    seeds: Seeds
    neighbours: tuple[tuple[float, float], ...]
    """For each value, the evaluations before and after it; twice the same where one falls on the amount."""

    @property
    def interpolated(self) -> bool:
        return any(before != after for before, after in self.neighbours)

    def losses(self, sign: int, worst: bool) -> np.ndarray:
        """By each seed's worse or better neighbour, so that a test rests on no interpolation."""
        sides = [(max if worst else min)(sign * before, sign * after) for before, after in self.neighbours]
        return np.array(sides + [math.inf] * self.seeds.diverged)


def interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Between two points, on logarithmic axes where the values allow: scores fall about as a power of the training."""
    if min(*xs, *ys) <= 0:
        return ys[0] + (ys[1] - ys[0]) * (x - xs[0]) / (xs[1] - xs[0])
    return float(ys[0] * (ys[1] / ys[0]) ** (math.log(x / xs[0]) / math.log(xs[1] / xs[0])))


def read_at(seed_curves: Sequence[ScoreCurve], work: Work, amount: float) -> Reading | None:
    """None unless every seed has an outcome there. A seed that diverged before its next evaluation counts as lost."""
    values, neighbours = [], []
    for curve in seed_curves:
        spent, scores = curve.spent[work].tolist(), curve.values.tolist()
        gaps = [abs(each - amount) for each in spent]
        after = sum(each < amount for each in spent)
        if gaps and min(gaps) <= TOLERANCE * amount:
            values.append(value := scores[gaps.index(min(gaps))])
            neighbours.append((value, value))
        elif 0 < after < len(spent):
            values.append(interpolate(amount, spent[after - 1 : after + 1], scores[after - 1 : after + 1]))
            neighbours.append((scores[after - 1], scores[after]))
        elif after < len(spent) or not curve.diverged:
            return None
    return Reading(Seeds(tuple(values), len(seed_curves) - len(values)), tuple(neighbours))
