"""Each run's score as training goes on, and what the seeds of an arm come to at a given step or time."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.report.analysis.scales import Scale
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.study import Study, keys_of
from bench.report.analysis.timing import contended, timed_note

Arm = tuple[str, int]
"""A variant and a batch size."""


@dataclass(frozen=True)
class Track:
    d_steps: np.ndarray
    g_steps: np.ndarray
    seconds: np.ndarray
    values: np.ndarray
    diverged_step: float = math.inf
    diverged_second: float = math.inf


def tracks_of(scores: pd.DataFrame, results: pd.DataFrame) -> dict[Arm, list[Track]]:
    """Of one data set and one scale. A run that failed is missing, since nobody knows how it would have gone on."""
    run = ["variant_arm", "batch_size", "run_id"]
    points: dict[tuple, list[tuple]] = defaultdict(list)
    for row in scores[[*run, "d_steps", "g_steps", "train_seconds", "value"]].itertuples(index=False, name=None):
        points[row[:3]].append(row[3:])
    scored = {key[:2] for key in points}
    finished = set(keys_of(results[results.status == "ok"], run[:2]))
    last = results.sort_values("size", kind="stable").drop_duplicates(run, keep="last").sort_index()
    tracks: dict[Arm, list[Track]] = defaultdict(list)
    for end in last[[*run, "status", "d_steps", "train_seconds"]].itertuples(index=False):
        track = Track(*np.array(sorted(points[end[:3]]), float).reshape(-1, 4).T)
        if end.status == "ok" and len(track.values):
            tracks[end[:2]].append(track)
        elif end.status == "diverged" and (end[:2] in scored or end[:2] not in finished):
            tracks[end[:2]].append(replace(track, diverged_step=end.d_steps, diverged_second=end.train_seconds))
    return dict(tracks)


def progress(arms: dict[Arm, list[Track]], sign: int) -> pd.DataFrame:
    """At each evaluation the median and the range of the seeds. An arm ends once half of its seeds have diverged."""
    rows = []
    for (variant, batch_size), tracks in arms.items():
        evaluations: dict[float, list[tuple]] = defaultdict(list)
        for track in tracks:
            for step, *point in zip(track.d_steps, track.g_steps, track.seconds, track.values, strict=True):
                evaluations[step].append(tuple(point))
        for step, points in sorted(evaluations.items()):
            g_steps, seconds, values = zip(*points, strict=True)
            diverged = sum(track.diverged_step <= step and step not in track.d_steps for track in tracks)
            if (median := Seeds(values, diverged).median(sign)) is not None:
                rows.append((variant, batch_size, max(g_steps), np.median(seconds), median, min(values), max(values)))
    return pd.DataFrame(rows, columns=["variant_arm", "batch_size", "g_steps", "train_seconds", "y", "low", "high"])


def score_within(tracks: Sequence[Track], seconds: float) -> Seeds:
    """Each seed's last evaluation by then. Nothing unless every seed has one: the quick ones must not stand for all."""
    alive = [track for track in tracks if track.diverged_second > seconds]
    reached = [track.values[track.seconds <= seconds] for track in alive]
    if not all(map(len, reached)):
        return Seeds()
    return Seeds(tuple(float(values[-1]) for values in reached), len(tracks) - len(alive))


def seconds_to(tracks: Sequence[Track], target: float, sign: int) -> Seeds:
    """The time of each seed's first evaluation that meets the target. One that never does counts as diverged."""
    times = [track.seconds[sign * track.values <= sign * target] for track in tracks]
    reached = tuple(float(each[0]) for each in times if len(each))
    return Seeds(reached, len(tracks) - len(reached))


@dataclass(frozen=True)
class Race:
    """The runs on one data set whose scores and times may both be compared."""

    scale: Scale
    dataset: str
    arms: dict[Arm, list[Track]]
    failed: dict[Arm, int]
    contended: set[Arm]
    note: str
    """How it was timed."""


def races(study: Study, scale: Scale, dataset: str) -> Iterator[Race]:
    failed = study.results[study.results.status == "failed"]
    failures = failed.groupby(["variant_arm", "batch_size"]).run_id.nunique().to_dict()
    timings = study.timings[~study.timings.run_id.isin(failed.run_id)]
    # A run that was resumed elsewhere belongs with the conditions of its last row, which name both.
    last = timings.sort_values("size", kind="stable").groupby(["folder", "run_id"]).conditions.transform("last")
    for conditions, rows in timings.groupby(last, sort=False):
        arms = tracks_of(scale.scores[scale.scores.conditions == conditions], rows)
        if any(len(track.values) for tracks in arms.values() for track in tracks):
            shared = contended(rows, ["variant_arm", "batch_size"])
            yield Race(scale, dataset, arms, failures, shared, timed_note(conditions, rows))
