"""Where a score lies between that of the run's untrained generator and that of real samples."""

import pandas as pd

from bench.store.metrics import BETTER

LEAST_PROGRESS = 0.25
"""The share of that way which a run must cover to have learnt."""


def with_references(scores: pd.DataFrame, protocol: list[str]) -> pd.DataFrame:
    """Adds `floor`, `untrained` and `bar`, each null where unknown. A distance without a floor has 0."""
    for column, keys in (("floor", [*protocol, "metric"]), ("untrained", [*protocol, "metric", "run_id"])):
        own = scores[scores.metric.astype(str).str.endswith(f"_{column}")]
        own = own.assign(metric=own.metric.astype(str).str.removesuffix(f"_{column}"), **{column: own.value})
        scores = scores.merge(own.drop_duplicates(keys)[[*keys, column]], "left", on=keys)
    floor = scores.floor.mask(scores.floor.isna() & scores.metric.map(BETTER).eq("lower"), 0)
    return scores.assign(bar=scores.untrained + LEAST_PROGRESS * (floor - scores.untrained))
