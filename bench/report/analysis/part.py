"""`--only`: the part of the results that a report shows."""

from collections.abc import Sequence

import pandas as pd

from bench.store.choosing import matching
from bench.store.schema import Row

ROW, SEARCH = "report row", ["path", "dataset_arm", "variant_arm", "batch_size"]


def chosen(
    frames: Sequence[pd.DataFrame], rows: Sequence[Row], only: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The results that fit any of the conditions, with their scores and history. `rows` are the results in full.

    A search stays whole, or its budget would be misstated.
    """
    results, *others = frames
    numbered = [row | {ROW: index} for index, row in enumerate(rows)]
    kept = results.iloc[sorted({row[ROW] for each in only for row in matching(numbered, each)})]
    searches = results[results.role == "trial"].reset_index().merge(kept[SEARCH].drop_duplicates())
    results = results.loc[kept.index.union(searches["index"])]
    run = [*SEARCH, "run_id"]
    ends = results.groupby(run, dropna=False).d_steps.max().rename("end").reset_index()
    scores, history = (frame.merge(ends, on=run) for frame in others)
    return results, scores[~(scores.d_steps > scores.end)], history[~(history.d_steps > history.end)]
