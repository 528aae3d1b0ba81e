"""What a row of the results says about mode collapse, from its pixels and from its classes or modes together."""

import math
from collections.abc import Mapping
from typing import Any, Literal

Verdict = Literal[
    "collapsed",
    "never diverse",
    "lacks classes",
    "lacks modes",
    "no collapse",
    "classes not checked",
    "too short to tell",
]
ALARMS: tuple[Verdict, ...] = "collapsed", "never diverse", "lacks classes", "lacks modes"


def _number(value: Any) -> float:
    """NaN for each kind of null. That of pandas refuses the conversion, as None does."""
    try:
        return float(value)
    except TypeError:
        return math.nan


def verdict(row: Mapping[str, Any]) -> Verdict | None:
    """Pixels alone miss most lost classes, so "no collapse" needs a count of those. None if nothing was measured."""
    names = "collapsed", "never_diverse", "class_coverage", "modes_missing"
    collapsed, never_diverse, coverage, missing = (_number(row.get(name)) for name in names)
    cases: dict[Verdict, bool] = {
        "collapsed": collapsed == 1,
        "never diverse": never_diverse == 1,
        "lacks classes": coverage < 1,
        "lacks modes": missing > 0,
        "no collapse": missing == 0 or (coverage == 1 and collapsed == 0),
        "classes not checked": collapsed == 0,
        "too short to tell": coverage == 1 and not isinstance(row.get("source"), str),
    }
    return next((name for name, holds in cases.items() if holds), None)


def diversity_columns(row: Mapping[str, Any]) -> dict[str, Any]:
    """The verdict. Where it is an alarm that the pixels missed, `collapsed` is null, so that it never reads false."""
    found = verdict(row)
    return {"diversity": found} | ({"collapsed": None} if found in ("lacks classes", "lacks modes") else {})
