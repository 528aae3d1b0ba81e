"""The scores under each budget and at equal times, and the time to a target."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bench.report.analysis.budgets import Budgets, duration
from bench.report.analysis.contests import Contest
from bench.report.analysis.score_curves import Arm
from bench.report.analysis.statistics import Verdict
from bench.report.analysis.wording import listed, sentences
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
from bench.report.render.document import Cell, Finding, Findings, Part, Picture, Table
from bench.report.render.dots import Dots, Panel
from bench.report.sections.chapter import Chapter, section
from bench.report.sections.curves import step_figures, timed_figures
from bench.report.sections.findings import time_findings

UNITS = {Work.IMAGES: "real images", Work.UPDATES: "generator updates", Work.TIME: "of training"}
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


def _panels(contest: Contest) -> Iterator[Panel]:
    def title(amounts: Mapping[Work, float], verdict: Verdict) -> str:
        at = listed([f"{work.amount(amount)} {UNITS[work]}" for work, amount in amounts.items()])
        return f"At {at}" + f": {verdict.winner} wins" * bool(verdict.winner)

    yield Panel(title(contest.equal, contest.verdict), contest.arms)
    for check in contest.checks:
        if check.verdict and check.amount is not None:
            seeds = {name: reading.seeds for name, reading in check.readings.items()}
            between = frozenset(name for name, reading in check.readings.items() if reading.interpolated)
            yield Panel(title({check.work: check.amount}, check.verdict), seeds, between)
        else:
            yield Panel(f"Not checked at equal {check.work.title}", {})


def seed_figures(chapter: Chapter) -> Iterator[Picture]:
    for comparable, contests in chapter.contests.items():
        for contest in contests:
            if len(contest.verdict.places) < 2 or contest.batch_size not in chapter.batches:
                continue
            panels, floor = list(_panels(contest)), comparable.floor(chapter.dataset)
            caption = sentences(
                f"{comparable.heading}, on {chapter.dataset} at batch {contest.batch_size}: {comparable.protocol}.",
                f"Each dot is one seed. The first panel is at the end of training, after {contest.length}.",
                "The others stop all runs at the most that every variant reached." * (len(panels) > 1),
                "Hollow dots are interpolated between two evaluations." * any(each.interpolated for each in panels),
                "The dashed line is the score of real samples." * (floor is not None),
            )
            dots = Dots(list(contest.verdict.places), panels, comparable.heading, floor)
            yield Picture(f"{comparable.metric}-by-seed-{chapter.dataset}-batch-{contest.batch_size}", caption, dots)


@section("Quality against cost", 17)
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
def curve_figures(chapter: Chapter) -> Iterator[Part]:
    for comparable in chapter.contests:
        yield from step_figures(chapter, comparable)
    for budgets in chapter.budgets:
        yield from timed_figures(chapter, budgets.timed)


@section("Scores at equal time", 19, folded=True)
def timed_tables(chapter: Chapter) -> Iterator[Part]:
    contests = [contest for own in chapter.contests.values() for contest in own]
    twins = {(twin, contest.batch_size) for contest in contests for twin in contest.twins}
    void = all(contest.verdict.is_void for contest in contests)
    for budgets in chapter.budgets:
        if not void and (texts := list(time_findings(budgets, twins, len(chapter.budgets) > 1))):
            yield Findings("By training time", list(map(Finding, texts)))
        if budgets.at:
            yield equal_time_table(budgets)
        if budgets.reaching:
            yield target_table(budgets)
