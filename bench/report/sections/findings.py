"""The report's findings in plain sentences. Only a verdict of the statistics may call a variant the winner."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from bench.report.analysis.budgets import Budgets
from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.contests import Contest
from bench.report.analysis.score_curves import Arm
from bench.report.analysis.statistics import LEVEL, seeds_needed
from bench.report.analysis.study import LoadedResults, keys_of
from bench.report.analysis.wording import counted, listed, sentences
from bench.report.render.cells import over_seeds, rounded
from bench.report.sections.standings import ranks_across
from bench.report.sections.trouble import troubles

MOST_NAMES = 4


def standing(study: LoadedResults) -> str:
    counts = {**study.results.status.value_counts(), "still waiting": study.waiting}
    counts["tuning trials"] = len(study.search.results) if study.search else 0
    return f"Rows: {', '.join(f'{count:,} {status}' for status, count in counts.items() if count)}."


def _evidence(contest: Contest, tested: int) -> str:
    """Why the leader is no winner."""
    verdict = contest.verdict
    assert verdict.lead
    if verdict.lead.adjusted is None:
        fewest = min(contest.arms[name].count for name in verdict.places)
        return f"There are too few seeds to tell: a variant has {fewest}, and a winner takes {seeds_needed()} each."
    if verdict.lead.p <= LEVEL:
        return (
            f"Its lead does not survive the correction for the report's {tested} contests; "
            f"with {seeds_needed(tested)} seeds each, a clean sweep always does."
        )
    close = [
        name
        for name in list(verdict.places)[1:]
        if (pair := (verdict.leader, name)) not in verdict.pairs or verdict.pairs[pair].p > LEVEL
    ]
    return f"The seeds do not tell it apart from {listed(close, MOST_NAMES)}."


def _outcome(contest: Contest, tested: int) -> str:
    verdict, leader = contest.verdict, contest.verdict.leader
    score = f"{contest.comparable.title} {over_seeds(contest.arms[leader]).text}"
    if verdict.lead is None:
        return f"{leader} has {score}, and no rival."
    if verdict.winner:
        second = list(verdict.places)[1]
        return (
            f"{leader} wins, with {score}; next is {second}, with {over_seeds(contest.arms[second]).text}. "
            f"It is ahead of every rival (adjusted p = {verdict.lead.adjusted:.2g})."
        )
    tied = [name for name, place in verdict.places.items() if place == verdict.places[leader]]
    if len(tied) > 1:
        return f"no winner. In {contest.comparable.title}, {listed(tied, MOST_NAMES)} share the first place."
    return f"no winner. {leader} ranks first, with {score}. {_evidence(contest, tested)}"


def contest_findings(contests: Sequence[Contest], dataset: str) -> Iterator[str]:
    tested = sum(bool(each.verdict.lead and each.verdict.lead.adjusted is not None) for each in contests)
    own = [contest for contest in contests if contest.dataset == dataset]
    protocols = Counter(comparable.metric for comparable in {contest.comparable for contest in own})
    for contest in own:
        protocol = f" ({contest.comparable.on(dataset).protocol})" if protocols[contest.comparable.metric] > 1 else ""
        absent = [name for name in contest.arms if name not in contest.verdict.places]
        yield sentences(
            f"At {contest.terms}{protocol}: {_outcome(contest, tested)}",
            f"Not compared, since every run failed: {listed(absent, MOST_NAMES)}." if absent else "",
        )


def _lowest(medians: dict[Arm, float | None], sign: int) -> tuple[str, float] | None:
    known = {arm: median for arm, median in medians.items() if median is not None}
    if not known:
        return None
    best = sign * min(sign * median for median in known.values())
    names = [f"{variant} at batch {size}" for (variant, size), median in known.items() if median == best]
    return listed(names, 1), best


def time_findings(budgets: Budgets, say_which: bool) -> Iterator[str]:
    """`say_which` adds the protocol and the conditions, where a data set has several."""
    timed, comparable = budgets.timed, budgets.timed.comparable
    if len(timed.arms) < 2:
        return
    within: dict[tuple[str, float, int], str] = {}
    for limit, arms in budgets.within.items():
        if lead := _lowest({arm: seeds.median(comparable.sign) for arm, seeds in arms.items()}, comparable.sign):
            seen = sum(bool(seeds.count) for seeds in arms.values())
            among = f"; {seen} of {len(arms)} arms had a score by then" if seen < len(arms) else ""
            within.setdefault((*lead, seen), f"{rounded(lead[1])} within {limit:,g} s ({lead[0]}{among})")
    first = _lowest({arm: seeds.median() for arm, seeds in budgets.reaching.items()}, 1)
    if within or first:
        yield sentences(
            f"By training time, the best median {comparable.title} is {listed(list(within.values()))}."
            if within
            else "",
            f"First to {comparable.title} {budgets.target:,g}: {first[0]}, in {rounded(first[1])} s." if first else "",
            "These orders are not tested.",
            f"Scored with {comparable.protocol}." if say_which else "",
            timed.note if say_which or timed.contended else "",
        )


def rank_findings(comparable: ComparableScores, contests: Sequence[Contest]) -> Iterator[str]:
    for (batch_size, length), arms in ranks_across(contests).items():
        means = {name: sum(own.values()) / len(own) for name, own in arms.items()}
        best = [name for name, mean in means.items() if mean == min(means.values())]
        yield (
            f"At batch {batch_size}, {length}, the best mean rank in {comparable.title} "
            f"over {len(arms[best[0]])} data sets is {means[best[0]]:.2f} of {len(arms)}, "
            f"by {listed(best, MOST_NAMES)}. This is not tested."
        )


def trouble_findings(study: LoadedResults) -> Iterator[str]:
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for trouble in troubles(study):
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
