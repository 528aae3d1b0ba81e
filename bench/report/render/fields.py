"""The variant, the data set and each swept setting of a table's rows, apart from the names that join them."""

import json
import re

import pandas as pd

from bench.report.analysis.settings import settings_of, shown
from bench.report.analysis.study import keys_of
from bench.report.render.cells import MISSING
from bench.report.render.document import Cell

Fields = dict[str, Cell]


def _cell(value: object) -> Cell:
    numeric = isinstance(value, int | float) and not isinstance(value, bool)
    return Cell(shown(value), {"": float(str(value))} if numeric else {})


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _named(label: str, arm: str) -> tuple[str, Fields]:
    """From "nsgan (lr=0.001, d_steps=5) [folder]": the label with the folder, and the settings."""
    if not (match := re.fullmatch(r" \(([\w.-]+=.*?)\)( \[.*\])?", arm.removeprefix(label))):
        return arm, {}
    parts = (part.partition("=") for part in re.split(r", (?=[\w.-]+=)", match[1]))
    return label + (match[2] or ""), {key: _cell(_parsed(value)) for key, _, value in parts}


def variant_fields(results: pd.DataFrame) -> dict[str, Fields]:
    """By arm. One that does not sweep a key that others do has its own value there, if it has just one."""
    names = {arm: _named(label, arm) for label, arm in keys_of(results, ["variant", "variant_arm"])}
    keys = dict.fromkeys(key for _, own in names.values() for key in own)
    fields = {}
    for arm, (label, own) in names.items():
        settings = settings_of(results[results.variant_arm == arm]) if keys else []
        fields[arm] = {"variant": Cell(label)}
        for key in keys:
            values = [each.get(key) for each in settings]
            fields[arm][key] = own.get(key) or (
                _cell(values[0]) if values == values[:1] * len(values) else Cell(MISSING)
            )
    return fields


def dataset_fields(results: pd.DataFrame) -> Fields:
    """Of results on one data set; empty for several."""
    if len(names := keys_of(results, ["dataset", "dataset_arm"])) != 1:
        return {}
    label, own = _named(*names[0])
    return {"dataset": Cell(label), **own}
