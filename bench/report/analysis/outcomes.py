"""Who is ahead under the grid's own budget, and whether that holds under the other two."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bench.report.analysis.readings import Reading, read_at
from bench.report.analysis.score_curves import ScoreCurve
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.statistics import Verdict, adjust, judge, lead_test, places
from bench.report.analysis.work import TOLERANCE, Work


@dataclass(frozen=True)
class Rivals:
    sign: int
    work: Work
    """What the grid's length holds equal."""
    arms: Mapping[str, Seeds]
    """At that length. Those whose runs all failed take no part."""
    ends: Mapping[Work, Sequence[float]]
    """How much each finished run had by then."""
    curves: Mapping[Work, Mapping[str, Sequence[ScoreCurve]]]
    """Without the time where it was not taken under one set of conditions."""
    bars: Mapping[str, float] = field(default_factory=dict)
    """The score that an arm must pass to have learnt, where its untrained score is known."""
    tested: bool = True

    def unlearned(self, arms: Mapping[str, Seeds]) -> frozenset[str]:
        """Those of which half the finished seeds or more fall short of the bar."""
        return frozenset(
            name
            for name, seeds in arms.items()
            if name in self.bars
            and 2 * sum(self.sign * (value - self.bars[name]) > 0 for value in seeds.values) >= len(seeds.values) > 0
        )


@dataclass(frozen=True, eq=False)
class Check:
    """The same runs, at the largest amount of another kind of work that all of them reached."""

    work: Work
    amount: float | None
    """None where the times cannot be compared."""
    readings: Mapping[str, Reading] = field(default_factory=dict)
    missing: Sequence[str] = ()
    """The arms without an evaluation by then."""
    verdict: Verdict | None = None
    """None where the leader, or each of its rivals, is missing."""


@dataclass(frozen=True, eq=False)
class Outcome:
    verdict: Verdict
    equal: dict[Work, float]
    """What the arms had equally at the grid's length, with the grid's own kind first."""
    checks: list[Check]
    """One for each other kind."""

    @property
    def work(self) -> Work:
        return next(iter(self.equal))

    @property
    def changes(self) -> list[Check]:
        """The checks with another leader."""
        first = set(self.verdict.firsts)
        return [check for check in self.checks if check.verdict and first.isdisjoint(check.verdict.firsts)]

    @property
    def unchecked(self) -> list[Check]:
        return [check for check in self.checks if check.verdict is None]


def _equal(rivals: Rivals) -> dict[Work, float]:
    ends = {work: rivals.ends[work] for work in (rivals.work, *rivals.curves) if rivals.ends[work]}
    return {
        work: min(own) for work, own in ends.items() if work is rivals.work or max(own) <= (1 + TOLERANCE) * min(own)
    }


def _checks(rivals: Rivals, verdict: Verdict, equal: Mapping[Work, float]) -> Iterator[Check]:
    for work in (work for work in Work if work not in equal and len(verdict.places) > 1):
        if work not in rivals.curves or not rivals.ends[work]:
            yield Check(work, None)
            continue
        amount, curves = min(rivals.ends[work]), rivals.curves[work]
        found = {name: read_at(curves[name], work, amount) for name in verdict.places if name in curves}
        readings = {name: reading for name, reading in found.items() if reading}
        check = Check(work, amount, readings, [name for name in verdict.places if name not in readings])
        if verdict.leader in readings and len(readings) > 1:
            arms = {name: reading.seeds for name, reading in readings.items()}
            order = places({name: seeds.losses(rivals.sign) for name, seeds in arms.items()})
            check = replace(check, verdict=Verdict(order, {}, None, rivals.unlearned(arms)))
        yield check


def _lead(check: Check, leader: str, sign: int) -> tuple[float, float]:
    others = [reading.losses(sign, worst=False) for name, reading in check.readings.items() if name != leader]
    return lead_test(check.readings[leader].losses(sign, worst=True), others)


def decide(contests: Sequence[Rivals]) -> list[Outcome]:
    """All the contests of a report at once.

    Other budgets are tested only where the grid's own has a winner. They thus add no chance of a false winner to a
    report without one, and take no power from the main test.
    """
    losses = [
        {name: seeds.losses(rivals.sign) for name, seeds in rivals.arms.items() if seeds.count} for rivals in contests
    ]
    verdicts = iter(judge([arms for arms, rivals in zip(losses, contests, strict=True) if rivals.tested]))
    outcomes, tests = [], {}
    for index, (rivals, arms) in enumerate(zip(contests, losses, strict=True)):
        verdict = next(verdicts) if rivals.tested else Verdict(places(arms), {}, None)
        verdict, equal = replace(verdict, unlearned=rivals.unlearned(rivals.arms)), _equal(rivals)
        outcomes.append(Outcome(verdict, equal, checks := list(_checks(rivals, verdict, equal))))
        for number, check in enumerate(checks):
            if verdict.winner and check.verdict:
                tests[index, number] = _lead(check, check.verdict.leader, rivals.sign)
    for (index, number), claim in adjust(tests).items():
        check = outcomes[index].checks[number]
        assert check.verdict
        outcomes[index].checks[number] = replace(check, verdict=replace(check.verdict, lead=claim))
    return outcomes
