"""What differs between the arms besides their objective, so that no difference in score is put down to that alone."""

import json
from collections.abc import Iterator, Sequence

import pandas as pd

from bench.report.analysis.contests import Contest
from bench.report.analysis.inequalities import COUNTS, TITLES
from bench.report.analysis.settings import OF_CRITIC, UNUSED, settings_of, shown, spelled_out, varying
from bench.report.analysis.study import LoadedResults, keys_of
from bench.report.analysis.wording import counted, listed, sentences
from bench.report.analysis.work import TOLERANCE
from bench.report.render.cells import whole
from bench.report.render.document import Cell, Table
from bench.report.sections.chapter import Chapter, section


def departures_of(rows: pd.DataFrame) -> dict[str, str]:
    """By arm, how it departs from its paper; with the data set and the batch size where it depends on those."""
    found, arms = {}, dict[str, dict[tuple, list[str]]]()
    for name, text, *case in keys_of(rows, ["variant_arm", "departures", "dataset_arm", "batch_size"]):
        if pd.notna(text):
            arms.setdefault(name, {})[tuple(case)] = json.loads(text)
    for name, cases in arms.items():
        several = len({size for _, size in cases}) > 1
        places: dict[str, list[str]] = {}
        for (dataset, size), phrases in cases.items():
            for phrase in phrases:
                places.setdefault(phrase, []).append(f"{dataset} at batch {size}" if several else dataset)
        texts = [text if len(on) == len(cases) else f"{text} on {listed(on)}" for text, on in places.items()]
        found[name] = "; ".join(texts)
    return {name: text for name, text in found.items() if text}


def row_notes(rows: pd.DataFrame, contests: Sequence[Contest]) -> dict[str, str]:
    """By arm, what a reader must know wherever its row is shown. The contests are those of the rows."""
    notes = {name: [f"differs from the published method: {text}"] for name, text in departures_of(rows).items()}
    contests = [contest for contest in contests if not contest.baseline]
    places = list(dict.fromkeys((contest.dataset, contest.batch_size) for contest in contests))
    facts: dict[tuple[str, str], dict[tuple, None]] = {}
    for contest in contests:
        own = [(twin, f"the same code and settings as {name}") for twin, name in contest.twins.items()]
        own += [(name, "has hardly moved from its untrained score") for name in sorted(contest.verdict.unlearned)]
        for fact in own:
            facts.setdefault(fact, {})[contest.dataset, contest.batch_size] = None
    for (name, text), on in facts.items():
        where = listed([f"{dataset} at batch {size}" for dataset, size in on])
        notes.setdefault(name, []).insert(0, text if len(on) == len(places) else f"{text} on {where}")
    return {name: "; ".join(texts) + "." for name, texts in notes.items()}


def outside_notes(study: LoadedResults) -> dict[str, str]:
    """Samples and generators from elsewhere have no seeds and no known budget, so they enter no test and no rank."""
    notes = {}
    for name, own in study.outside.groupby("variant_arm", sort=False):
        notes[name] = "from elsewhere, with no seeds and no known budget, so it is in no test."
        short = own[(own.fake_samples < own.samples) & own.metric.isin(["fid", "kid"])]
        if not short.empty:
            notes[name] += f" It has only {short.fake_samples.min():,.0f} samples, which makes its FID look worse."
    return notes


def differences_note(rows: pd.DataFrame) -> str:
    if rows.variant_arm.nunique() < 2:
        return ""
    keys = [key for _, arms in rows.groupby("dataset_arm", sort=False) for key in varying(settings_of(arms))]
    for column in ("g_parameters", "d_parameters"):
        counts = rows[rows[column] > 0].groupby("dataset_arm")[column]
        keys += [COUNTS[column]] * bool((counts.max() > (1 + TOLERANCE) * counts.min()).any())
    if not keys:
        return "The variants agree in all the settings that they have in common."
    return f"Not equal between the variants: {listed([TITLES.get(key, key) for key in dict.fromkeys(keys)])}."


def tuning_note(study: LoadedResults, rows: pd.DataFrame) -> str:
    """Which of the rows' arms were tuned, and with what budget."""
    search = ["dataset_arm", "batch_size", "variant_arm"]
    tuned = [key[1:] for key in keys_of(rows, ["role", *search]) if key[0] == "winner"]
    if not tuned:
        return ""
    trials = study.search.results.groupby(search).trial.nunique() if study.search else {}
    budgets: dict[int | None, dict[str, None]] = {}
    for key in tuned:
        budgets.setdefault(trials.get(key), {})[key[-1]] = None
    texts = [
        f"{listed(list(names))} ({counted(count, 'trial') + ' each' if count else 'number of trials unknown'})"
        for count, names in budgets.items()
    ]
    return sentences(
        f"Tuned by random search for each data set and batch size, then run on fresh seeds: {'; '.join(texts)}.",
        "The other variants were not tuned." if rows.role.isna().any() else "",
    )


@section("Settings", 30, folded=True)
def settings_tables(chapter: Chapter) -> Iterator[Table]:
    study, dataset = chapter.study, chapter.dataset
    arms: dict[str, pd.DataFrame] = {}
    columns = ["variant_arm", "batch_size", "status", "architecture", "settings", "g_parameters", "d_parameters"]
    for name, rows in study.results[columns].groupby("variant_arm", sort=False):
        split = rows.settings.nunique() > 1
        arms |= {f"{name}, batch {size}": part for size, part in rows.groupby("batch_size")} if split else {name: rows}
    if not arms:
        return
    settings = [settings_of(rows)[0] for rows in arms.values()]
    every = {key: value for each in settings for key, value in each.items()}
    common = [key for key in every if key in OF_CRITIC or all(key in each for each in settings)]
    differing = [key for key in varying(settings) if key in common]
    body: list[list[Cell | str]] = [
        [
            name,
            *(shown(own.get(key)) for key in differing),
            spelled_out({key: value for key, value in own.items() if key not in common}),
            *(whole(rows[column].max()) for column in ("g_parameters", "d_parameters")),
        ]
        for (name, rows), own in zip(arms.items(), settings, strict=True)
    ]
    equal = spelled_out(
        {key: every[key] for key in common if key not in differing and every[key] not in (None, UNUSED.get(key))}
    )
    caption = f"Settings that differ between the variants on {dataset}. All have: {equal}."
    yield Table(f"settings-{dataset}", caption, ["Variant", *differing, "Own settings", "G weights", "D weights"], body)
