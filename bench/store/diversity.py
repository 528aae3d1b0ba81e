"""What a row of the results says about mode collapse, from its pixels and from its classes or modes together."""

import math
from collections.abc import Mapping
from typing import Any, Literal

Verdict = Literal[
    "collapsed",
    "never diverse",
    "lacks classes",
    "lacks modes",
    "lacks variety",
    "no collapse",
    "classes not checked",
    "too short to tell",
]
FROM_SCORES: tuple[Verdict, ...] = "lacks classes", "lacks modes", "lacks variety"
ALARMS: tuple[Verdict, ...] = "collapsed", "never diverse", *FROM_SCORES
CROWDED = 1 / 3
"""The `spacing` below which samples repeat each other."""


def _number(value: Any) -> float:
    """NaN for each kind of null. That of pandas refuses the conversion, as None does."""
    try:
        return float(value)
    except TypeError:
        return math.nan


def verdict(row: Mapping[str, Any]) -> Verdict | None:
    """Pixels alone miss most lost classes, so "no collapse" needs a count of those. None if nothing was measured."""
    names = "collapsed", "never_diverse", "class_coverage", "modes_missing", "spacing"
    collapsed, never_diverse, coverage, missing, spacing = (_number(row.get(name)) for name in names)
    cases: dict[Verdict, bool] = {
        "collapsed": collapsed == 1,
        "never diverse": never_diverse == 1,
        "lacks classes": coverage < 1,
        "lacks modes": missing > 0,
        "lacks variety": spacing < CROWDED,
        "no collapse": missing == 0 or (coverage == 1 and collapsed == 0),
        "classes not checked": collapsed == 0,
        "too short to tell": coverage == 1 and not isinstance(row.get("source"), str),
    }
    return next((name for name, holds in cases.items() if holds), None)


def diversity_columns(row: Mapping[str, Any]) -> dict[str, Any]:
    """The verdict. Where it is an alarm that the pixels missed, `collapsed` is null, so that it never reads false."""
    found = verdict(row)
    return {"diversity": found} | ({"collapsed": None} if found in FROM_SCORES else {})
