"""Where a score lies between that of the run's untrained generator and that of real samples."""

import pandas as pd

from bench.store.metrics import BETTER

LEAST_PROGRESS = 0.25
"""The share of that way which a run must cover to have learnt."""
OWN_PROGRESS = {"hellinger": 0.1}
"""This distance is bounded, and falls late: a generator with one sharp mode of eight has covered a sixth of it."""


def with_references(scores: pd.DataFrame, protocol: list[str]) -> pd.DataFrame:
    """Adds `floor`, `untrained` and `bar`, each null where unknown. A distance without a floor has 0."""
    for column, keys in (("floor", [*protocol, "metric"]), ("untrained", [*protocol, "metric", "run_id"])):
        own = scores[scores.metric.astype(str).str.endswith(f"_{column}")]
        own = own.assign(metric=own.metric.astype(str).str.removesuffix(f"_{column}"), **{column: own.value})
        scores = scores.merge(own.drop_duplicates(keys)[[*keys, column]], "left", on=keys)
    floor = scores.floor.mask(scores.floor.isna() & scores.metric.map(BETTER).eq("lower"), 0)
    share = scores.metric.map(OWN_PROGRESS).astype(float).fillna(LEAST_PROGRESS)
    return scores.assign(bar=scores.untrained + share * (floor - scores.untrained))
