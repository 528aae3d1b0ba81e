"""The findings that no test backs: on time, on ranks, and on what went wrong."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import pandas as pd

from bench.report.analysis.budgets import Budgets
from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.contests import Contest
from bench.report.analysis.score_curves import Arm
from bench.report.analysis.study import RUN, LoadedResults, keys_of
from bench.report.analysis.timing import COMPETED
from bench.report.analysis.wording import counted, listed, sentences
from bench.report.analysis.work import Work
from bench.report.render.cells import rounded
from bench.report.render.document import Finding
from bench.report.render.glossary import terms_in
from bench.report.sections.arms import differences_note, tuning_note
from bench.report.sections.standings import ranks_across
from bench.report.sections.trouble import troubles
from bench.report.sections.verdicts import MOST_NAMES

UNTUNED = (
    "No variant was tuned here. Each has its defaults or the grid's settings, which may suit some better than others."
)
OUTCOMES = {"failed": "failed", "diverged": "diverged", "ok": "finished"}
"""A run with several lengths has the first of these that any of them has."""


def overview(study: LoadedResults) -> str:
    rows = study.results
    runs = rows.sort_values("status", key=lambda own: own.map(list(OUTCOMES).index)).drop_duplicates(RUN)
    counts = [f"{count:,} {OUTCOMES[status]}" for status, count in runs.status.value_counts().items()]
    outcome = f"all {OUTCOMES[runs.status.iloc[0]]}" if len(counts) == 1 and len(runs) > 1 else listed(counts)
    seeds = runs.groupby(["dataset_arm", "variant_arm", "batch_size"]).size()
    span = f"{seeds.min()} to " * bool(seeds.nunique() > 1) + counted(seeds.max(), "seed")
    trials = len(study.search.results) if study.search else 0
    return sentences(
        f"{counted(len(study.variants), 'variant')} trained on {listed(study.datasets, MOST_NAMES)}.",
        f"{counted(len(runs), 'run')}, with {span} for each variant: {outcome}." if len(runs) else "",
        f"Tuning took {counted(trials, 'further run')}." if trials else "",
        "The grid is not finished." if study.waiting else "",
    )


def reading_aid(ranking: Sequence[ComparableScores]) -> str:
    titles = list(dict.fromkeys(comparable.title for comparable in ranking))
    return sentences(
        f"The score is {' or '.join(titles)}.",
        *terms_in(" ".join(titles)).values(),
        "Scores are means over training seeds; ± is their standard deviation, and n their number.",
        "A variant “wins” if a test over the seeds puts it ahead of every rival.",
        "One that only “ranks first” may lead by chance.",
    )


def unranked_finding(rows: pd.DataFrame) -> Finding:
    """Of the mixtures whose runs lack the distance to them."""
    return Finding(
        sentences(
            "A ranking needs the distance from the generated points to the true mixture, and these runs lack it.",
            "The tables count modes, and each count can mislead. “Matched” and “high quality” can put one sharp mode",
            "above all modes slightly blurred. “Modes” is high for noise. So read them together, beside the samples.",
            differences_note(rows),
            "Running the grid again adds the distance.",
        ),
        title="These results cannot rank the variants",
    )


def tuning_findings(study: LoadedResults) -> Iterator[str]:
    if len(study.variants) > 1 or study.search:
        yield tuning_note(study, study.results) or UNTUNED


def _best_at(budgets: Budgets, arms: Collection[Arm]) -> Iterator[str]:
    """By the means that the table shows, among the arms that lost no seed."""
    sign = budgets.timed.comparable.sign
    for limit, readings in budgets.at.items():
        whole = {arm: each.seeds for arm, each in readings.items() if arm in arms and not each.seeds.diverged}
        if len(means := {arm: sign * seeds.mean for arm, seeds in whole.items() if seeds.mean is not None}) > 1:
            best = min(means, key=means.__getitem__)
            among = f", of the {len(means)} whose seeds all have a score there" if len(means) < len(arms) else ""
            score = "≈ " * readings[best].interpolated + rounded(sign * means[best])
            yield f"{score} at {Work.TIME.amount(limit)} ({best[0]} at batch {best[1]}{among})"


def time_findings(budgets: Budgets, twins: Collection[Arm], say_which: bool) -> Iterator[str]:
    """Each verdict has its own check at equal time, so the best scores are given across batch sizes, or if asked for.

    `say_which` adds the protocol and the conditions, where a data set has several.
    """
    timed, comparable = budgets.timed, budgets.timed.comparable
    if len(arms := [arm for arm in timed.arms if arm not in twins]) < 2:
        return
    texts = []
    if (budgets.asked or len({size for _, size in arms}) > 1) and (bests := list(_best_at(budgets, arms))):
        texts.append(f"At equal training time, the best mean {comparable.title} is {listed(bests)}.")
    if first := budgets.first(arms):
        seconds = rounded(budgets.reaching[first].by.median() or 0)
        texts.append(
            f"By training time, the first to reach {comparable.title} {budgets.target:,g} is {first[0]} at batch "
            f"{first[1]}, within {seconds} s. Each of its seeds got there before any seed of another variant."
        )
    if texts:
        yield sentences(
            *texts,
            "This is not tested.",
            f"Scored with {comparable.protocol}." if say_which else "",
            timed.note if say_which else COMPETED if timed.contended else "",
        )


def outside_findings(study: LoadedResults, comparable: ComparableScores) -> Iterator[str]:
    """Of one data set."""
    if texts := [f"{row.variant_arm} has {rounded(row.value)}" for row in comparable.outside(study).itertuples()]:
        yield f"From elsewhere, with no known budget and in no test: {listed(texts)} in {comparable.title}."


def rank_findings(comparable: ComparableScores, contests: Sequence[Contest]) -> Iterator[str]:
    for (batch_size, length), arms in ranks_across(contests).items():
        means = {name: sum(own.values()) / len(own) for name, own in arms.items()}
        best = [name for name, mean in means.items() if mean == min(means.values())]
        own = [contest for contest in contests if (contest.batch_size, contest.length) == (batch_size, length)]
        yield (
            f"At equal {own[0].work.title}, after {length} at batch {batch_size}, "
            f"the best mean rank in {comparable.title} "
            f"over {len(arms[best[0]])} data sets is {means[best[0]]:.2f} of {len(arms)}, "
            f"by {listed(best, MOST_NAMES)}. This is not tested."
        )


def gap_findings(contests: Sequence[Contest]) -> Iterator[str]:
    """What weakens a check, or rules it out."""
    gaps: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for contest in contests:
        for check in (check for check in contest.unchecked if check.amount is not None):
            remedy = "every: ..." if Work.TIME in (check.work, contest.work) else "equal_budgets: true"
            gaps[check.work.title, remedy][contest.dataset] = None
    for (work, remedy), datasets in gaps.items():
        yield (
            f"On {listed(list(datasets), MOST_NAMES)}, variants differ in {work}, and not every comparison has "
            f"evaluations at an equal amount. The order there may be another. In the grid, evaluate: {{{remedy}}} "
            "adds them."
        )
    timed = [each for each in contests if len(each.verdict.places) > 1 and each.rows.contended.eq(True).any()]
    if names := list({contest.dataset: None for contest in timed}):
        yield f"Other processes competed with some runs on {listed(names, MOST_NAMES)}, so their times may be too long."
    known = {contest.dataset for contest in contests if contest.rows.untrained.notna().any()}
    if names := list({contest.dataset: None for contest in contests if contest.dataset not in known}):
        yield f"Runs on {listed(names, MOST_NAMES)} have no untrained score, so any that hardly learnt go unflagged."


def trouble_findings(study: LoadedResults, contests: Sequence[Contest]) -> Iterator[str]:
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for trouble in troubles(study, contests):
        kinds[trouble.kind][trouble.run[1]] += 1
    for kind, variants in kinds.items():
        names = [f"{name} ({count})" for name, count in variants.most_common()]
        yield f"{counted(variants.total(), 'run')} {kind}: {listed(names, MOST_NAMES)}."
    if study.search:
        trials, search = study.search.results, ["variant_arm", "dataset_arm", "batch_size"]
        if failed := (trials.status == "failed").sum():
            yield f"{counted(failed, 'tuning trial')} failed, so the variants were not tuned equally."
        rerun = set(keys_of(study.results, search))
        if names := ["{} on {} at batch {}".format(*key) for key in keys_of(trials, search) if key not in rerun]:
            yield f"No tuned winner has run for {listed(names, MOST_NAMES)}, so the main tables lack them."
    if study.waiting:
        yield f"The grid is not finished: {counted(study.waiting, 'result')} to come, so all of this may change."
    if study.unscored:
        yield f"A score is still to come for {counted(study.unscored, 'finished result')}, which the means lack."
    if failed := (study.results.status.eq("ok") & study.results.error.notna()).sum():
        yield f"A score failed for {counted(failed, 'result')}, which the means lack; results.parquet says why."
    yield from (f"{notice}." for notice in study.notices)
