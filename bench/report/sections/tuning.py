"""Random search: what a budget of trials or of time can be expected to find, and what it did find."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.report.analysis.comparable import ComparableScores, comparable_scores
from bench.report.analysis.seeds import Seeds, tally
from bench.report.analysis.settings import settings_of, spelled_out, varying
from bench.report.analysis.statistics import expected_best
from bench.report.analysis.study import ROW, LoadedResults
from bench.report.analysis.timing import timed_note
from bench.report.analysis.wording import listed, sentences
from bench.report.render.cells import LEGEND, MISSING, ROW_TITLES, number, over_seeds, whole
from bench.report.render.document import Cell, Picture, Table
from bench.report.render.lines import Lines
from bench.report.sections.chapter import Chapter, section
from bench.report.sections.curves import SECONDS
from bench.store.metrics import METRICS

EXPECTED = (
    "The mean of the best of so many trials, drawn with replacement from those that ran, all on one seed. "
    "A diverged trial counts as the worst score in its panel, and a failed one is left out."
)


def _curves(trials: pd.DataFrame, sign: int) -> pd.DataFrame:
    """A row per search and number of trials `x`."""
    trials = trials.assign(value=sign * trials.value)
    worst = trials.groupby(ROW[1:]).value.max()
    rows = []
    for (variant, batch_size, length), seeds in tally(trials, ROW, "value").items():
        scores = np.minimum(seeds.losses(), worst[batch_size, length])
        if seeds.values:
            best = sign * expected_best(list(scores))
            rows += [(variant, batch_size, length, *point) for point in enumerate(best, 1)]
    curves = pd.DataFrame(rows, columns=[*ROW, "x", "y"]).sort_values("batch_size", kind="stable")
    return curves.assign(panel="batch " + curves.batch_size.astype(str) + ", " + curves.length)


def _figures(
    search: LoadedResults, comparable: ComparableScores, trials: pd.DataFrame, dataset: str
) -> Iterator[Picture]:
    curves, label = _curves(trials, comparable.sign), f"expected best {comparable.title}"
    subject = f"Expected best {comparable.title} on {dataset} ({comparable.protocol}) against"
    caption = f"{subject} the number of trials. {EXPECTED}"
    yield Picture(f"tuning-by-trials-{dataset}", caption, Lines(curves, ("trials", label), x_ticks=True))
    counts = trials[trials.status != "failed"].groupby(ROW).size()
    for conditions, timings in search.timings.groupby("conditions", sort=False):
        costs = timings.groupby(ROW).train_seconds.agg(["mean", "size"])
        complete = costs["size"] == counts.reindex(costs.index)
        partly = list(costs[~complete].index.unique("variant_arm"))
        if not (timed := curves.merge(costs[complete].reset_index(), on=ROW)).empty:
            caption = sentences(
                f"{subject} time: the number of trials times their mean training time. {EXPECTED}",
                timed_note(conditions, timings),
                f"Left out, since only some of their trials were timed so: {listed(partly)}." if partly else "",
            )
            lines = Lines(timed.assign(x=timed.x * timed["mean"]), (SECONDS, label), x_logarithmic=None)
            yield Picture(f"tuning-by-time-{dataset}", caption, lines)


def _table(study: LoadedResults, comparable: ComparableScores, trials: pd.DataFrame, dataset: str) -> Table:
    winners = study.results[study.results.role == "winner"]
    same = study.scores.merge(comparable.scores[["metric", "features", "weights", "reference", "samples"]].head(1))
    fresh = (
        {}
        if same.empty
        else tally(ComparableScores(comparable.metric, comparable.title, same).valued(winners), ROW, "value")
    )
    rows: list[list[Cell | str]] = []
    for key, own in trials.groupby(ROW, sort=False):
        (seeds,), default = tally(own, [], "value").values(), tally(own[own.trial == 0], [], "value").get((), Seeds())
        won = winners[(winners.variant_arm == key[0]) & (winners.batch_size == key[1])]
        chosen = {name: each[name] for each in settings_of(won) for name in varying(settings_of(own))}
        rows.append(
            [
                key[0],
                whole(key[1]),
                key[2],
                *map(whole, (len(own), seeds.diverged, seeds.failed)),
                Cell("diverged", {"": None}) if default.diverged else number(default.mean),
                number(min(seeds.values, key=lambda value: comparable.sign * value, default=None)),
                over_seeds(fresh.get(key, Seeds())),
                MISSING if won.empty else f"trial {won.trial.iloc[0]:.0f}: {spelled_out(chosen)}",
            ]
        )
    caption = sentences(
        f"Random search on {dataset}. {comparable.heading}: {comparable.protocol}.",
        "“Defaults” and “Best trial” are single runs on the search seed, and the best is optimistic:",
        "quote the winner's score on fresh seeds.",
        LEGEND,
    )
    header = [*ROW_TITLES, "Trials", "Diverged", "Failed", "Defaults", "Best trial", "Fresh seeds", "Winning settings"]
    return Table(f"tuning-{dataset}", caption, header, rows)


@section("Tuning", 40, folded=True)
def tuning_parts(chapter: Chapter) -> Iterator[Table | Picture]:
    """By the score that chose the winner. Of several on points, that is the first that most trials have."""
    study, dataset = chapter.study, chapter.dataset
    if (search := study.search) is None:
        return
    counts = search.scores.groupby("metric").run_id.nunique()
    # Earlier releases tuned on points by the last two.
    names = [*(metric.name for metric in METRICS.values() if metric.tunes), "matched", "reverse_kl"]
    for comparable in comparable_scores(search.scores, [max(names, key=lambda name: counts.get(name, 0))]):
        if (trials := comparable.valued(search.results)).value.notna().any():
            yield _table(study, comparable, trials, dataset)
            yield from _figures(search, comparable, trials, dataset)
