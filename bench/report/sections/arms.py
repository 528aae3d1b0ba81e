"""What differs between the arms besides their objective, so that no difference in score is put down to that alone."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from bench.report.analysis.study import LoadedResults, keys_of
from bench.report.analysis.wording import counted, listed, sentences
from bench.report.render.cells import MISSING, whole
from bench.report.render.document import Cell, Table
from bench.report.sections.chapter import Chapter, section

Settings = dict[str, Any]


def settings_of(rows: pd.DataFrame) -> list[Settings]:
    pairs = keys_of(rows, ["architecture", "settings"])
    return [{"architecture": architecture, **json.loads(settings)} for architecture, settings in pairs]


def varying(arms: Iterable[Settings]) -> list[str]:
    """The keys with more than one value. A key that only one objective has, such as its penalty, is part of it."""
    values: dict[str, set[str]] = {}
    for settings in arms:
        for key, value in settings.items():
            values.setdefault(key, set()).add(json.dumps(value))
    return [key for key, seen in values.items() if len(seen) > 1]


def _shown(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else MISSING if value is None else str(value)


def spelled_out(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{key} {_shown(value)}" for key, value in settings.items()) or MISSING


def differences_note(rows: pd.DataFrame) -> str:
    if rows.variant_arm.nunique() < 2:
        return ""
    keys = [key for _, arms in rows.groupby("dataset_arm", sort=False) for key in varying(settings_of(arms))]
    if not keys:
        return "The arms share all the settings that they have in common."
    return f"Besides their objective, the arms differ in {listed(list(dict.fromkeys(keys)))}."


def tuning_note(study: LoadedResults, rows: pd.DataFrame) -> str:
    """Which of the rows' arms were tuned, and with what budget."""
    search = ["dataset_arm", "batch_size", "variant_arm"]
    tuned = keys_of(rows[rows.role == "winner"], search)
    if not tuned:
        return ""
    trials = study.search.results.groupby(search).trial.nunique() if study.search else {}
    budgets: dict[int | None, dict[str, None]] = {}
    for key in tuned:
        budgets.setdefault(trials.get(key), {})[key[-1]] = None
    texts = [
        f"{listed(list(names))} ({counted(count, 'trial') + ' each' if count else 'budget unknown'})"
        for count, names in budgets.items()
    ]
    return sentences(
        f"Tuned by random search for each data set and batch size, then run on fresh seeds: {'; '.join(texts)}.",
        "The other arms were not tuned." if rows.role.isna().any() else "",
    )


@section("Quality", 22)
def settings_tables(chapter: Chapter) -> Iterator[Table]:
    study, dataset = chapter.study, chapter.dataset
    arms: dict[str, pd.DataFrame] = {}
    for name, rows in study.results.groupby("variant_arm", sort=False):
        split = rows.settings.nunique() > 1
        arms |= {f"{name}, batch {size}": part for size, part in rows.groupby("batch_size")} if split else {name: rows}
    if not arms:
        return
    settings = [settings_of(rows)[0] for rows in arms.values()]
    common = [key for key in settings[0] if all(key in each for each in settings)]
    differing = [key for key in varying(settings) if key in common]
    body: list[list[Cell | str]] = [
        [
            name,
            *(_shown(own[key]) for key in differing),
            spelled_out({key: value for key, value in own.items() if key not in common}),
            *(whole(rows[column].max()) for column in ("g_parameters", "d_parameters")),
        ]
        for (name, rows), own in zip(arms.items(), settings, strict=True)
    ]
    equal = spelled_out(
        {key: settings[0][key] for key in common if key not in differing and settings[0][key] is not None}
    )
    caption = f"Settings that differ between the arms on {dataset}. All have: {equal}."
    yield Table(f"settings-{dataset}", caption, ["Variant", *differing, "Own settings", "G weights", "D weights"], body)
