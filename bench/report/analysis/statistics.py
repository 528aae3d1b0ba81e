"""The mathematics of a report. A score here is a loss: lower is better, and a diverged seed is infinite."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, count

import numpy as np
from scipy import stats

LEVEL = 0.05
MOST_EXACT_PAIRS = 10_000


@cache
def _t_quantile(seeds: int) -> float:
    return float(stats.t.ppf(1 - LEVEL / 2, seeds - 1))


def margin(values: Sequence[float]) -> float:
    """Half the width of Student's confidence interval for the mean of two or more values."""
    return _t_quantile(len(values)) * float(np.std(values, ddof=1)) / math.sqrt(len(values))


def change_margin(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Half the width of Welch's confidence interval for the difference of two means, of two or more values each."""
    variances = [(float(np.var(values, ddof=1)) / len(values), len(values) - 1) for values in (ours, theirs)]
    if not (total := sum(variance for variance, _ in variances)):
        return 0.0
    freedom = 1 / sum((variance / total) ** 2 / own for variance, own in variances)
    return float(stats.t.ppf(1 - LEVEL / 2, freedom)) * math.sqrt(total)


@cache
def _rank_test(upsets: int, ours: int, theirs: int) -> float:
    """Mann and Whitney's p depends on these counts alone, so any two samples that have them will do."""
    sample = np.clip(upsets - theirs * np.arange(ours), 0, theirs) - np.linspace(0.25, 0.75, ours)
    method = "exact" if ours * theirs <= MOST_EXACT_PAIRS else "asymptotic"
    return min(1.0, 2 * float(stats.mannwhitneyu(sample, np.arange(theirs), alternative="less", method=method).pvalue))


def p_ahead(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The two-sided p of the claim that ours are lower. A tie counts against the claim, which keeps the test valid."""
    return _rank_test(int((ours[:, None] >= theirs).sum()), len(ours), len(theirs))


def least_p(ours: int, theirs: int) -> float:
    """What so many seeds give when every one of ours is ahead of every one of theirs."""
    return _rank_test(0, ours, theirs)


def lead_test(ours: np.ndarray, rivals: Sequence[np.ndarray]) -> tuple[float, float]:
    """The p of a lead over all, which is as weak as its weakest part, and the least that it could have been."""
    return max(p_ahead(ours, each) for each in rivals), max(least_p(len(ours), len(each)) for each in rivals)


def seeds_needed(contests: int = 1) -> int:
    """The fewest seeds with which one clean sweep is a win, whatever happens in the other contests."""
    return next(seeds for seeds in count(1) if least_p(seeds, seeds) <= LEVEL / contests)


@dataclass(frozen=True)
class Claim:
    p: float
    adjusted: float | None
    """For the number of such claims in the report. None where the seeds are too few for any outcome to count."""

    @property
    def holds(self) -> bool:
        return self.adjusted is not None and self.adjusted <= LEVEL


@dataclass(frozen=True)
class Verdict:
    places: dict[str, float]
    """Best first, by the mean rank of each arm's seeds among all seeds. Tied arms share the mean of their places."""
    pairs: dict[tuple[str, str], Claim]
    """That the first of two arms is ahead of the second."""
    lead: Claim | None
    """That the first arm is ahead of every other. None without a rival, or where it is not tested."""
    unlearned: frozenset[str] = frozenset()
    """Arms that hardly moved from their untrained score. To beat one says nothing about a method."""

    @property
    def firsts(self) -> list[str]:
        return [name for name, place in self.places.items() if place == self.places[self.leader]]

    @property
    def is_void(self) -> bool:
        """Whether the leader did not learn, or none of its rivals did."""
        rivals = set(self.places) - {self.leader}
        return self.leader in self.unlearned or (bool(rivals) and rivals <= self.unlearned)

    @property
    def leader(self) -> str:
        return next(iter(self.places))

    @property
    def winner(self) -> str | None:
        return self.leader if self.lead and self.lead.holds and not self.is_void else None

    def is_ahead(self, first: str, second: str) -> bool:
        if (first, second) not in self.pairs or self.unlearned & {first, second}:
            return False
        return first == self.winner or self.pairs[first, second].holds


def adjust(tests: Mapping[tuple, tuple[float, float]]) -> dict[tuple, Claim]:
    """Benjamini and Hochberg's correction, from each test's p and least possible p.

    A test that could not have come out significant risks no false claim, so it does not count.
    """
    able = {key: p for key, (p, least) in tests.items() if least <= LEVEL}
    adjusted = dict(zip(able, np.atleast_1d(stats.false_discovery_control([*able.values()])).tolist(), strict=True))
    return {key: Claim(p, adjusted.get(key)) for key, (p, _) in tests.items()}


def places(arms: Mapping[str, np.ndarray]) -> dict[str, float]:
    ranks = stats.rankdata(np.concatenate(list(arms.values())))
    means = [part.mean() for part in np.split(ranks, np.cumsum([len(seeds) for seeds in arms.values()])[:-1])]
    return dict(sorted(zip(arms, stats.rankdata(means).tolist(), strict=True), key=lambda item: item[1]))


def judge(contests: Sequence[Mapping[str, np.ndarray]]) -> list[Verdict]:
    """All the contests of a report at once, since each is one more chance of a false winner."""
    orders = [places(arms) for arms in contests]
    pairs: dict[tuple, tuple[float, float]] = {}
    leads: dict[tuple, tuple[float, float]] = {}
    for index, (arms, order) in enumerate(zip(contests, orders, strict=True)):
        leader, *rivals = order
        for first, second in combinations(order, 2):
            ours, theirs = arms[first], arms[second]
            p, reverse, least = p_ahead(ours, theirs), p_ahead(theirs, ours), least_p(len(ours), len(theirs))
            pairs[(index, second, first) if reverse < p else (index, first, second)] = min(p, reverse), least
        if rivals:
            leads[index,] = lead_test(arms[leader], [arms[name] for name in rivals])
    lead_claims = adjust(leads)
    verdicts = [Verdict(order, {}, lead_claims.get((index,))) for index, order in enumerate(orders)]
    for (index, first, second), claim in adjust(pairs).items():
        verdicts[index].pairs[first, second] = claim
    return verdicts


def expected_best(scores: Sequence[float]) -> np.ndarray:
    """Entry b - 1 is the mean of the lowest of b scores drawn with replacement, for b up to their number."""
    total = len(scores)
    none_lower = (np.arange(total, -1, -1) / total) ** np.arange(1, total + 1)[:, None]
    return -np.diff(none_lower) @ np.sort(scores)


def pareto_front(costs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The indices, cheapest first, of the points that nothing as cheap equals or beats."""
    order = np.lexsort((scores, costs))
    best_before = np.minimum.accumulate(np.concatenate([[np.inf], scores[order]]))[:-1]
    return order[scores[order] < best_before]
