"""Each run's score as training goes on, and what the seeds of an arm come to at a given step or time."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.study import LoadedResults, keys_of
from bench.report.analysis.timing import contended, timed_note

Arm = tuple[str, int]
"""A variant and a batch size."""


@dataclass(frozen=True)
class ScoreCurve:
    d_steps: np.ndarray
    g_steps: np.ndarray
    seconds: np.ndarray
    values: np.ndarray
    diverged_step: float = math.inf
    diverged_second: float = math.inf


def curves_of(scores: pd.DataFrame, results: pd.DataFrame) -> dict[Arm, list[ScoreCurve]]:
    """Of one data set and one scale. A run that failed is missing, since nobody knows how it would have gone on."""
    run = ["variant_arm", "batch_size", "run_id"]
    points: dict[tuple, list[tuple]] = defaultdict(list)
    for row in scores[[*run, "d_steps", "g_steps", "train_seconds", "value"]].itertuples(index=False, name=None):
        points[row[:3]].append(row[3:])
    scored = {key[:2] for key in points}
    finished = set(keys_of(results[results.status == "ok"], run[:2]))
    last = results.sort_values("size", kind="stable").drop_duplicates(run, keep="last").sort_index()
    seed_curves: dict[Arm, list[ScoreCurve]] = defaultdict(list)
    for end in last[[*run, "status", "d_steps", "train_seconds"]].itertuples(index=False):
        curve = ScoreCurve(*np.array(sorted(points[end[:3]]), float).reshape(-1, 4).T)
        if end.status == "ok" and len(curve.values):
            seed_curves[end[:2]].append(curve)
        elif end.status == "diverged" and (end[:2] in scored or end[:2] not in finished):
            seed_curves[end[:2]].append(replace(curve, diverged_step=end.d_steps, diverged_second=end.train_seconds))
    return dict(seed_curves)


def progress(arms: dict[Arm, list[ScoreCurve]], sign: int) -> pd.DataFrame:
    """At each evaluation the median and the range of the seeds. An arm ends once half of its seeds have diverged."""
    rows = []
    for (variant, batch_size), seed_curves in arms.items():
        evaluations: dict[float, list[tuple]] = defaultdict(list)
        for curve in seed_curves:
            for step, *point in zip(curve.d_steps, curve.g_steps, curve.seconds, curve.values, strict=True):
                evaluations[step].append(tuple(point))
        for step, points in sorted(evaluations.items()):
            g_steps, seconds, values = zip(*points, strict=True)
            diverged = sum(curve.diverged_step <= step and step not in curve.d_steps for curve in seed_curves)
            if (median := Seeds(values, diverged).median(sign)) is not None:
                rows.append((variant, batch_size, max(g_steps), np.median(seconds), median, min(values), max(values)))
    return pd.DataFrame(rows, columns=["variant_arm", "batch_size", "g_steps", "train_seconds", "y", "low", "high"])


def score_within(seed_curves: Sequence[ScoreCurve], seconds: float) -> Seeds:
    """Each seed's last evaluation by then. Nothing unless every seed has one: the quick ones must not stand for all."""
    alive = [curve for curve in seed_curves if curve.diverged_second > seconds]
    reached = [curve.values[curve.seconds <= seconds] for curve in alive]
    if not all(map(len, reached)):
        return Seeds()
    return Seeds(tuple(float(values[-1]) for values in reached), len(seed_curves) - len(alive))


def seconds_to(seed_curves: Sequence[ScoreCurve], target: float, sign: int) -> Seeds:
    """The time of each seed's first evaluation that meets the target. One that never does counts as diverged."""
    times = [curve.seconds[sign * curve.values <= sign * target] for curve in seed_curves]
    reached = tuple(float(each[0]) for each in times if len(each))
    return Seeds(reached, len(seed_curves) - len(reached))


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
