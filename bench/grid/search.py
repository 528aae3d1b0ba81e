"""A grid's `tune` key: ranges of settings, and the seeded trials drawn from them."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from bench.grid.axes import alternatives, checked, field_type
from bench.grid.document import Node
from bench.plugins.settings import Training
from bench.plugins.variant import Variant, options_model
from bench.settings import NUMBER, Frozen
from bench.store.plan import SEARCH_SEED


class Budget(Frozen):
    trials: Annotated[int, Field(ge=2, le=1000), NUMBER]
    seed: Annotated[int, Field(ge=0, lt=SEARCH_SEED), NUMBER] = 0

    @property
    def training_seed(self) -> int:
        return SEARCH_SEED + self.seed


def _is_whole(kind: Any) -> bool:
    return kind is int or any(map(_is_whole, getattr(kind, "__args__", ())))


def _from_range(node: Node, key: str, whole: bool, source: random.Random) -> float:
    if len(entries := node.mapping("range", ("log", "uniform"))) != 1:
        raise node.error(f"{key}: a range is {{log: [low, high]}} or {{uniform: [low, high]}}")
    ((scale, bounds),) = entries.items()
    low, high = checked(bounds, key, tuple[Annotated[float, NUMBER], Annotated[float, NUMBER]])
    if not low < high or (scale == "log" and low <= 0):
        raise node.error(f"{key}: needs bounds in rising order, and above 0 on a log scale")
    top, share = high + whole, source.random()
    value = low * (top / low) ** share if scale == "log" else low + (top - low) * share
    short = float(f"{value:.4g}")
    return math.floor(value) if whole else short if low < short < high else value


def _draw(node: Node, key: str, kind: Any, source: random.Random) -> Any:
    """A list is a choice, as it is a sweep elsewhere. A range may also stand for one item of `betas`."""

    def filled(part: Node) -> Node:
        if isinstance(part.value, list):
            return Node(part.place, [filled(item) for item in part.value])
        is_range = isinstance(part.value, dict)
        return Node(part.place, _from_range(part, key, _is_whole(kind), source)) if is_range else part

    values = [checked(filled(item), key, kind) for item in alternatives(node, node.items(key), kind)]
    return values[int(source.random() * len(values))]


def draw_trials(ranges: Mapping[str, Node], variant: type[Variant], budget: Budget) -> list[dict[str, Any]]:
    """The first trial changes nothing. Each key has a stream of its own, so all variants meet the same values,
    and more trials or keys leave the earlier draws as they were."""
    trials: list[dict[str, Any]] = [{} for _ in range(budget.trials)]
    for key, node in ranges.items():
        kind = field_type(Training if key in Training.model_fields else options_model(variant), key)
        source = random.Random(f"{budget.seed} {key}")
        for trial in trials[1:]:
            trial[key] = _draw(node, key, kind, source)
    return trials


@dataclass(frozen=True)
class Search:
    budget: Budget
    ranges: dict[str, Node]
    """For every variant that has the key and does not set it in its own entry."""


def read_search(node: Node) -> Search:
    entry = dict(node.mapping("`tune`", ["ranges", *Budget.model_fields]))
    ranges = entry.pop("ranges").mapping("`ranges`") if "ranges" in entry else {}
    if "trials" not in entry:
        raise node.error("`tune` needs `trials`, the number of settings to try for each variant")
    return Search(Budget(**{key: checked(value, key, field_type(Budget, key)) for key, value in entry.items()}), ranges)
