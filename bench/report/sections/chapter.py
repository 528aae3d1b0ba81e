"""A report has a chapter for each data set. A function marked with `section`, in any file here, adds to it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bench.report.analysis.budgets import Budgets
from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.contests import Contest
from bench.report.analysis.study import LoadedResults
from bench.report.render.document import Part


@dataclass(frozen=True)
class Chapter:
    dataset: str
    study: LoadedResults
    """Of that data set alone."""
    contests: dict[ComparableScores, list[Contest]]
    """For each score that variants are ranked by."""
    budgets: list[Budgets]
    batches: dict[int, LoadedResults]
    """The batch sizes that get figures of their own."""
    brief: bool
    """In a large report, which leaves out the figures that are least often needed."""


Maker = Callable[[Chapter], Iterable[Part]]


@dataclass(frozen=True)
class Section:
    heading: str
    order: int
    folded: bool
    make: Maker


SECTIONS: list[Section] = []


def section(heading: str, order: int, folded: bool = False) -> Callable[[Maker], Maker]:
    """Sections come in rising order, and neighbours with one heading share it. The page folds the details away."""

    def register(make: Maker) -> Maker:
        SECTIONS.append(Section(heading, order, folded, make))
        return make

    return register
