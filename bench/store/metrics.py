"""What each metric is: its columns, which way is better, and what it needs.

A metric is declared above its function, in a file under `bench/metrics/scores/`. The declarations are read from the
source, so that tables and reports know them without importing torch; they must therefore hold only literals.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from bench.errors import InputError, unknown

F = TypeVar("F")
Better = Literal["lower", "higher"]
Data = Literal["images", "small images", "labelled images", "stacked images", "points"]


@dataclass(frozen=True)
class Metric:
    name: str
    about: str
    gives: Mapping[str, Better | None]
    """Its scores, and which way is better. Reports leave out those with None, such as a deviation."""
    needs: Literal["features", "classifier", "thumbnails", "miniatures", "histograms", "images"] = "features"
    """Of images: the chosen extractor's features, those of the data set's classifier, or something of their pixels."""
    applies_to: tuple[Data, ...] = ("images",)
    conditional: bool = False
    """Whether it needs the label that each sample was asked for. Other runs go without it."""
    comes_with: tuple[str, ...] = ()
    real_sets: Literal[0, 1, 2] = 1
    """Whose features it reads: none, the reference's, or also a second set's for a floor."""
    real_splits: tuple[Literal["training", "held_out"], ...] = ()
    """Further real images whose features it reads."""
    samples: int = 10_000
    """Of images, unless the grid says."""
    untrained: int = 0
    """If set, it scores the run's generator as it was before training, on at most so many samples."""
    monitored: bool = False
    """Whether each row of the history has it, wherever it needs no network."""
    ranks: str | None = None
    """Reports rank by it. Of the metrics with one word here, they take the one that most runs have."""
    tunes: bool = False
    """Whether a search picks its winner by it."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """For a score whose name is taken in `results.parquet`."""
    order: int = 100
    """Its place in tables."""
    revision: int = 1
    """Raising it, after a correction, has stored generators scored again."""
    compute: str = ""
    """`module:function`, from where it is declared."""

    def __call__(self, function: F) -> F:
        return function

    @property
    def needs_network(self) -> bool:
        return self.needs in ("features", "classifier")


def declared_in(path: Path) -> Iterator[Metric]:
    for function in (node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.FunctionDef)):
        for call in function.decorator_list:
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "Metric":
                keys = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
                keys["compute"] = f"bench.metrics.scores.{path.stem}:{function.name}"
                yield Metric(*map(ast.literal_eval, call.args), **keys)


_FILES = sorted((Path(__file__).parents[1] / "metrics" / "scores").glob("[!_]*.py"))
METRICS = {each.name: each for each in sorted((m for file in _FILES for m in declared_in(file)), key=lambda m: m.order)}
BETTER = {
    name: way for way in ("lower", "higher") for m in METRICS.values() for name, own in m.gives.items() if own == way
}
"""The scores that reports show, in their order."""
COLUMNS = {name: metric.columns.get(name, name) for metric in METRICS.values() for name in metric.gives}
UNTRAINED = {metric.name for metric in METRICS.values() if metric.untrained}
"""The metrics that only a run of ours can have, and a set of samples cannot."""
MONITORED = [name for metric in METRICS.values() if metric.monitored for name in metric.gives]


def sign_of(score: str) -> int:
    """By which a score is multiplied so that lower is better."""
    return -1 if BETTER[score] == "higher" else 1


def metric_names(asked: Iterable[str]) -> tuple[str, ...]:
    """A score or its column stands for the metric that gives it."""
    givers = {word: each for each in METRICS.values() for name in each.gives for word in (name, COLUMNS[name])}
    names: list[str] = []
    for name in (text.strip().lower().replace("-", "_") for text in asked):
        if (metric := METRICS.get(name) or givers.get(name)) is None:
            raise InputError(unknown("metric", name, METRICS))
        names += [metric.name, *metric_names(metric.comes_with)]
    return tuple(dict.fromkeys(names))
