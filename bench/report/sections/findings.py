"""The findings that no test backs: on time, on ranks, and on what went wrong."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from bench.report.analysis.budgets import Budgets
from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.contests import Contest
from bench.report.analysis.score_curves import Arm
from bench.report.analysis.study import LoadedResults, keys_of
from bench.report.analysis.wording import counted, listed, sentences
from bench.report.analysis.work import Work
from bench.report.render.cells import rounded
from bench.report.sections.standings import ranks_across
from bench.report.sections.trouble import troubles
from bench.report.sections.verdicts import MOST_NAMES


def standing(study: LoadedResults) -> str:
    counts = {**study.results.status.value_counts(), "still waiting": study.waiting}
    counts["tuning trials"] = len(study.search.results) if study.search else 0
    return f"Rows: {', '.join(f'{count:,} {status}' for status, count in counts.items() if count)}."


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


def time_findings(budgets: Budgets, twins: Collection[Arm], asked: bool, say_which: bool) -> Iterator[str]:
    """Each verdict has its own check at equal time, so the best scores are given across batch sizes, or if `asked`.

    `say_which` adds the protocol and the conditions, where a data set has several.
    """
    timed, comparable = budgets.timed, budgets.timed.comparable
    if len(arms := [arm for arm in timed.arms if arm not in twins]) < 2:
        return
    texts = []
    if (asked or len({size for _, size in arms}) > 1) and (bests := list(_best_at(budgets, arms))):
        texts.append(f"At equal training time, the best mean {comparable.title} is {listed(bests)}.")
    if first := budgets.first(arms):
        seconds = rounded(budgets.reaching[first].by.median() or 0)
        texts.append(
            f"By training time, the first to reach {comparable.title} {budgets.target:,g} is {first[0]} at batch "
            f"{first[1]}, within {seconds} s."
        )
    if texts:
        yield sentences(
            *texts,
            "This is not tested.",
            f"Scored with {comparable.protocol}." if say_which else "",
            timed.note if say_which or timed.contended else "",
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


def measure_findings(contests: Sequence[Contest]) -> Iterator[str]:
    """What the scores of earlier releases cannot show."""
    if names := list({contest.dataset: None for contest in contests if contest.comparable.metric == "matched"}):
        yield (
            f"Some runs on {listed(names, MOST_NAMES)} lack the distance to the true mixture, so all are ranked by "
            "the matched share. That puts one sharp mode above all modes slightly blurred. "
            "Running the grid again adds the distance."
        )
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
            yield f"{counted(failed, 'tuning trial')} failed, which leaves the budgets unequal."
        rerun = set(keys_of(study.results, search))
        if names := ["{} on {} at batch {}".format(*key) for key in keys_of(trials, search) if key not in rerun]:
            yield f"No tuned winner has run for {listed(names, MOST_NAMES)}, so the main tables lack them."
    if study.waiting:
        yield f"The grid is not finished: {counted(study.waiting, 'row')} to come, so all of this may change."
    if study.unscored:
        yield f"A score is still to come for {counted(study.unscored, 'finished row')}, which the means lack."
    if failed := (study.results.status.eq("ok") & study.results.error.notna()).sum():
        yield f"A score failed for {counted(failed, 'finished row')}, which the means lack; see the column `error`."
    yield from (f"{notice}." for notice in study.notices)
