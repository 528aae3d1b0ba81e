"""Tables of sample quality. Scores under different protocols never share a column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from bench.report.analysis.comparable import ON_MIXTURES, ComparableScores, comparable_scores
from bench.report.analysis.contests import Contest
from bench.report.analysis.seeds import tally
from bench.report.analysis.statistics import seeds_needed
from bench.report.analysis.study import ROW, LoadedResults
from bench.report.analysis.wording import sentences
from bench.report.render.cells import LEGEND, MISSING, ROW_TITLES, over_seeds, pivot, single, whole
from bench.report.render.document import Cell, Table
from bench.report.sections.arms import differences_note, tuning_note
from bench.report.sections.chapter import Chapter, section
from bench.report.sections.cost import sampling_cells
from bench.report.sections.verdicts import budget_note

UPDATES = "Generator updates"
REAL = "real samples"
CAVEATS = {
    "hellinger": "It is the distance to the true mixture, from 0 to 1, and rises with both blur and lost modes.",
    "modes_covered": "A mode counts if it has a fifth of its due share of the samples, which noise does not reach.",
    "class_accuracy": "It is the share of samples that a classifier of real data puts into the class asked for.",
    "intra_fid": "It is the mean over the classes of the distance between their generated and their real images.",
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


def _joined(cells: dict[str, Cell]) -> Cell:
    """One for each data set, in one cell."""
    texts = [cell.text for cell in cells.values()]
    numbers = {dataset: cell.order for dataset, cell in cells.items()}
    return Cell(" / ".join(texts if len(set(texts)) > 1 else texts[:1]), numbers)


def _by_dataset(name: str, caption: str, rows: pd.DataFrame, cells: dict[tuple, Cell]) -> Table:
    """Variants by data sets, and then the generator updates behind each column.

    Beside a model that takes several passes for a sample, the cost of a sample follows, since that is the trade.
    """
    costs = {
        dataset: {(*key, UPDATES): cell for key, cell in _updates(own, ROW).items()}
        | (sampling_cells(own) if rows.network_evaluations.max() > 1 else {})
        for dataset, own in rows.groupby("dataset_arm", sort=False)
    }
    table, titles = pivot(name, caption, ROW_TITLES, cells), {key[-1]: None for own in costs.values() for key in own}
    body = [
        [*row, *(_joined({on: own.get((*key, title), Cell(MISSING)) for on, own in costs.items()}) for title in titles)]
        for key, row in zip(dict.fromkeys(key[:-1] for key in cells), table.rows, strict=True)
    ]
    return replace(table, header=[*table.header, *titles], rows=body)


def _outside_rows(study: LoadedResults, comparable: ComparableScores, table: Table) -> Iterator[list[Cell | str]]:
    for name, own in comparable.outside(study).groupby("variant_arm", sort=False):
        values = dict(zip(own.dataset_arm, own.value, strict=True))
        yield [name, MISSING, MISSING, *(single(values.get(title)) for title in table.header[len(ROW_TITLES) :])]


def _real_rows(comparable: ComparableScores, table: Table) -> Iterator[list[Cell | str]]:
    """On a mixture, where the score of real samples is the best that a generator can have."""
    floors = [comparable.floor(dataset) for dataset in table.header[len(ROW_TITLES) :]]
    if comparable.metric in ON_MIXTURES and any(floor is not None for floor in floors):
        yield [REAL, MISSING, MISSING, *map(single, floors)]


def _verdict_note(contests: Sequence[Contest]) -> str:
    leads = [contest.verdict.lead for contest in contests if contest.verdict.lead]
    if any(lead.holds for lead in leads):
        return "Bold: ahead of every other variant at that batch size, by an exact rank test corrected over the report."
    if any(lead.adjusted is not None for lead in leads):
        return "The seeds support no winner."
    return f"Too few seeds to tell a winner: that needs {seeds_needed()} for each variant." if leads else ""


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
            "It does not rank the variants." * (not comparable.ranks),
            budget_note(held),
            _verdict_note(held),
            differences_note(rows),
            tuning_note(study, rows),
            comparable.floors(study),
        )
        table = _by_dataset(f"{comparable.metric}-final", caption, rows, cells)
        yield replace(
            table,
            rows=[*table.rows, *_outside_rows(study, comparable, table), *_real_rows(comparable, table)],
            main=True,
        )


def best_tables(
    study: LoadedResults, headlines: Sequence[ComparableScores], contests: Sequence[Contest]
) -> Iterator[Table]:
    for comparable in headlines:
        if (rows := comparable.final(study)).best.isna().all():
            continue
        caption = sentences(
            f"{comparable.heading}, at each run's best evaluation: {comparable.protocol}.",
            budget_note([contest for contest in contests if contest.comparable is comparable]),
            "The score itself chose the evaluation, so this is optimistic, and no winner is declared on it.",
            LEGEND,
            differences_note(rows),
            tuning_note(study, rows),
        )
        cells = {key: over_seeds(seeds) for key, seeds in tally(rows, [*ROW, "dataset_arm"], "best").items()}
        yield _by_dataset(f"{comparable.metric}-best", caption, rows, cells)


@section("Tests and all scores", 21, folded=True)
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
                for row in comparable.outside(study).itertuples():
                    cells[row.variant_arm, MISSING, MISSING, title] = single(row.value)
                notes.setdefault(comparable.protocol, []).append(title)
        if cells:
            protocols = (f"{', '.join(titles)}: {text}." for text, titles in notes.items())
            caption = sentences(f"Every score on {dataset}.", *protocols, LEGEND)
            yield pivot(f"scores-{dataset}", caption, ROW_TITLES, cells)
