"""Tables of the scores under each budget, at equal times, and of the time to a target."""

from collections.abc import Iterator
from dataclasses import replace

from bench.report.analysis.budgets import Budgets, duration
from bench.report.analysis.contests import Contest
from bench.report.analysis.score_curves import Arm
from bench.report.analysis.wording import sentences
from bench.report.analysis.work import Work
from bench.report.render.cells import (
    INTERPOLATED,
    LEGEND,
    MISSING,
    ROW_TITLES,
    marked,
    number,
    over_seeds,
    pivot,
    reading_cell,
    rounded,
    whole,
)
from bench.report.render.document import Cell, Part, Table
from bench.report.sections.chapter import Chapter, section
from bench.report.sections.curves import timed_figures

AMOUNTS = {
    Work.IMAGES: ("Images", "At equal images"),
    Work.UPDATES: ("Updates", "At equal updates"),
    Work.TIME: ("Seconds", "At equal time"),
}


def _under(contest: Contest, work: Work, name: str) -> tuple[float | None, Cell]:
    """The amount that all arms had, and this one's score there."""
    if work in contest.equal:
        return contest.equal[work], over_seeds(contest.arms[name], bold=name == contest.verdict.winner)
    (check,) = (check for check in contest.checks if check.work is work)
    if name not in check.readings:
        return check.amount, Cell(MISSING)
    bold = check.verdict is not None and name == check.verdict.winner
    return check.amount, reading_cell(check.readings[name], contest.arms[name].failed, bold)


@section("Quality", 19)
def budget_tables(chapter: Chapter) -> Iterator[Table]:
    for comparable, contests in chapter.contests.items():
        cells: dict[tuple, Cell] = {}
        for contest in (contest for contest in contests if contest.checks):
            for name in contest.verdict.places:
                for work, (count, score) in AMOUNTS.items():
                    amount, cell = _under(contest, work, name)
                    row = name, contest.batch_size, contest.length
                    cells[*row, count] = (number if work is Work.TIME else whole)(amount)
                    cells[*row, score] = cell
        caption = sentences(
            f"{comparable.heading}, under three budgets on {chapter.dataset}: {comparable.protocol}.",
            "Each is the most real images, generator updates or training seconds that all variants reached.",
            LEGEND,
            INTERPOLATED,
            "A dash means that there was no evaluation by then. Bold: the winner under that budget.",
        )
        if cells:
            yield pivot(f"budgets-{comparable.metric}-{chapter.dataset}", caption, ROW_TITLES, cells)


def _at_time(budgets: Budgets, arm: Arm, limit: float) -> Cell:
    timed = budgets.timed
    if reading := budgets.at[limit].get(arm):
        return marked(reading_cell(reading, timed.failed.get(arm, 0)), arm in timed.contended)
    return Cell("ended" if duration(timed.arms[arm]) < limit else MISSING)


def equal_time_table(budgets: Budgets) -> Table:
    timed = budgets.timed
    rows: list[list[Cell | str]] = [
        [arm[0], whole(arm[1]), *(_at_time(budgets, arm, limit) for limit in budgets.at), number(duration(curves))]
        for arm, curves in timed.arms.items()
    ]
    caption = sentences(
        f"{timed.comparable.heading}, at equal training time on {timed.dataset}: {timed.comparable.protocol}.",
        LEGEND,
        INTERPOLATED,
        "A variant has no score before its first evaluation (a dash), or after its last (“ended”).",
        timed.note,
    )
    header = [*ROW_TITLES[:2], *(f"At {Work.TIME.amount(limit)}" for limit in budgets.at), "Ended at (s)"]
    return Table(f"equal-time-{timed.comparable.metric}-{timed.dataset}", caption, header, rows)


def target_table(budgets: Budgets) -> Table:
    timed = budgets.timed
    rows: list[list[Cell | str]] = []
    for arm, reaching in budgets.reaching.items():
        seeds, failed = reaching.by, timed.failed.get(arm, 0)
        after, by = reaching.after.median(), seeds.median()
        time = Cell("not reached" if by is None else rounded(by), {"": by})
        if after is not None and by is not None:
            time = replace(time, text=f"{rounded(after)} to {time.text}" if after else f"at most {time.text}")
        time = replace(time, numbers={"": by, "after": after})
        share = f"{len(seeds.values)} of {seeds.count}" + (f", {failed} failed" if failed else "")
        counts = {"": len(seeds.values), "of": seeds.count, "failed": failed}
        rows.append([arm[0], whole(arm[1]), marked(time, arm in timed.contended), Cell(share, counts)])
    caption = sentences(
        f"Training seconds to {timed.comparable.title} {budgets.target:,g} or better",
        f"on {timed.dataset}: {timed.comparable.protocol}. The time lies between the first evaluation that met the",
        "target and the one before. Seeds that never got there count as the slowest.",
        timed.note,
    )
    header = [*ROW_TITLES[:2], "Median seconds", "Seeds that got there"]
    return Table(f"time-to-target-{timed.comparable.metric}-{timed.dataset}", caption, header, rows)


@section("Quality against cost", 18)
def quality_for_time(chapter: Chapter) -> Iterator[Part]:
    for budgets in chapter.budgets:
        yield from timed_figures(budgets.timed)
        if budgets.at:
            yield equal_time_table(budgets)
        if budgets.reaching:
            yield target_table(budgets)
