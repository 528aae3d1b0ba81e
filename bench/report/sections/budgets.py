"""Tables of the scores at equal times, and of the time to a target."""

from collections.abc import Iterator
from dataclasses import replace

from bench.report.analysis.budgets import Budgets, duration
from bench.report.analysis.score_curves import Arm, TimedCurves
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.wording import sentences
from bench.report.render.cells import LEGEND, ROW_TITLES, marked, number, over_seeds, rounded, whole
from bench.report.render.document import Cell, Part, Table
from bench.report.sections.chapter import Chapter, section
from bench.report.sections.curves import timed_figures


def _seed_cell(timed: TimedCurves, arm: Arm, seeds: Seeds) -> Cell:
    return marked(over_seeds(replace(seeds, failed=timed.failed.get(arm, 0))), arm in timed.contended)


def equal_time_table(budgets: Budgets) -> Table:
    timed = budgets.timed
    rows: list[list[Cell | str]] = [
        [
            arm[0],
            whole(arm[1]),
            *(_seed_cell(timed, arm, arms[arm]) for arms in budgets.within.values()),
            number(duration(seed_curves)),
        ]
        for arm, seed_curves in timed.arms.items()
    ]
    caption = sentences(
        f"{timed.comparable.heading}, at equal training time on {timed.dataset}: {timed.comparable.protocol}.",
        "Each seed gives its last evaluation within the time, so an arm that ended sooner keeps its final score;",
        "a dash means that some seed had none yet.",
        LEGEND,
        timed.note,
    )
    header = [*ROW_TITLES[:2], *(f"Within {limit:,g} s" for limit in budgets.within), "Ended at (s)"]
    return Table(f"equal-time-{timed.comparable.metric}-{timed.dataset}", caption, header, rows)


def target_table(budgets: Budgets) -> Table:
    timed = budgets.timed
    rows: list[list[Cell | str]] = []
    for arm, seeds in budgets.reaching.items():
        median, failed = seeds.median(), timed.failed.get(arm, 0)
        time = Cell("not reached" if median is None else rounded(median), {"": median})
        share = f"{len(seeds.values)} of {seeds.count}" + (f", {failed} failed" if failed else "")
        counts = {"": len(seeds.values), "of": seeds.count, "failed": failed}
        rows.append([arm[0], whole(arm[1]), marked(time, arm in timed.contended), Cell(share, counts)])
    caption = sentences(
        f"Training seconds until the first evaluation with {timed.comparable.title} {budgets.target:,g} or better",
        f"on {timed.dataset}: {timed.comparable.protocol}. Seeds that never got there count as the slowest.",
        timed.note,
    )
    header = [*ROW_TITLES[:2], "Median seconds", "Seeds that got there"]
    return Table(f"time-to-target-{timed.comparable.metric}-{timed.dataset}", caption, header, rows)


@section("Quality for the time", 30)
def quality_for_time(chapter: Chapter) -> Iterator[Part]:
    for budgets in chapter.budgets:
        yield from timed_figures(budgets.timed)
        yield equal_time_table(budgets)
        yield target_table(budgets)
