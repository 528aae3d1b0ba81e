"""The keys of a grid that say how long its runs are, and when they are evaluated."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bench.errors import InputError
from bench.grid.axes import axis, checked
from bench.grid.document import Node
from bench.settings import NUMBER

_COUNT = Annotated[int, Field(gt=0, le=10**9), NUMBER]
UNITS = {
    "epochs": _COUNT,
    "steps": _COUNT,
    "images": Annotated[int, Field(gt=0, le=10**11), NUMBER],
    "seconds": Annotated[float, Field(gt=0, le=10**8), NUMBER],
}
WHEN = "every", "equal_budgets"
"""These stand under `evaluate`."""


@dataclass(frozen=True)
class Timetable:
    unit: str
    lengths: list[float]
    every: tuple[float, str] | None
    equal_budgets: bool | None
    """Whether to add an evaluation at a budget that all rivals reach. None: unless a run has to train again for it."""


def _every(node: Node, unit: str) -> tuple[float, str]:
    text = node.text.strip().lower()
    if not (match := re.fullmatch(r"([\d_.]+(?:e\+?\d+)?)?\s*(epoch|step|image|second)s?", text)):
        raise node.error(f"every: should be like '5 epochs', '1000 steps' or '50000 images', not {node.plain()!r}")
    if (own := f"{match[2]}s") != unit and "seconds" in (own, unit):
        raise node.error(f"every: a grid by {unit} cannot be evaluated by {own}; give both in {unit}")
    try:
        count = float(match[1] or 1)
    except ValueError:
        raise node.error(f"every: '{match[1]}' is no number") from None
    return checked(Node(node.place, count), "every", UNITS[own]), own


def read_timetable(nodes: Mapping[str, Node], evaluate: Mapping[str, Node], start: str) -> Timetable:
    if len(given := [unit for unit in UNITS if unit in nodes]) != 1:
        place = nodes[given[-1]].place if given else start
        raise InputError(f"{place}: give exactly one of `epochs`, `steps`, `images` and `seconds`")
    (unit,), every, equal = given, evaluate.get("every"), evaluate.get("equal_budgets")
    return Timetable(
        unit,
        sorted(axis(nodes[unit], unit, UNITS[unit])),
        _every(every, unit) if every else None,
        checked(equal, "equal_budgets", bool) if equal else None,
    )
