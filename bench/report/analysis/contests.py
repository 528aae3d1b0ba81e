"""Variants that met on equal terms (data, batch size, length and protocol), and who won."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.outcomes import Outcome, Rivals, decide
from bench.report.analysis.score_curves import ScoreCurve, curves_of
from bench.report.analysis.seeds import Seeds, tally
from bench.report.analysis.settings import twins_of
from bench.report.analysis.study import RUN, LoadedResults, keys_of
from bench.report.analysis.wording import listed
from bench.report.analysis.work import LENGTHS, Work


@dataclass(frozen=True, eq=False)
class Contest(Outcome):
    comparable: ComparableScores
    dataset: str
    batch_size: int
    length: str
    rows: pd.DataFrame
    arms: dict[str, Seeds]
    """With those whose runs all failed, which the verdict leaves out."""
    twins: dict[str, str]
    """Arms that are left out, since they only repeat the one that they map to."""
    tested: bool
    """In an ablation, only the contests of one arm with its baseline are."""
    baseline: str | None
    """Of such a contest of two."""

    @property
    def subject(self) -> str:
        """The arm that a finding is about: the one that has the baseline, or else the leader."""
        return next(name for name in self.verdict.places if name != self.baseline)

    @property
    def terms(self) -> str:
        return f"batch {self.batch_size}, {self.length}"

    @property
    def budget(self) -> str:
        return "equal " + listed([f"{work.title} ({work.amount(amount)})" for work, amount in self.equal.items()])


def _curves(scores: pd.DataFrame, rows: pd.DataFrame) -> dict[str, list[ScoreCurve]]:
    return {variant: curves for (variant, _), curves in curves_of(scores, rows).items()}


def _rivals(comparable: ComparableScores, rows: pd.DataFrame, tested: bool) -> Rivals:
    rows = rows[
        [*RUN, "batch_size", "unit", "size", "status", "d_steps", "value", "bar", *(work.value for work in Work)]
    ]
    arms = {name: seeds for (name,), seeds in tally(rows, ["variant_arm"], "value").items()}
    finished = rows[rows.value.notna()]
    rows = rows[rows.value.notna() | (rows.status == "diverged")]
    curves = dict.fromkeys([Work.IMAGES, Work.UPDATES], _curves(comparable.once.merge(rows[RUN]), rows))
    seconds = finished.groupby("variant_arm").train_seconds.transform("median")
    for _, timed in comparable.scores.merge(rows[RUN]).groupby("conditions"):
        if len(at_end := timed.merge(finished[[*RUN, "d_steps"]])) == len(finished):
            curves[Work.TIME] = _curves(timed, rows)
            seconds = at_end.groupby("variant_arm").train_seconds.median()
            break
    ends = {work: (seconds if work is Work.TIME else finished[work.value]).dropna().tolist() for work in Work}
    bars = finished.groupby("variant_arm").bar.median().dropna().to_dict()
    return Rivals(comparable.sign, LENGTHS[rows.unit.iloc[0]], arms, ends, curves, bars, tested)


@dataclass(frozen=True, eq=False)
class _Meeting:
    rows: pd.DataFrame
    twins: dict[str, str]
    tested: bool
    baseline: str | None


def _meetings(rows: pd.DataFrame) -> Iterator[_Meeting]:
    """All the arms of these rows, and then each arm with its baseline."""
    twins, scored = twins_of(rows), set(rows.variant_arm[rows.value.notna() | (rows.status == "diverged")])
    named = keys_of(rows.dropna(subset="baseline"), ["variant_arm", "baseline"])
    pairs = dict.fromkeys((twins.get(arm, arm), twins.get(baseline, baseline)) for arm, baseline in named)
    yield _Meeting(rows[~rows.variant_arm.isin(twins)], twins, not named, None)
    for arm, baseline in pairs:
        if arm != baseline and {arm, baseline} <= scored:
            yield _Meeting(rows[rows.variant_arm.isin([arm, baseline])], {}, True, baseline)


def hold_contests(study: LoadedResults, comparable_scores: Sequence[ComparableScores]) -> list[Contest]:
    held = [
        (comparable, key, meeting)
        for comparable in comparable_scores
        for key, rows in comparable.final(study).groupby(["dataset_arm", "batch_size", "length"], sort=False)
        for meeting in _meetings(rows)
        if meeting.rows.value.notna().any()
    ]
    fields = [_rivals(comparable, meeting.rows, meeting.tested) for comparable, _, meeting in held]
    contests = []
    for (comparable, (dataset, size, length), meeting), rivals, outcome in zip(
        held, fields, decide(fields), strict=True
    ):
        terms = {"comparable": comparable, "dataset": dataset, "batch_size": int(size), "length": length}
        contests.append(Contest(**terms, **vars(meeting), **vars(outcome), arms=dict(rivals.arms)))
    return contests
