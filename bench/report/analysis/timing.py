"""The conditions under which runs were timed."""

import pandas as pd

from bench.report.analysis.study import ROW, keys_of
from bench.report.analysis.wording import sentences

COMPETED = "Other processes competed for the device during some runs († in tables)."


def contended(timings: pd.DataFrame, columns: list[str]) -> set[tuple]:
    """The values of these columns for which some run had to share its device with other processes."""
    return set(keys_of(timings[timings.contended.eq(True)], columns))


def timed_note(conditions: str, timings: pd.DataFrame) -> str:
    return sentences(f"Timed on {conditions}.", COMPETED if contended(timings, ROW) else "")
