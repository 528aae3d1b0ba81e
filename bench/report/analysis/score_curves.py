"""Each run's score as training goes on, and what the seeds of an arm come to at a given step or time."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.study import LoadedResults, keys_of, tuples_of
from bench.report.analysis.timing import contended, timed_note
from bench.report.analysis.work import Work

Arm = tuple[str, int]
"""A variant and a batch size."""


@dataclass(frozen=True)
class ScoreCurve:
    stops: np.ndarray
    """What tells an evaluation among an arm's seeds: its update, or its number in a grid by seconds."""
    spent: dict[Work, np.ndarray]
    values: np.ndarray
    diverged_at: float = math.inf

    @property
    def diverged(self) -> bool:
        return self.diverged_at < math.inf


def _curve(points: list[tuple]) -> ScoreCurve:
    stops, *spent, values = np.array(sorted(points), float).reshape(-1, len(Work) + 2).T
    return ScoreCurve(stops, {work: np.maximum.accumulate(own) for work, own in zip(Work, spent, strict=True)}, values)


def curves_of(scores: pd.DataFrame, results: pd.DataFrame) -> dict[Arm, list[ScoreCurve]]:
    """Of one data set and one scale. A run that failed is missing, since nobody knows how it would have gone on.

    An evaluation's time is the median over its arm's seeds: they do the same work, and differ by the machine's noise.
    """
    run = ["variant_arm", "batch_size", "run_id"]
    results = results[[*run, "unit", "size", "status", "d_steps"]]
    scores = scores[[*run, "d_steps", *(work.value for work in Work), "value"]]
    clocked = set(results.run_id[results.unit == "seconds"])
    scores = scores.assign(stop=scores.d_steps.mask(scores.run_id.isin(clocked), scores.groupby(run).d_steps.rank()))
    scores = scores.assign(train_seconds=scores.groupby([*run[:2], "stop"]).train_seconds.transform("median"))
    points: dict[tuple, list[tuple]] = defaultdict(list)
    for row in tuples_of(scores, [*run, "stop", *(work.value for work in Work), "value"]):
        points[row[:3]].append(row[3:])
    scored = {key[:2] for key in points}
    finished = set(keys_of(results[results.status == "ok"], run[:2]))
    last = results.sort_values("size", kind="stable").drop_duplicates(run, keep="last").sort_index()
    seed_curves: dict[Arm, list[ScoreCurve]] = defaultdict(list)
    for end in last[[*run, "status", "d_steps"]].itertuples(index=False):
        curve = _curve(points[end[:3]])
        if end.status == "ok" and len(curve.values):
            seed_curves[end[:2]].append(curve)
        elif end.status == "diverged" and (end[:2] in scored or end[:2] not in finished):
            stop = len(curve.stops) + 1 if end.run_id in clocked else end.d_steps
            seed_curves[end[:2]].append(replace(curve, diverged_at=stop))
    return dict(seed_curves)


def progress(arms: dict[Arm, list[ScoreCurve]], sign: int) -> pd.DataFrame:
    """At each evaluation the median and the range of the seeds. An arm ends once half of its seeds have diverged."""
    rows = []
    for (variant, batch_size), seed_curves in arms.items():
        evaluations: dict[float, list[tuple]] = defaultdict(list)
        for curve in seed_curves:
            columns = curve.stops, curve.spent[Work.UPDATES], curve.spent[Work.TIME], curve.values
            for step, *point in zip(*columns, strict=True):
                evaluations[step].append(tuple(point))
        for step, points in sorted(evaluations.items()):
            g_steps, seconds, values = zip(*points, strict=True)
            diverged = sum(curve.diverged_at <= step and step not in curve.stops for curve in seed_curves)
            if (median := Seeds(values, diverged).median(sign)) is not None:
                rows.append(
                    (variant, batch_size, *map(statistics.median, (g_steps, seconds)), median, min(values), max(values))
                )
    return pd.DataFrame(rows, columns=["variant_arm", "batch_size", "g_steps", "train_seconds", "y", "low", "high"])


@dataclass(frozen=True)
class TimedCurves:
    """The runs on one data set whose scores and times may both be compared."""

    comparable: ComparableScores
    dataset: str
    arms: dict[Arm, list[ScoreCurve]]
    failed: dict[Arm, int]
    contended: set[Arm]
    note: str
    """How it was timed."""


def timed_curves(study: LoadedResults, comparable: ComparableScores, dataset: str) -> Iterator[TimedCurves]:
    failed = study.results[study.results.status == "failed"]
    failures = failed.groupby(["variant_arm", "batch_size"]).run_id.nunique().to_dict()
    timings = study.timings[~study.timings.run_id.isin(failed.run_id)]
    # A run that was resumed elsewhere belongs with the conditions of its last row, which name both.
    last = timings.sort_values("size", kind="stable").groupby(["folder", "run_id"]).conditions.transform("last")
    for conditions, rows in timings.groupby(last, sort=False):
        arms = curves_of(comparable.scores[comparable.scores.conditions == conditions], rows)
        if any(len(curve.values) for seed_curves in arms.values() for curve in seed_curves):
            shared = contended(rows, ["variant_arm", "batch_size"])
            yield TimedCurves(comparable, dataset, arms, failures, shared, timed_note(conditions, rows))
