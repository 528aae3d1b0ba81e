"""`bench compare`: what changed in quality and speed between two results folders, and whether that is too much."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bench.errors import InputError, unknown
from bench.report.analysis.comparable import ComparableScores, comparable_scores, headline_scores
from bench.report.analysis.seeds import Seeds, tally
from bench.report.analysis.study import CELL, PROTOCOL, LoadedResults, load_results
from bench.report.analysis.timing import contended
from bench.report.analysis.wording import counted, listed, sentences
from bench.report.render.cells import MISSING, ROW_TITLES, over_seeds
from bench.report.render.document import Table
from bench.report.render.markdown import terminal
from bench.store.metrics import BETTER

REGRESSION, NOT_COMPARED = "REGRESSION", "not compared"
SHORTEST_SECONDS = 1.0
"""Shorter times are mostly noise."""


@dataclass(frozen=True)
class Tolerances:
    """Shares of the old mean by which the new one may be worse."""

    quality: float
    speed: float | None
    """None leaves speed out."""


@dataclass(frozen=True)
class Change:
    cell: tuple
    measure: str
    old: Seeds
    new: Seeds
    verdict: str
    reason: str = ""

    @property
    def row(self) -> list[str]:
        old, new = self.old.mean, self.new.mean
        change = (
            f"{(new - old) / abs(old):+.1%}" if old and new is not None and self.verdict != NOT_COMPARED else MISSING
        )
        scores = (over_seeds(seeds).text for seeds in (self.old, self.new))
        return [
            *map(str, self.cell),
            self.measure,
            *scores,
            change,
            ": ".join(filter(None, [self.verdict, self.reason])),
        ]


def verdict_on(old: float, new: float, sign: int, tolerance: float) -> str:
    worse_by, allowed = sign * (new - old), tolerance * abs(old)
    return REGRESSION if worse_by > allowed else "better" if -worse_by > allowed else "ok"


def _lost(old: Seeds, new: Seeds) -> str:
    """Why the new seeds are worse whatever their mean is: the survivors must not stand for all."""
    if not (new.count or new.failed):
        return "missing"
    if new.failed > old.failed or (old.count and not new.count):
        return "failed"
    return "diverged" if new.diverged * old.count > old.diverged * new.count else ""


def _outcomes(old: LoadedResults, new: LoadedResults) -> Iterator[Change]:
    before, after = (tally(study.results, CELL, "g_steps") for study in (old, new))
    for cell, seeds in before.items():
        if reason := _lost(seeds, now := after.get(cell, Seeds())):
            yield Change(cell, "generator updates", seeds, now, REGRESSION, reason)


def _protocol(comparable: ComparableScores) -> tuple:
    """Of one data set."""
    first = comparable.scores[["metric", *PROTOCOL, "real_samples", "fake_samples"]].iloc[0]
    return tuple(None if pd.isna(value) else value for value in first)


def _quality(old: LoadedResults, new: LoadedResults, metrics: Sequence[str], tolerance: float) -> Iterator[Change]:
    """Of one data set. A score that the new results lack cannot pass."""
    counterparts = {_protocol(comparable): comparable for comparable in comparable_scores(new.scores)}
    finished = {cell for cell, seeds in tally(new.results, CELL, "g_steps").items() if seeds.values}
    changes, matched = [], set()
    for comparable in comparable_scores(old.scores, metrics) if metrics else headline_scores(old):
        other = counterparts.get(_protocol(comparable))
        after = tally(other.valued(new.results), CELL, "value") if other else {}
        for cell, seeds in tally(comparable.valued(old.results), CELL, "value").items():
            if seeds.mean is None or cell not in finished:
                continue
            if (now := after.get(cell, Seeds())).mean is None:
                change = Change(cell, comparable.title, seeds, now, REGRESSION, "not scored in the same way")
            else:
                change = Change(
                    cell, comparable.title, seeds, now, verdict_on(seeds.mean, now.mean, comparable.sign, tolerance)
                )
                matched.add((cell, comparable.metric))
            changes.append((comparable.metric, change))
    # A further protocol that `bench rescore` added to the old results is not owed by the new ones.
    yield from (change for metric, change in changes if change.new.values or (change.cell, metric) not in matched)


def _speed(old: LoadedResults, new: LoadedResults, tolerance: float) -> Iterator[Change]:
    finished = [study.timings[study.timings.status == "ok"] for study in (old, new)]
    before, after = (tally(rows, [*CELL, "conditions"], "train_seconds") for rows in finished)
    noisy = contended(pd.concat(finished), CELL)
    elsewhere = {key[:-1]: seeds for key, seeds in after.items()}
    for key, seeds in before.items():
        cell, now = key[:-1], after.get(key) or elsewhere.get(key[:-1])
        if now is None or seeds.mean is None or now.mean is None:
            continue
        reasons = {
            "other hardware or conditions": key not in after,
            "other processes competed": cell in noisy,
            f"under {SHORTEST_SECONDS:g} s": max(seeds.mean, now.mean) < SHORTEST_SECONDS,
        }
        reason = next((text for text, applies in reasons.items() if applies), "")
        verdict = NOT_COMPARED if reason else verdict_on(seeds.mean, now.mean, 1, tolerance)
        yield Change(cell, "training seconds", seeds, now, verdict, reason)


def _check(old: LoadedResults, new: LoadedResults, folders: tuple[Path, Path], metrics: Sequence[str]) -> None:
    if wrong := [metric for metric in metrics if metric not in BETTER]:
        raise InputError(f"--metrics: {unknown('metric', wrong[0], BETTER)}")
    if absent := [metric for metric in metrics if not old.scores.metric.eq(metric).any()]:
        raise InputError(f"{folders[0]}: has no {listed(absent)} scores; add them with `bench rescore`")
    for study, folder in zip((old, new), folders, strict=True):
        if rows := study.waiting + study.unscored:
            raise InputError(f"{folder}: {counted(rows, 'result')} to come; finish the grid first")
    if old.results[CELL].merge(new.results[CELL]).empty:
        raise InputError(f"{folders[0]} and {folders[1]} share no data set, variant, batch size and length")
    hashes = pd.concat([study.results[["dataset_arm", "data_hash"]] for study in (old, new)]).drop_duplicates()
    if len(changed := hashes.dataset_arm[hashes.dataset_arm.duplicated()]):
        raise InputError(f"{changed.iloc[0]}: the two folders hold different data under this name; renew {folders[0]}")


def compare(old_folder: Path, new_folder: Path, metrics: Sequence[str], tolerances: Tolerances) -> list[Change]:
    """Cells are matched by their labels, so the code and the settings may have changed."""
    old, new = load_results([old_folder]), load_results([new_folder])
    _check(old, new, (old_folder, new_folder), metrics)
    changes = list(_outcomes(old, new))
    for dataset in old.datasets:
        changes += _quality(old.where(dataset_arm=dataset), new.where(dataset_arm=dataset), metrics, tolerances.quality)
    if tolerances.speed is not None:
        changes += _speed(old, new, tolerances.speed)
    if all(change.verdict == NOT_COMPARED for change in changes):
        raise InputError(f"{old_folder} and {new_folder} have no score and no time that can be compared")
    return changes


def summary(changes: Sequence[Change], tolerances: Tolerances) -> str:
    caption = sentences(
        f"Means over seeds. Scores may be {100 * tolerances.quality:g}% worse.",
        "Speed is left out." if tolerances.speed is None else f"Training may take {100 * tolerances.speed:g}% longer.",
    )
    header = ["Data", *ROW_TITLES, "Measure", "Old", "New", "Change", "Verdict"]
    counts = Counter(change.verdict for change in changes)
    totals = [counted(counts.pop(REGRESSION, 0), "regression"), *(f"{count} {word}" for word, count in counts.items())]
    return f"{terminal(Table('changes', caption, header, [change.row for change in changes]))}\n{', '.join(totals)}."
