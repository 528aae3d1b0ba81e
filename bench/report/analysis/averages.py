"""Scores of weight averages, which releases up to 0.3 took with the live generator's buffers."""

import json
from collections.abc import Iterator

import pandas as pd

from bench.report.analysis.wording import counted
from bench.store.protocol import EMA_REVISION
from bench.store.schema import OF_SAMPLES

COLUMN = "ema_revision"


def with_revisions(*frames: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Format 1 has no such column. It stays null for runs without a weight average. The results come first."""
    results = frames[0]
    averaging = [text for text in results.settings.unique() if json.loads(text).get("ema")]
    runs = results.run_id[results.settings.isin(averaging)]
    for frame in frames:
        yield frame.assign(
            **{COLUMN: frame[COLUMN].astype(float).mask(frame[COLUMN].isna() & frame.run_id.isin(runs), 1)}
        )


def is_outdated(frame: pd.DataFrame, within: list[str]) -> pd.Series:
    """Whether a later revision stands beside the row, which it must not be pooled or ranked with."""
    return frame[COLUMN] < frame.groupby(within, dropna=False)[COLUMN].transform("max")


def without_outdated_distances(history: pd.DataFrame) -> pd.DataFrame:
    outdated = is_outdated(history, ["dataset_arm"])
    return history.assign(**{name: history[name].mask(outdated) for name in OF_SAMPLES}) if outdated.any() else history


def notices(scores: pd.DataFrame) -> Iterator[str]:
    """Of the scores before any is left out."""
    newest = scores.dropna(subset=COLUMN).groupby(["run_id", "d_steps"])[COLUMN].max()
    if runs := newest[newest < EMA_REVISION].index.get_level_values("run_id").nunique():
        yield (
            f"The weight averages of {counted(runs, 'run')} were scored by release 0.3 or earlier, with batch "
            "statistics that do not fit them. Running the grid corrects them; until then they are left out wherever "
            "corrected scores exist"
        )
