"""Tables of time and throughput, by batch size and length."""

from collections.abc import Iterator

import pandas as pd

from bench.report.analysis.seeds import tally
from bench.report.analysis.study import ROW
from bench.report.analysis.timing import contended, timed_note
from bench.report.analysis.wording import sentences
from bench.report.render.cells import LEGEND, ROW_TITLES, marked, number, over_seeds, pivot, whole
from bench.report.render.document import Cell, Table
from bench.report.sections.chapter import Chapter, section

EVALUATIONS, PER_SAMPLE = "Network evaluations per sample", "Seconds per sample"


def sampling_cells(rows: pd.DataFrame) -> dict[tuple, Cell]:
    """What one sample costs, by row and title. The time is left out unless all were timed alike."""
    rows = rows[rows.network_evaluations.notna()]
    cells = {(*key, EVALUATIONS): whole(seeds.mean) for key, seeds in tally(rows, ROW, "network_evaluations").items()}
    if rows.conditions.nunique() == 1:
        shared, times = contended(rows, ROW), tally(rows, ROW, "sample_seconds")
        cells |= {(*key, PER_SAMPLE): marked(number(seeds.mean), key in shared) for key, seeds in times.items()}
    return cells


@section("Time and speed", 52, folded=True)
def sampling_tables(chapter: Chapter) -> Iterator[Table]:
    study, dataset = chapter.study, chapter.dataset
    for conditions, rows in study.timings.merge(study.final[ROW].drop_duplicates()).groupby("conditions", sort=False):
        if cells := sampling_cells(rows):
            caption = sentences(
                f"The cost of a sample on {dataset}: the passes through the generator, and the mean time when samples",
                "are drawn in batches.",
                timed_note(conditions, rows),
            )
            yield pivot(f"sampling-{dataset}", caption, ROW_TITLES, cells)


@section("Time and speed", 51, folded=True)
def time_tables(chapter: Chapter) -> Iterator[Table]:
    study, dataset = chapter.study, chapter.dataset
    failed = study.results[study.results.status == "failed"]
    for conditions, timings in study.timings.groupby("conditions", sort=False):
        rows = pd.concat([timings, failed.merge(timings[ROW[:2]].drop_duplicates())])
        rows["throughput"] = rows.images_seen / rows.train_seconds.where(rows.train_seconds > 0)
        shared = contended(rows, ROW)
        for name, column, what in (
            ("time", "train_seconds", f"Training seconds on {dataset}, without set-up and evaluation."),
            ("throughput", "throughput", f"Real samples trained on per second, on {dataset}."),
        ):
            cells = {key: marked(over_seeds(seeds), key in shared) for key, seeds in tally(rows, ROW, column).items()}
            caption = sentences(what, LEGEND, timed_note(conditions, rows))
            yield pivot(f"{name}-{dataset}", caption, ROW_TITLES[:2], cells)
