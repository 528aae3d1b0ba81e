"""A contest's outcome in sentences. Only a verdict of the statistics may call a variant the winner."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bench.report.analysis.contests import Contest
from bench.report.analysis.inequalities import inequalities
from bench.report.analysis.outcomes import Check
from bench.report.analysis.statistics import LEVEL, Verdict, p_ahead, seeds_needed
from bench.report.analysis.study import LoadedResults
from bench.report.analysis.wording import listed, sentences
from bench.report.analysis.work import Work
from bench.report.render.cells import over_seeds, reading_cell, rounded
from bench.report.render.document import Finding
from bench.report.sections.arms import departures_of

MOST_NAMES = 4
CHANGES = "The leader depends on the budget"


def _firsts(verdict: Verdict) -> str:
    if verdict.winner:
        return f"{verdict.winner} wins"
    firsts = verdict.firsts
    return f"{firsts[0]} ranks first" if len(firsts) == 1 else f"{listed(firsts, MOST_NAMES)} share the first place"


def _evidence(contest: Contest, tested: int) -> str:
    """Why the leader is no winner."""
    verdict = contest.verdict
    assert verdict.lead
    if verdict.is_void:
        who = "it" if verdict.leader in verdict.unlearned else "its rival" if len(verdict.places) == 2 else "each rival"
        return f"This says nothing about the methods, since {who} has hardly moved from its untrained score."
    if verdict.lead.adjusted is None:
        fewest = min(contest.arms[name].count for name in verdict.places)
        return f"There are too few seeds to tell: a variant has {fewest}, and a winner takes {seeds_needed()} each."
    if verdict.lead.p <= LEVEL:
        return (
            f"Its lead does not survive the correction for the report's {tested} comparisons; "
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
    if len(verdict.places) == 1:
        return f"{leader} has {score}, and no rival."
    second = list(verdict.places)[1]
    behind = over_seeds(contest.arms[second]).text
    if len(verdict.firsts) > 1:
        return f"no winner. In {contest.comparable.title}, {_firsts(verdict)}."
    if verdict.lead is None:
        return f"{leader} ranks first, with {score}. Only the comparisons with the baseline are tested."
    if contest.baseline:
        lead = f"{leader} {'is ahead' if verdict.winner else 'ranks first'}, with {score} against {behind}"
        if verdict.winner:
            return f"{lead} (adjusted p = {verdict.lead.adjusted:.2g})."
        return f"no effect is shown. {lead}. {_evidence(contest, tested)}"
    if verdict.winner:
        return (
            f"{leader} wins, with {score}; next is {second}, with {behind}. "
            f"It is ahead of every rival (adjusted p = {verdict.lead.adjusted:.2g})."
        )
    return f"no winner. {leader} ranks first, with {score}. {_evidence(contest, tested)}"


def _check(contest: Contest, check: Check) -> str:
    work, verdict = check.work, check.verdict
    if check.amount is None:
        return f"Not checked at equal {work.title}: the runs were not all timed, or not under the same conditions."
    at = f"equal {work.title} ({work.amount(check.amount)})"
    missing = f"{listed(check.missing, MOST_NAMES)} had no evaluation by then" if check.missing else ""
    if verdict is None:
        remedy = "{every: ...}" if Work.TIME in (work, contest.work) else "{equal_budgets: true}"
        return f"Not checked at {at}: {missing}. The grid's key evaluate: {remedy} adds one."
    changed = check in contest.changes
    rival = contest.verdict.leader if changed else list(verdict.places)[1]
    ours, theirs = (reading_cell(check.readings[name]).text for name in (verdict.leader, rival))
    if verdict.winner and verdict.lead:
        proof = f" (adjusted p = {verdict.lead.adjusted:.2g})."
    elif verdict.is_void:
        proof = ". This says nothing about the methods, since too few of them had learnt by then."
    else:
        proof = ". The seeds do not confirm this." if verdict.lead else ". This is not tested."
    shared = work is Work.TIME and contest.rows.contended.eq(True).any()
    return sentences(
        f"At {at}, {'the leader changes: ' * changed}{_firsts(verdict)},",
        f"with {ours} against {theirs} for {rival}{proof}",
        missing and f"Left out: {missing}.",
        "Other processes competed for the device during some runs." if shared else "",
    )


def _notes(study: LoadedResults, contest: Contest) -> Iterator[str]:
    verdict = contest.verdict
    yield from (_check(contest, check) for check in contest.checks)
    subject = contest.subject
    if unequal := list(inequalities(study, contest)):
        yield f"Not equal: {subject} has {'; '.join(unequal)}."
    if not contest.baseline and (own := departures_of(contest.rows).get(subject)):
        yield f"{subject} departs from its paper: {own}."
    if names := [name for name in verdict.places if name in verdict.unlearned]:
        yield f"Hardly moved from the untrained score, so a lead over them is no finding: {listed(names, MOST_NAMES)}."
    for twin, name in contest.twins.items():
        yield f"{twin} has the code and the settings of {name}, so it is not counted as a rival."
    if absent := [name for name in contest.arms if name not in verdict.places]:
        yield f"Not compared, since every run failed: {listed(absent, MOST_NAMES)}."


def _pair(contest: Contest) -> str:
    return f"{contest.subject} against its baseline {contest.baseline}"


def contest_findings(study: LoadedResults, contests: Sequence[Contest], dataset: str) -> Iterator[Finding]:
    tested = sum(bool(each.verdict.lead and each.verdict.lead.adjusted is not None) for each in contests)
    own = [contest for contest in contests if contest.dataset == dataset]
    protocols = Counter(comparable.metric for comparable in {contest.comparable for contest in own})
    for contest in own:
        comparable, floor = contest.comparable, contest.comparable.floor(dataset)
        opening = f"{_pair(contest)}, at" if contest.baseline else "At"
        text = sentences(
            f"{CHANGES}." if contest.changes else "",
            f"{opening} {contest.budget}, after {contest.length} at batch {contest.batch_size}:",
            _outcome(contest, tested),
            f"Real samples score {rounded(floor)}." if floor is not None and not contest.baseline else "",
            f"Scored with {comparable.on(dataset).protocol}." if protocols[comparable.metric] > 1 else "",
        )
        yield Finding(text, list(_notes(study, contest)))


def _is_clear(contest: Contest) -> bool:
    """Whether, under some budget, the new leader and the old are told apart, before any correction."""
    sign, old = contest.comparable.sign, contest.verdict.leader
    return any(
        p_ahead(*(check.readings[name].seeds.losses(sign) for name in (check.verdict.leader, old))) <= LEVEL
        for check in contest.changes
        if check.verdict
    )


def change_findings(contests: Sequence[Contest]) -> Iterator[Finding]:
    for contest in (contest for contest in contests if contest.changes):
        leaders = {_firsts(contest.verdict): [work.title for work in contest.equal]}
        for check in contest.checks:
            if check.verdict:
                leaders.setdefault(_firsts(check.verdict), []).append(check.work.title)
        texts = [f"{leader} at equal {listed(titles)}" for leader, titles in leaders.items()]
        pair = f", for {_pair(contest)}" if contest.baseline else ""
        doubt = "" if _is_clear(contest) else " The change may be chance: the seeds are few, or overlap."
        yield Finding(
            f"On {contest.dataset} at batch {contest.batch_size}, by {contest.comparable.title}{pair}: "
            f"{'; '.join(texts)}.{doubt}"
        )


def budget_note(contests: Sequence[Contest]) -> str:
    """For the caption of a table of these contests."""
    if not (contests := [contest for contest in contests if len(contest.verdict.places) > 1]):
        return ""
    kinds = dict.fromkeys(contest.work.title for contest in contests)
    changes = {check.work.title: None for contest in contests for check in contest.changes}
    return sentences(
        f"Variants of one batch size and length are compared at equal {' or '.join(kinds)}.",
        f"{CHANGES}: another ranks first at equal {' or '.join(changes)}." if changes else "",
    )
