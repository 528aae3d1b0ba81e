"""Tables of the scores at equal times, and of the time to a target."""

from dataclasses import replace

from bench.report.analysis.budgets import Budgets, duration
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.tracks import Arm, Race
from bench.report.analysis.wording import sentences
from bench.report.render.cells import LEGEND, ROW_TITLES, marked, number, over_seeds, rounded, whole
from bench.report.render.document import Cell, Table


def _seed_cell(race: Race, arm: Arm, seeds: Seeds) -> Cell:
    return marked(over_seeds(replace(seeds, failed=race.failed.get(arm, 0))), arm in race.contended)


def equal_time_table(budgets: Budgets) -> Table:
    race = budgets.race
    rows: list[list[Cell | str]] = [
        [
            arm[0],
            whole(arm[1]),
            *(_seed_cell(race, arm, arms[arm]) for arms in budgets.within.values()),
            number(duration(tracks)),
        ]
        for arm, tracks in race.arms.items()
    ]
    caption = sentences(
        f"{race.scale.heading}, at equal training time on {race.dataset}: {race.scale.protocol}.",
        "Each seed gives its last evaluation within the time, so an arm that ended sooner keeps its final score;",
        "a dash means that some seed had none yet.",
        LEGEND,
        race.note,
    )
    header = [*ROW_TITLES[:2], *(f"Within {limit:,g} s" for limit in budgets.within), "Ended at (s)"]
    return Table(f"equal-time-{race.scale.metric}-{race.dataset}", caption, header, rows)


def target_table(budgets: Budgets) -> Table:
    race = budgets.race
    rows: list[list[Cell | str]] = []
    for arm, seeds in budgets.reaching.items():
        median, failed = seeds.median(), race.failed.get(arm, 0)
        time = Cell("not reached" if median is None else rounded(median), {"": median})
        share = f"{len(seeds.values)} of {seeds.count}" + (f", {failed} failed" if failed else "")
        counts = {"": len(seeds.values), "of": seeds.count, "failed": failed}
        rows.append([arm[0], whole(arm[1]), marked(time, arm in race.contended), Cell(share, counts)])
    caption = sentences(
        f"Training seconds until the first evaluation with {race.scale.title} {budgets.target:,g} or better",
        f"on {race.dataset}: {race.scale.protocol}. Seeds that never got there count as the slowest.",
        race.note,
    )
    header = [*ROW_TITLES[:2], "Median seconds", "Seeds that got there"]
    return Table(f"time-to-target-{race.scale.metric}-{race.dataset}", caption, header, rows)
