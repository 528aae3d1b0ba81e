"""Naming a run by its settings, so that nobody has to look up an id."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.errors import InputError, unknown
from bench.store.plan import PLAN
from bench.store.run_folder import RunFolder
from bench.store.schema import Row
from bench.store.tables import read_tables

Only = str | Mapping[str, Any]
"""`"variant=wgan,seed=1"`, or the same as a dict. The keys are the results' columns and the runs' settings."""
NAMING = "variant", "dataset", "architecture", "batch_size", "seed", "role", "trial"
UNITS = "epochs", "steps", "images", "seconds"
MOST_SHOWN = 8


def _conditions(only: Only) -> dict[str, Any]:
    """A comma starts a condition only before a `KEY=` and outside brackets, since values may be lists or labels."""
    if not isinstance(only, str):
        return dict(only)
    parts: list[str] = []
    for piece in only.split(",") if only.strip() else ():
        is_open = bool(parts) and sum(map(parts[-1].count, "([{")) > sum(map(parts[-1].count, ")]}"))
        if parts and (is_open or "=" not in piece):
            parts[-1] += f",{piece}"
        elif "=" in piece:
            parts.append(piece)
        else:
            raise InputError(f"--only: '{piece}' is no KEY=VALUE; write it as in variant=nsgan,seed=0")
    return {key.strip().lower(): value.strip() for key, _, value in (part.partition("=") for part in parts)}


def _canonical(value: Any) -> str:
    """One spelling for 2e-4 and 0.0002, and for a list with or without quotes and spaces."""
    if isinstance(value, list | tuple):
        return ",".join(map(_canonical, value)) or "none"
    if "," in (text := str(value).strip().strip("[]").strip("'\"").lower()):
        return _canonical(text.split(","))
    try:
        return repr(float(text))
    except ValueError:
        return text or "none"


def _values(rows: list[Row], key: str) -> list[str]:
    values = list(dict.fromkeys(str(row.get(key)) for row in rows))
    return values[:MOST_SHOWN] + ["..."] * (len(values) > MOST_SHOWN)


def _settings(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in json.loads(row["settings"])))


def _telling_apart(rows: list[Row]) -> list[str]:
    """The settings only where a variant's name leaves them open."""
    variants = [[row for row in rows if row["variant"] == name] for name in {row["variant"] for row in rows}]
    swept = [key for key in _settings(rows) if any(_values(each, key)[1:] for each in variants)]
    keys = [*(key for key in NAMING if _values(rows, key)[1:]), *swept]
    return list(dict.fromkeys(keys)) or ["dataset_arm" if _values(rows, "dataset_arm")[1:] else "run_id"]


def matching(rows: list[Row], only: Only) -> list[Row]:
    """Each with its settings among its keys. At least one, or an error that names the values on offer."""
    rows = [
        json.loads(row["settings"]) | {key: value for key, value in row.items() if value is not None} for row in rows
    ]
    known = {key for row in rows for key in row}
    for key, wanted in _conditions(only).items():
        if key not in known:
            raise InputError(f"--only: {unknown('key', key, {*NAMING, *UNITS, *_settings(rows)} & known)}")
        if not (kept := [row for row in rows if _canonical(row.get(key)) == _canonical(wanted)]):
            raise InputError(f"--only: no finished run has {key}={wanted}; they have {', '.join(_values(rows, key))}")
        rows = kept
    return rows


def find_run(path: Path, only: Only | None) -> tuple[RunFolder, int | None]:
    """A run's own folder, or the one run of a results folder that `only` fits, with its longest length that does."""
    folder = RunFolder(path)
    if folder.settings.is_file() or folder.record.is_file():
        if only:
            raise InputError(f"{path}: is one run's folder already; --only goes with a results folder")
        return folder, None
    if not (path / PLAN).is_file():
        raise InputError(f"{path}: not a run's folder, nor a results folder that `bench run` wrote")
    rows = read_tables(path).current.results.to_pylist()
    if not (rows := [row for row in rows if row["status"] == "ok" and not row.get("source")]):
        raise InputError(f"{path}: has no finished run")
    rows = matching(rows, only or {})
    if (count := len({row["run_id"] for row in rows})) > 1:
        choices = "; ".join(f"{key} ({', '.join(_values(rows, key))})" for key in _telling_apart(rows))
        raise InputError(f"{path}: {count:,} runs fit; name one with --only KEY=VALUE,... They differ in {choices}")
    return RunFolder.of(path, rows[0]["run_id"]), max(row.get("d_steps", 0) for row in rows) or None
