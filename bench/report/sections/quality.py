"""Tables of sample quality. Scores under different protocols never share a column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from bench.report.analysis.comparable import ComparableScores, comparable_scores
from bench.report.analysis.contests import Contest
from bench.report.analysis.seeds import tally
from bench.report.analysis.statistics import seeds_needed
from bench.report.analysis.study import ROW, LoadedResults
from bench.report.analysis.wording import sentences
from bench.report.render.cells import LEGEND, MISSING, ROW_TITLES, over_seeds, pivot, whole
from bench.report.render.document import Cell, Table
from bench.report.sections.arms import differences_note, tuning_note
from bench.report.sections.chapter import Chapter, section

UPDATES = "Generator updates"
CAVEATS = {
    "matched": "It is the share of samples near a mode, with no mode counted beyond its share of the data.",
    "modes": "A smear that touches every mode scores well too.",
    "high_quality": "It is the share of samples near a mode, so a generator that keeps one mode scores well too.",
}


def _updates(rows: pd.DataFrame, keys: Sequence[str]) -> dict[tuple, Cell]:
    """A range where tuning or a changing schedule gave the seeds different counts."""
    cells = {}
    for key, seeds in tally(rows, keys, "g_steps").items():
        low, high = min(seeds.values, default=None), max(seeds.values, default=None)
        cells[key] = whole(low) if low == high else replace(whole(low), text=f"{low:,.0f}–{high:,.0f}")
    return cells


def _by_dataset(name: str, caption: str, rows: pd.DataFrame, cells: dict[tuple, Cell]) -> Table:
    """Variants by data sets, and then the generator updates behind each column."""
    datasets, updates = list(rows.dataset_arm.unique()), _updates(rows, [*ROW, "dataset_arm"])
    table = pivot(name, caption, ROW_TITLES, cells)
    body = []
    for key, row in zip(dict.fromkeys(key[:-1] for key in cells), table.rows, strict=True):
        counts = [updates.get((*key, dataset), Cell(MISSING)) for dataset in datasets]
        numbers = {dataset: count.order for dataset, count in zip(datasets, counts, strict=True)}
        texts = [count.text for count in counts]
        body.append([*row, Cell(" / ".join(texts if len(set(texts)) > 1 else texts[:1]), numbers)])
    return replace(table, header=[*table.header, UPDATES], rows=body)


def _verdict_note(contests: Sequence[Contest]) -> str:
    leads = [contest.verdict.lead for contest in contests if contest.verdict.lead]
    if any(lead.holds for lead in leads):
        return "Bold: ahead of every other variant at that batch size, by an exact rank test corrected over the report."
    if any(lead.adjusted is not None for lead in leads):
        return "The seeds support no winner."
    return f"Too few seeds to tell a winner: that takes {seeds_needed()} for each variant." if leads else ""


def headline_tables(
    study: LoadedResults, headlines: Sequence[ComparableScores], contests: Sequence[Contest]
) -> Iterator[Table]:
    """The score at the end of training."""
    for comparable in headlines:
        if (rows := comparable.final(study)).empty:
            continue
        held = [contest for contest in contests if contest.comparable is comparable]
        winners = {(each.verdict.winner, each.batch_size, each.length, each.dataset) for each in held}
        seeds = tally(rows, [*ROW, "dataset_arm"], "value")
        cells = {key: over_seeds(each, bold=key in winners) for key, each in seeds.items()}
        caption = sentences(
            f"{comparable.heading}, at the end of training: {comparable.protocol}.",
            LEGEND,
            CAVEATS.get(comparable.metric, ""),
            _verdict_note(held),
            differences_note(rows),
            tuning_note(study, rows),
            comparable.floors(study),
        )
        yield replace(_by_dataset(f"{comparable.metric}-final", caption, rows, cells), main=True)


def best_tables(study: LoadedResults, headlines: Sequence[ComparableScores]) -> Iterator[Table]:
    for comparable in headlines:
        if (rows := comparable.final(study)).best.isna().all():
            continue
        caption = sentences(
            f"{comparable.heading}, at each run's best evaluation: {comparable.protocol}.",
            "The score itself chose the evaluation, so this is optimistic, and no winner is declared on it.",
            LEGEND,
            differences_note(rows),
            tuning_note(study, rows),
        )
        cells = {key: over_seeds(seeds) for key, seeds in tally(rows, [*ROW, "dataset_arm"], "best").items()}
        yield _by_dataset(f"{comparable.metric}-best", caption, rows, cells)


@section("Quality", 21)
def metric_tables(chapter: Chapter) -> Iterator[Table]:
    """Every metric at every length; a table for each sample count and reference."""
    study, dataset = chapter.study, chapter.dataset
    for _, scores in study.scores.groupby(["samples", "reference"], sort=False):
        cells: dict[tuple, Cell] = {}
        notes: dict[str, list[str]] = {}
        for comparable in comparable_scores(scores):
            taken = any(comparable.title in titles for titles in notes.values())
            title = (
                f"{comparable.title}, weights {comparable.scores.weights.iloc[0][:8]}" if taken else comparable.title
            )
            if not (rows := comparable.valued(study.results)).empty:
                cells |= {(*key, UPDATES): cell for key, cell in _updates(rows, ROW).items()}
                cells |= {(*key, title): over_seeds(seeds) for key, seeds in tally(rows, ROW, "value").items()}
                notes.setdefault(comparable.protocol, []).append(title)
        if cells:
            protocols = (f"{', '.join(titles)}: {text}." for text, titles in notes.items())
            caption = sentences(f"Every score on {dataset}.", *protocols, LEGEND)
            yield pivot(f"scores-{dataset}", caption, ROW_TITLES, cells)
