"""Tables of who is ahead of whom: within each contest, pair by pair, and across data sets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.contests import Contest
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.statistics import LEVEL, Claim, margin, places
from bench.report.analysis.study import LoadedResults
from bench.report.analysis.wording import listed, sentences
from bench.report.render.cells import LEGEND, MISSING, ROW_TITLES, number, over_seeds, rounded, whole
from bench.report.render.document import Cell, Part, Table
from bench.report.sections.arms import tuning_note
from bench.report.sections.chapter import Chapter, section
from bench.report.sections.verdicts import budget_note

MOST_PAIRS = 45
"""Beyond this, the pairs are only in CSV."""
SIGNED = {"kid", "fid_infinity"}
SHARES = {"hellinger", "matched", "high_quality", "class_coverage", "class_accuracy", "gan_train", "authenticity"}
SHARES |= {"precision", "recall", "coverage", "copies"}
TEST = f"an exact rank test over seeds, at a false discovery rate of {LEVEL:.0%} over all the pairs in the report"


def _interval(seeds: Seeds, metric: str) -> Cell:
    """Cut off where the score ends. Only the unbiased estimates can be negative."""
    if seeds.mean is None or len(seeds.values) < 2:
        return Cell(MISSING, {"low": None, "high": None})
    low, high = (seeds.mean + side * margin(seeds.values) for side in (-1, 1))
    low = low if metric in SIGNED else max(low, 0)
    high = min(high, 1) if metric in SHARES else high
    text = f"{rounded(low, seeds.mean)} to {rounded(high, seeds.mean)}"
    return Cell(text, {"low": low, "high": high}, partial=bool(seeds.diverged))


def _spans(numbers: Sequence[int]) -> str:
    """Such as "2, 4 to 9"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda item: item[1] - item[0])]
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)


def _standing_rows(contest: Contest) -> Iterator[list[Cell | str]]:
    verdict, numbers = contest.verdict, {name: index for index, name in enumerate(contest.verdict.places, 1)}
    for name in dict.fromkeys([*numbers, *contest.arms]):
        seeds = contest.arms[name]
        claims = [claim for pair, claim in verdict.pairs.items() if name in pair]
        untested = bool(claims) and all(claim.adjusted is None for claim in claims)
        behind = [index for rival, index in numbers.items() if verdict.is_ahead(name, rival)]
        yield [
            name,
            whole(contest.batch_size),
            contest.length,
            whole(numbers.get(name)),
            over_seeds(seeds, bold=name == verdict.winner),
            _interval(seeds, contest.comparable.metric),
            number(seeds.median(contest.comparable.sign)),
            _spans(behind) or ("too few seeds" if untested else "none" if claims else MISSING),
        ]


def standings_table(comparable: ComparableScores, contests: Sequence[Contest]) -> Table:
    """Of one data set."""
    dataset = contests[0].dataset
    caption = sentences(
        f"Ranking on {dataset}. {comparable.heading}: {comparable.protocol}.",
        "Variants are numbered by the mean rank of their seeds; diverged seeds rank worst, there and in the median.",
        LEGEND,
        f"The interval is Student's, for that mean. “Ahead of” lists the numbers that a variant beats by {TEST}.",
        "A winner, in bold, must also pass a correction for the number of data sets and batch sizes.",
        "In an ablation, only the comparisons with the baseline are tested."
        * any(not each.tested for each in contests),
        budget_note(contests),
    )
    header = [*ROW_TITLES, "No.", comparable.title, f"{1 - LEVEL:.0%} interval", "Median", "Ahead of"]
    rows = [row for contest in contests for row in _standing_rows(contest)]
    return Table(f"standings-{comparable.metric}-{dataset}", caption, header, rows)


def _pair_row(contest: Contest, pair: tuple[str, str], claim: Claim) -> list[Cell | str]:
    verdict = "ahead" if claim.holds else "ahead, as the winner" if contest.verdict.is_ahead(*pair) else "not shown"
    verdict = "no finding: one hardly learnt" if contest.verdict.unlearned & {*pair} else verdict
    return [
        *pair,
        whole(contest.batch_size),
        contest.length,
        number(claim.p, ".2g"),
        number(claim.adjusted, ".2g"),
        "too few seeds" if claim.adjusted is None else verdict,
    ]


def pair_tables(comparable: ComparableScores, contests: Sequence[Contest]) -> Iterator[Table]:
    """Of one data set."""
    dataset = contests[0].dataset
    rows = [_pair_row(contest, *item) for contest in contests for item in contest.verdict.pairs.items()]
    if rows:
        caption = sentences(
            f"Every pair of variants on {dataset}, compared in {comparable.title} ({comparable.protocol}) by {TEST}.",
            budget_note(contests),
        )
        header = ["Variant", "Rival", *ROW_TITLES[1:], "p", "Adjusted p", "Verdict"]
        yield Table(f"pairs-{comparable.metric}-{dataset}", caption, header, rows, csv_only=len(rows) > MOST_PAIRS)


def ranks_across(contests: Sequence[Contest]) -> dict[tuple[int, str], dict[str, dict[str, float]]]:
    """By batch size and length, each variant's place on each data set, best first.

    The contests are of one scale. Only variants with an outcome on all the data sets take part, or an absence
    would improve the others' ranks.
    """
    rounds: dict[tuple[int, str], list[Contest]] = defaultdict(list)
    for contest in contests:
        rounds[contest.batch_size, contest.length].append(contest)
    ranks = {}
    for terms, held in rounds.items():
        names = [name for name in held[0].verdict.places if all(name in each.verdict.places for each in held)]
        if len(held) > 1 and len(names) > 1:
            on = {c.dataset: places({name: c.arms[name].losses(c.comparable.sign) for name in names}) for c in held}
            own = {name: {dataset: on[dataset][name] for dataset in on} for name in names}
            ranks[terms] = dict(sorted(own.items(), key=lambda item: sum(item[1].values())))
    return ranks


def rank_tables(study: LoadedResults, comparable: ComparableScores, contests: Sequence[Contest]) -> Iterator[Table]:
    ranks = ranks_across(contests)
    datasets = list(dict.fromkeys(name for arms in ranks.values() for own in arms.values() for name in own))
    rows: list[list[Cell | str]] = [
        [
            name,
            whole(batch_size),
            length,
            *(number(own.get(dataset), "g") for dataset in datasets),
            number(float(np.mean(list(own.values()))), ".2f"),
        ]
        for (batch_size, length), arms in ranks.items()
        for name, own in arms.items()
    ]
    if rows:
        absent = {
            name: None
            for contest in contests
            for name in contest.arms
            if name not in ranks.get((contest.batch_size, contest.length), contest.arms)
        }
        caption = sentences(
            f"Ranks across data sets by {comparable.title} ({comparable.protocol});",
            "1 is best, and diverged seeds rank worst.",
            "They describe these runs and are no test.",
            budget_note(contests),
            f"Left out where a data set lacks them: {listed(list(absent))}." if absent else "",
            tuning_note(study, study.final[study.final.dataset_arm.isin(datasets)]),
        )
        yield Table(f"ranks-{comparable.metric}", caption, [*ROW_TITLES, *datasets, "Mean rank"], rows)


@section("Tests and all scores", 20, folded=True)
def standings(chapter: Chapter) -> Iterator[Part]:
    for comparable, contests in chapter.contests.items():
        if contests:
            yield standings_table(comparable, contests)
            yield from pair_tables(comparable, contests)
