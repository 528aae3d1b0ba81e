"""One or more results folders as data frames in which equal names mean equal things."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from bench.errors import InputError
from bench.files import digest
from bench.report.document import counted
from bench.store.schema import HISTORY, RESULTS, SCORES
from bench.store.tables import Tables, read_tables

ARM = ["dataset_arm", "variant_arm"]
RUN = [*ARM, "run_id"]
ROW = ["variant_arm", "batch_size", "length"]
CELL = ["dataset_arm", *ROW]
"""Rows that agree in these differ in their seed alone."""
PROTOCOL = ["features", "weights", "reference", "samples", "revision"]


@dataclass(frozen=True)
class Study:
    results: pd.DataFrame
    """Each row once. It gains `folder`, `conditions`, and its length as text (`length`) and as a number (`size`)."""
    timings: pd.DataFrame
    """The finished and the diverged rows, once for each set of conditions that they were timed under."""
    scores: pd.DataFrame
    """Likewise once for each set of conditions. It gains `best`, the row's `fid_best` under the score's protocol."""
    history: pd.DataFrame
    waiting: int = 0
    search: "Study | None" = None
    """The trials of tuning. They are no seeds, so the frames above never hold them."""

    def _names(self, column: str) -> list[str]:
        return list(dict.fromkeys([*self.results[column], *(self.search.results[column] if self.search else [])]))

    @property
    def variants(self) -> list[str]:
        return self._names("variant_arm")

    @property
    def datasets(self) -> list[str]:
        return self._names("dataset_arm")

    @cached_property
    def final(self) -> pd.DataFrame:
        """The rows at each length that is the longest for some variant with the same data and batch size."""
        rows = self.results
        longest = rows["size"] == rows.groupby(["in_steps", *CELL[:-1]])["size"].transform("max")
        return rows[longest.groupby([rows.dataset_arm, rows.batch_size, rows.length]).transform("any").astype(bool)]

    def where(self, **values: object) -> "Study":
        def part(frame: pd.DataFrame) -> pd.DataFrame:
            for column, value in values.items():
                frame = frame[frame[column] == value]
            return frame

        search = self.search.where(**values) if self.search else None
        return Study(part(self.results), part(self.timings), part(self.scores), part(self.history), search=search)


def last_finished(results: pd.DataFrame) -> pd.DataFrame:
    """Each run's longest finished row, which knows the most about its collapse."""
    finished = results[results.status == "ok"].sort_values("d_steps", kind="stable")
    return finished.drop_duplicates(RUN, keep="last").sort_index()


def keys_of(rows: pd.DataFrame, columns: list[str]) -> list[tuple]:
    """The distinct values of these columns, in order."""
    return list(dict.fromkeys(rows[columns].itertuples(index=False, name=None)))


def _describe_rows(results: pd.DataFrame) -> pd.DataFrame:
    conditions = [
        None
        if pd.isna(row.device)
        else f"{row.device}; threads: {row.threads:.0f}, runs per device: {row.runs_per_device:.0f}, "
        f"{row.precision}, {row.execution}"
        for row in results[["device", "threads", "runs_per_device", "precision", "execution"]].itertuples()
    ]
    in_steps, size = results.steps.notna(), results.steps.fillna(results.epochs)
    length = [counted(count, "step" if steps else "epoch") for count, steps in zip(size, in_steps, strict=True)]
    return results.assign(conditions=pd.array(conditions, object), in_steps=in_steps, size=size, length=length)


def _describe_scores(scores: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """A run's last row names all the conditions that it met. Of later evaluations they are not known."""
    run = ["folder", *RUN]
    last = results.dropna(subset="conditions").sort_values("d_steps").drop_duplicates(run, keep="last")
    scores = scores.merge(last[[*run, "conditions", "d_steps"]], "left", on=run, suffixes=("", "_last"))
    scores["conditions"] = scores.conditions.where(scores.d_steps <= scores.d_steps_last)
    names = {"fid_features": "features", "fid_weights": "weights", "fid_reference": "reference"}
    names |= {"fid_samples": "fake_samples", "fid_best": "best"}
    best = results.dropna(subset="fid_best")[[*run, "d_steps", *names]].rename(columns=names).drop_duplicates()
    return scores.assign(best=float("nan")) if best.empty else scores.merge(best.assign(metric="fid"), "left")


def _recipes(results: pd.DataFrame) -> pd.Series:
    """What a variant's name stands for: its settings, or if it was tuned, its whole search with the outcome."""
    recipes = results.settings.copy()
    for _, rows in results[results.role.notna()].groupby(["folder", *ARM]):
        recipes[rows.index] = digest(sorted(set(zip(rows.batch_size, rows.role, rows.settings, strict=True))))
    return recipes


def _tell_apart(frames: Sequence[pd.DataFrame], name: str, within: list[str], identity: list[str]) -> None:
    """Where folders use one name for different things, add the folder to it. `frames[0]` is the results."""
    kinds = frames[0][[name, *within, *identity]].drop_duplicates()
    if len(shared := kinds[kinds.duplicated([name, *within])][name]):
        for frame in (frame for frame in frames if not frame.empty):
            frame[name] = frame[name].where(~frame[name].isin(shared), frame[name] + " [" + frame.folder + "]")


def _once(results: pd.DataFrame, scores: pd.DataFrame, history: pd.DataFrame) -> Study:
    """A run that two folders share is one seed, not two; its outcome in one outranks a failure in the other."""
    row = [*RUN, "trial", "length"]
    single = results.sort_values("status", key=lambda status: status == "failed", kind="stable").drop_duplicates(row)
    return Study(
        single.sort_index(),
        results[results.status != "failed"].drop_duplicates([*row, "conditions"]),
        scores.drop_duplicates([*RUN, "d_steps", "metric", *PROTOCOL, "conditions"]),
        history.drop_duplicates([*RUN, "d_steps"]),
    )


def _stacked(tables: dict[str, Tables], name: str, columns: list[str]) -> pd.DataFrame:
    """Only the declared columns: a swept setting or a variant's own statistic may have any name."""
    frames = {folder: getattr(each, name).to_pandas().reindex(columns=columns) for folder, each in tables.items()}
    return pd.concat([frame.assign(folder=folder) for folder, frame in frames.items()], ignore_index=True)


def load_study(folders: Sequence[Path]) -> Study:
    tables = {str(folder): read_tables(folder) for folder in folders}
    if (results := _stacked(tables, "results", RESULTS.names)).empty:
        raise InputError(f"{', '.join(tables)}: no run has an outcome yet")
    results = _describe_rows(results).assign(recipe=_recipes(results))
    scores = _describe_scores(_stacked(tables, "scores", SCORES.names).fillna({"revision": 1}), results)
    frames = results, scores, _stacked(tables, "history", HISTORY.names)
    _tell_apart(frames, "dataset_arm", [], ["data_hash"])
    _tell_apart(frames, "variant_arm", ["dataset_arm"], ["architecture", "recipe", "code_hash"])
    # Versions of the training code show only in the run ids. One seed under two of them is not two seeds.
    _tell_apart(frames, "variant_arm", ["dataset_arm", "batch_size", "seed", "trial"], ["run_id"])
    trials = _once(*(frame[frame.role == "trial"] for frame in frames))
    return replace(
        _once(*(frame[frame.role != "trial"] for frame in frames)),
        waiting=sum(each.cells for each in tables.values()) - len(results),
        search=None if trials.results.empty else trials,
    )
