"""Each arm against its baseline: the bases by rows, and what was added to them by columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.contests import Contest
from bench.report.analysis.settings import Settings, settings_by_arm, spelled_out, varying
from bench.report.analysis.statistics import LEVEL, change_margin
from bench.report.analysis.study import LoadedResults
from bench.report.analysis.timing import contended
from bench.report.analysis.wording import sentences
from bench.report.analysis.work import Work
from bench.report.render.cells import MISSING, ROW_TITLES, marked, over_seeds, pivot, rounded, single
from bench.report.render.document import Cell, Table
from bench.report.sections.verdicts import budget_note


def _addition(contest: Contest, swept: Sequence[str]) -> str:
    """Such as "ada + lecam (weight 0.1)". Of an add-on's own settings, only those that the grid varies."""
    settings = settings_by_arm(contest.rows)
    ours, base = settings[contest.subject], settings[str(contest.baseline)]
    keys = [key for key in ours if (ours[key] != base[key] if key in base else key in swept)]
    new = [name for name in ours["addons"] if name not in base["addons"]]
    own: dict[str, Settings] = {name: {} for name in ["", *new]}
    for key in (key for key in keys if key != "addons"):
        name, _, setting = key.rpartition(".")
        own[name if name in own else ""][setting if name in own else key] = ours[key]
    added = [name + f" ({spelled_out(own[name])})" * bool(own[name]) for name in new]
    removed = [f"without {name}" for name in base["addons"] if name not in ours["addons"]]
    return ", ".join(filter(None, [" + ".join(added), *removed, spelled_out(own[""]) * bool(own[""])]))


def _columns(contests: Sequence[Contest]) -> list[str]:
    """By what was added, so that several bases share a column; by the arm's name where that would not tell it."""
    swept = varying(settings_by_arm(contest.rows)[contest.subject] for contest in contests)
    titles = [
        _addition(contest, swept)
        if contest.rows.objective.nunique() == 1 or contest.rows.variant.nunique() == 1
        else ""
        for contest in contests
    ]
    places = [(each.baseline, each.terms, title) for each, title in zip(contests, titles, strict=True)]
    counts = Counter(places)
    return [
        place[-1] if place[-1] and counts[place] == 1 else contest.subject
        for contest, place in zip(contests, places, strict=True)
    ]


def _added_time(contest: Contest) -> float | None:
    """As a share of the baseline's, for each real image, so that it also holds where the length is in seconds."""
    rows = contest.rows[contest.rows.status == "ok"]
    pace = (rows[Work.TIME.value] / rows[Work.IMAGES.value]).groupby(rows.variant_arm).median().dropna()
    if len(pace) < 2 or rows.conditions.nunique() != 1 or not pace[contest.baseline]:
        return None
    return float(pace[contest.subject] / pace[contest.baseline] - 1)


def _change(contest: Contest) -> Cell:
    assert contest.baseline
    ours, base, verdict = contest.arms[contest.subject], contest.arms[contest.baseline], contest.verdict
    numbers: dict[str, float | None] = dict.fromkeys(["change", "low", "high"])
    text = MISSING if ours.values else "diverged"
    if ours.mean is not None and base.mean is not None:

        def signed(value: float) -> str:
            return "+" * (value > 0) + rounded(value, base.mean)

        numbers["change"] = change = ours.mean - base.mean
        text = signed(change)
        if min(len(ours.values), len(base.values)) > 1:
            margin = change_margin(ours.values, base.values)
            numbers |= {"low": change - margin, "high": change + margin}
            text += f" ({signed(change - margin)} to {signed(change + margin)})"
    text += f" ({len(ours.values)} of {ours.count})" if ours.diverged else ""
    numbers |= {"adjusted p": verdict.lead.adjusted if verdict.lead else None, "added time": _added_time(contest)}
    text += "" if (time := numbers["added time"]) is None else f"; time {time:+.0%}"
    cell = Cell(text, numbers, bold=bool(verdict.winner), partial=bool(ours.diverged), bold_means="significant")
    cell = replace(cell, variant=contest.subject)
    return marked(cell, time is not None and bool(contended(contest.rows, ["variant_arm"])))


def ablation_tables(study: LoadedResults, comparable: ComparableScores, contests: Sequence[Contest]) -> Iterator[Table]:
    """Of one data set's contests with a baseline."""
    if not contests:
        return
    dataset, cells = contests[0].dataset, dict[tuple, Cell]()
    for contest, column in zip(contests, _columns(contests), strict=True):
        row = contest.baseline, contest.batch_size, contest.length
        cells[*row, "Score"] = over_seeds(contest.arms[str(contest.baseline)])
        cells[*row, column] = _change(contest)
    for outside in comparable.outside(study).itertuples():
        cells[outside.variant_arm, MISSING, MISSING, "Score"] = single(outside.value)
    caption = sentences(
        f"Ablation on {dataset}. {comparable.heading}: {comparable.protocol}.",
        "“Score” is the row's mean ± standard deviation over seeds. Each further cell is the change of that mean, with",
        f"Welch's {1 - LEVEL:.0%} interval, and the added training time. Bold: significant by an exact rank test,",
        "corrected for the number of comparisons, which the intervals are not.",
        budget_note(contests),
        "† marks times taken beside other processes." * any("contended" in cell.numbers for cell in cells.values()),
    )
    yield replace(pivot(f"ablation-{comparable.metric}-{dataset}", caption, ROW_TITLES, cells), main=True)
