"""What sets a contest's leader apart from its rivals besides its objective, and may be the reason for its lead."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bench.report.analysis.contests import Contest
from bench.report.analysis.settings import settings_by_arm, shown
from bench.report.analysis.study import LoadedResults
from bench.report.analysis.wording import listed
from bench.report.analysis.work import TOLERANCE, Work

COUNTS = {
    "g_parameters": "generator parameters",
    "d_parameters": "discriminator parameters",
    **{work.value: work.title for work in (Work.UPDATES, Work.IMAGES)},
    "network_evaluations": "network evaluations per sample",
}
TITLES = {"d_norm": "discriminator norm", "latent": "noise size", "noise": "noise kind", "addons": "add-ons"}
"""These come first; other settings go by their keys."""
TRIALS = "tuning trials"
MOST_VALUES, MOST_NAMES = 3, 2


@dataclass(frozen=True)
class Inequality:
    title: str
    values: str
    """Such as "5 against 1 (nsgan)"."""

    @property
    def is_major(self) -> bool:
        return self.title in (*COUNTS.values(), TRIALS, *TITLES.values())


def _against(title: str, ours: Any, theirs: Mapping[str, Any], show: Callable[[Any], str]) -> Iterator[Inequality]:
    groups = defaultdict(list)
    for name, value in theirs.items():
        groups[show(value)].append(name)
    if len(groups) > MOST_VALUES:
        numeric = all(isinstance(value, int | float) for value in theirs.values())
        span = f"{show(min(theirs.values()))} to {show(max(theirs.values()))}" if numeric else "other values"
        yield Inequality(title, f"{show(ours)} against {span} ({len(theirs)} rivals)")
    elif groups:
        others = [f"{value} ({listed(names, MOST_NAMES)})" for value, names in groups.items()]
        yield Inequality(title, f"{show(ours)} against {listed(others)}")


def _trials(study: LoadedResults, contest: Contest) -> dict[str, int | None]:
    """None for a tuned arm whose trials are not among the results."""
    tuned, counts = set(contest.rows.variant_arm[contest.rows.role == "winner"]), {}
    if study.search:
        rows = study.search.where(dataset_arm=contest.dataset, batch_size=contest.batch_size).results
        counts = rows[rows.status != "failed"].groupby("variant_arm").trial.nunique().to_dict()
    return {name: counts.get(name) if name in tuned else 0 for name in contest.verdict.places}


def inequalities(study: LoadedResults, contest: Contest) -> Iterator[Inequality]:
    """Each as the subject's value against those of the rivals that have another."""
    subject = contest.subject
    rivals = [name for name in contest.verdict.places if name != subject]
    finished = contest.rows[contest.rows.status == "ok"]
    for column, title in COUNTS.items():
        counts = finished[column].astype(float).groupby(finished.variant_arm).median().dropna().to_dict()
        if (own := counts.get(subject)) is not None:
            others = {name: counts[name] for name in rivals if abs(counts.get(name, own) - own) > TOLERANCE * own}
            yield from _against(title, own, others, "{:,.0f}".format)
    trials = _trials(study, contest)
    unequal = {name: trials[name] for name in rivals if trials[name] != trials[subject]}
    yield from _against(TRIALS, trials[subject], unequal, lambda n: "unknown" if n is None else str(n))
    settings = settings_by_arm(contest.rows)
    ours = settings[subject]
    for key in (key for key in dict.fromkeys([*TITLES, *ours]) if key in ours and key != "execution"):
        theirs = {name: settings[name].get(key, ours[key]) for name in rivals}
        differing = {name: value for name, value in theirs.items() if json.dumps(value) != json.dumps(ours[key])}
        yield from _against(TITLES.get(key, key), ours[key], differing, _setting)


def _setting(value: object) -> str:
    return "unset" if value is None else shown(value)
