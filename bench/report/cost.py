"""Tables of time and throughput, by batch size and length."""

from collections.abc import Iterator

import pandas as pd

from bench.report.cells import LEGEND, ROW_TITLES, marked, over_seeds, pivot
from bench.report.document import Table, sentences
from bench.report.seeds import tally
from bench.report.study import ROW, Study, keys_of


def contended(timings: pd.DataFrame, columns: list[str]) -> set[tuple]:
    """The values of these columns for which some run had to share its device with other processes."""
    return set(keys_of(timings[timings.contended.eq(True)], columns))


def timed_note(conditions: str, timings: pd.DataFrame) -> str:
    shared = "Other processes competed for the device during some runs († in tables)."
    return sentences(f"Timed on {conditions}.", shared if contended(timings, ROW) else "")


def time_tables(study: Study, dataset: str) -> Iterator[Table]:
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
