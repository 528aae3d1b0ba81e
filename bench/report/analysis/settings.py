"""The arms' settings: which of them differ, and which arms are one and the same."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from bench.report.analysis.study import keys_of
from bench.report.analysis.wording import MISSING

Settings = dict[str, Any]
UNUSED: Settings = {"conditioning": "none", "addons": [], "replicas": 1}
"""Keys that a run may lack, and what that means."""
OF_CRITIC = {"d_norm", "d_steps", "d_lr", "augment"}


def settings_of(rows: pd.DataFrame) -> list[Settings]:
    """Without those of a discriminator that a variant does not have."""
    sizes = keys_of(rows, ["variant_arm", "status", "d_parameters"])
    lacking = {arm for arm, status, size in sizes if status == "ok" and (pd.isna(size) or not size)}
    found = []
    for arm, architecture, text in keys_of(rows, ["variant_arm", "architecture", "settings"]):
        settings = {"architecture": architecture, **json.loads(text)}
        settings |= {key: value for key, value in UNUSED.items() if key not in settings}
        found.append({key: value for key, value in settings.items() if arm not in lacking or key not in OF_CRITIC})
    return found


def settings_by_arm(rows: pd.DataFrame) -> dict[str, Settings]:
    """Of rows with one data set and batch size, where an arm has one set of them."""
    arms = keys_of(rows, ["variant_arm", "architecture", "settings"])
    return {arm: settings for (arm, *_), settings in reversed(list(zip(arms, settings_of(rows), strict=True)))}


def varying(arms: Iterable[Settings]) -> list[str]:
    """The keys with more than one value. A key that only one objective has, such as its penalty, is part of it."""
    values: dict[str, set[str]] = {}
    for settings in arms:
        for key, value in settings.items():
            values.setdefault(key, set()).add(json.dumps(value))
    return [key for key, seen in values.items() if len(seen) > 1]


def shown(value: object) -> str:
    match value:
        case None:
            return MISSING
        case float():
            return f"{value:.6g}"
        case dict():
            return f"({spelled_out({key: own for key, own in value.items() if own is not None})})"
        case []:
            return "none"
        case [str(), *_]:
            return " + ".join(map(shown, value))
        case list():
            return f"[{', '.join(map(shown, value))}]"
    return str(value)


def spelled_out(settings: Mapping[str, object]) -> str:
    return ", ".join(f"{key} {shown(value)}" for key, value in settings.items()) or MISSING


def twins_of(rows: pd.DataFrame) -> dict[str, str]:
    """Of arms with the same code and settings, each but the one that stands for them, and that one.

    It is the one with the most seeds, or else the one whose code it is. Folders may hold different revisions under
    one name, so between them only a shared run counts.
    """
    rows = rows.assign(code=rows.objective.astype(object).fillna(rows.code_hash), outcome=rows.status != "failed")
    rows = rows.assign(seeds=rows.groupby("variant_arm").outcome.transform("sum"), own=rows.variant == rows.code)
    rows = rows.sort_values(["seeds", "own"], ascending=False, kind="stable")
    owners: dict[object, str] = {}
    twins: dict[str, str] = {}
    for row in rows[["variant_arm", "run_id", "folder", "code", "architecture", "settings"]].itertuples(index=False):
        for mark in (row.run_id, row[2:]):
            if (owner := owners.setdefault(mark, row.variant_arm)) != row.variant_arm:
                twins[row.variant_arm] = twins.get(owner, owner)
    return twins
