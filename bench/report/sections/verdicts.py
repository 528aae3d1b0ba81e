"""A contest's outcome in sentences. Only a verdict of the statistics may call a variant the winner."""

from collections.abc import Iterator, Sequence

from bench.report.analysis.contests import Contest
from bench.report.analysis.inequalities import Inequality, inequalities
from bench.report.analysis.outcomes import Check
from bench.report.analysis.statistics import LEVEL, Verdict, lead_test, p_ahead, seeds_needed
from bench.report.analysis.study import LoadedResults
from bench.report.analysis.wording import counted, listed, sentences
from bench.report.analysis.work import Work
from bench.report.render.cells import over_seeds, reading_cell, rounded
from bench.report.render.document import Finding
from bench.report.sections.arms import departures_of

MOST_NAMES = 4
ADVANTAGE = 1.05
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
        return (
            f"There are too few seeds to tell: a variant has {counted(fewest, 'seed')}, "
            f"and a win needs {seeds_needed()} for each."
        )
    if verdict.lead.p <= LEVEL:
        return (
            f"With {tested} comparisons in the report, such a lead could be chance; "
            f"with {seeds_needed(tested)} seeds each, a lead in every seed would count."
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


def _proof(contest: Contest, check: Check, verdict: Verdict) -> str:
    if verdict.winner and verdict.lead:
        return f" (adjusted p = {verdict.lead.adjusted:.2g})."
    if verdict.is_void:
        return ". This says nothing about the methods, since too few of them had learnt by then."
    if verdict.lead is None:
        return ". This is not tested, so it may be chance."
    ours, *others = (check.readings[name].seeds.losses(contest.comparable.sign) for name in verdict.places)
    if lead_test(ours, others)[0] <= LEVEL < verdict.lead.p:
        return ". The evaluations lie too far apart to confirm this."
    return ". The seeds do not confirm this."


def _check(contest: Contest, check: Check) -> str:
    work, verdict = check.work, check.verdict
    if check.amount is None:
        return f"Not checked at equal {work.title}: the runs were not all timed, or not under the same conditions."
    at = f"equal {work.title} ({work.amount(check.amount)})"
    missing = f"{listed(check.missing, MOST_NAMES)} had no evaluation by then" if check.missing else ""
    if verdict is None:
        return f"Not checked at {at}: {missing}."
    changed = check in contest.changes
    rival = contest.verdict.leader if changed else list(verdict.places)[1]
    ours, theirs = (reading_cell(check.readings[name]).text for name in (verdict.leader, rival))
    shared = work is Work.TIME and contest.rows.contended.eq(True).any()
    return sentences(
        f"At {at}, {'the leader changes: ' * changed}{_firsts(verdict)},",
        f"with {ours} against {theirs} for {rival}{_proof(contest, check, verdict)}",
        missing and f"Left out: {missing}.",
        "Other processes competed for the device during some runs." if shared else "",
    )


def _notes(contest: Contest, unequal: Sequence[Inequality]) -> Iterator[str]:
    verdict, subject = contest.verdict, contest.subject
    yield from (_check(contest, check) for check in contest.checks)
    yield from (f"Not equal in {each.title}: {subject} has {each.values}." for each in unequal if each.is_major)
    if settings := [f"{each.title} {each.values}" for each in unequal if not each.is_major]:
        yield f"Not equal in settings: {subject} has {'; '.join(settings)}."
    if not contest.baseline and (own := departures_of(contest.rows).get(subject)):
        yield f"{subject} differs from the published method: {own}."
    if names := [name for name in verdict.places if name in verdict.unlearned]:
        yield f"Hardly moved from the untrained score, so a lead over them is no finding: {listed(names, MOST_NAMES)}."
    for twin, name in contest.twins.items():
        yield f"{twin} has the code and the settings of {name}, so it is not counted as a rival."
    if absent := [name for name in contest.arms if name not in verdict.places]:
        yield f"Not compared, since every run failed: {listed(absent, MOST_NAMES)}."


def _gist(contest: Contest, unequal: Sequence[Inequality]) -> str:
    same = [check for check in contest.checks if check.verdict and check not in contest.changes]
    opening = "Differs from the baseline in" if contest.baseline else "Not equal:"
    cases = {"Another leader": contest.changes, "Same leader": same, "Not checked": contest.unchecked}
    return sentences(
        *(f"{text} at equal {listed([check.work.title for check in own])}." for text, own in cases.items() if own),
        f"{opening} {listed([each.title for each in unequal], MOST_NAMES)}." if unequal else "",
        f"{counted(len(idle), 'variant')} hardly learnt." if (idle := contest.verdict.unlearned) else "",
    )


def _pair(contest: Contest) -> str:
    return f"{contest.subject} against its baseline {contest.baseline}"


def _advantages(contest: Contest) -> Iterator[str]:
    """The training that the leader had more of, where no check shows what that is worth."""
    own = contest.rows[contest.rows.variant_arm == contest.verdict.leader]
    for check in (check for check in contest.unchecked if check.work is not Work.TIME):
        if check.amount and (factor := own[check.work.value].astype(float).median() / check.amount) > ADVANTAGE:
            yield f"{factor:.1f}".removesuffix(".0") + f" times the {check.work.title}"


def _title(contest: Contest) -> str:
    verdict, at = contest.verdict, f"at equal {contest.work.title}"
    if len(verdict.places) == 1:
        return f"{verdict.leader} has no rival"
    if verdict.is_void:
        return f"No finding{f' on {contest.subject}' * bool(contest.baseline)} {at}: too few variants learnt"
    if not contest.baseline:
        title = f"{_firsts(verdict)} {at}" if verdict.winner else f"No clear winner: {_firsts(verdict)} {at}"
    elif verdict.winner:
        way = "better" if verdict.winner == contest.subject else "worse"
        title = f"{contest.subject} is {way} than its baseline {contest.baseline} {at}"
    else:
        return f"No effect is shown for {_pair(contest)}, {at}"
    if (more := list(_advantages(contest))) and not contest.baseline:
        title += f", where it had {listed(more)} of a rival"
    others = {check.work.title: check.verdict for check in contest.changes if check.verdict}
    if len(others) > 1 and not any(other.winner for other in others.values()):
        return f"{title}, but not at equal {' or '.join(others)}"
    changes = [f"{_firsts(other)} at equal {work}" for work, other in others.items()]
    return title + f", but {listed(changes)}" * bool(changes)


def _scope(contest: Contest, among: Sequence[Contest]) -> str:
    """What tells its title from the others on one data set."""
    terms = [(f"batch {each.batch_size}", each.length, each.comparable.title) for each in (contest, *among)]
    own = [values[0] for values in zip(*terms, strict=True) if len(set(values)) > 1]
    text = ", ".join(own)
    return f"{text[0].upper()}{text[1:]}. " if text else ""


def contest_findings(study: LoadedResults, contests: Sequence[Contest], dataset: str) -> Iterator[Finding]:
    """An ablation asks nothing of the order of all variants, so that is only given where it has no pair to test."""
    tested = sum(bool(each.verdict.lead and each.verdict.lead.adjusted is not None) for each in contests)
    own = [contest for contest in contests if contest.dataset == dataset]
    own = [contest for contest in own if contest.tested] or own
    several = len({contest.comparable for contest in own}) > 1
    for contest in own:
        comparable, floor = contest.comparable, contest.comparable.floor(dataset)
        opening = f"{_pair(contest)}, at" if contest.baseline else "At"
        text = sentences(
            f"{opening} {contest.budget}, after {contest.length} at batch {contest.batch_size}:",
            _outcome(contest, tested),
            f"Real samples score {rounded(floor)}." if floor is not None and not contest.baseline else "",
            f"Scored with {comparable.on(dataset).protocol}." if several else "",
        )
        title = _scope(contest, own) + _title(contest)
        unequal = list(inequalities(study, contest))
        yield Finding(text, list(_notes(contest, unequal)), title, _gist(contest, unequal))


def _is_clear(contest: Contest) -> bool:
    """Whether, under some budget, the new leader and the old are told apart, before any correction."""
    sign, old = contest.comparable.sign, contest.verdict.leader
    return any(
        p_ahead(*(check.readings[name].seeds.losses(sign) for name in (check.verdict.leader, old))) <= LEVEL
        for check in contest.changes
        if check.verdict
    )


def _changing(contests: Sequence[Contest]) -> list[Contest]:
    """An addition without any effect trades places with its baseline by chance, which is no news."""
    changing = [contest for contest in contests if contest.changes and contest.tested]
    return [each for each in changing if not each.baseline or each.verdict.winner or _is_clear(each)]


def change_findings(contests: Sequence[Contest]) -> Iterator[Finding]:
    for contest in _changing(contests):
        leaders = {_firsts(contest.verdict): [work.title for work in contest.equal]}
        for check in contest.checks:
            if check.verdict:
                without = f" (without {listed(check.missing, 2)})" if check.missing else ""
                leaders.setdefault(_firsts(check.verdict), []).append(check.work.title + without)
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
    changes = {check.work.title: None for contest in _changing(contests) for check in contest.changes}
    unchecked = {check.work.title: None for contest in contests for check in contest.unchecked}
    always = all(len(contest.unchecked) == len(unchecked) for contest in contests)
    return sentences(
        f"Variants of one batch size and length are compared at equal {' or '.join(kinds)}.",
        f"{CHANGES}: another ranks first at equal {' or '.join(changes)}." if changes else "",
        f"The order was not {'always ' * (not always)}checked at equal {' or '.join(unchecked)}." if unchecked else "",
    )
