"""One or more results folders as data frames in which equal names mean equal things."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from bench.errors import InputError
from bench.files import digest
from bench.report.analysis import averages
from bench.report.analysis.learning import with_references
from bench.report.analysis.part import chosen
from bench.report.analysis.wording import counted, listed
from bench.report.analysis.work import LENGTHS
from bench.store.schema import HISTORY, RESULTS, SCORES
from bench.store.tables import GRID, Results, notices_of, read_tables

ARM = ["dataset_arm", "variant_arm"]
RUN = [*ARM, "run_id"]
ROW = ["variant_arm", "batch_size", "length"]
CELL = ["dataset_arm", *ROW]
"""Rows that agree in these differ in their seed alone."""
PROTOCOL = ["features", "weights", "reference", "samples", "revision"]
SCORE = [*RUN, "d_steps", "metric", *PROTOCOL]
CHANCES = {"ada_p": "ADA", "apa_p": "APA"}
"""The history's columns in which an add-on logs how likely it is to act."""


@dataclass(frozen=True)
class LoadedResults:
    results: pd.DataFrame
    """Each row once. It gains `folder`, `path`, `conditions`, and its length: as text (`length`), `size` and `unit`."""
    timings: pd.DataFrame
    """The finished and the diverged rows, once for each set of conditions that they were timed under."""
    scores: pd.DataFrame
    """Likewise once for each set of conditions. It gains `best`, the row's `fid_best` under the score's protocol,
    `floor`, `untrained`, and `bar`, the score that a run must pass to have learnt."""
    history: pd.DataFrame
    waiting: int = 0
    search: "LoadedResults | None" = None
    """The trials of tuning. They are no seeds, so the frames above never hold them."""
    unscored: int = 0
    """Finished rows that wait for a score."""
    notices: tuple[str, ...] = ()
    outside: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*SCORES.names, "path"]))
    """The scores of samples and generators from elsewhere. They have no seed, so the frames above never hold them."""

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
        longest = rows["size"] == rows.groupby(["unit", *CELL[:-1]])["size"].transform("max")
        return rows[longest.groupby([rows.dataset_arm, rows.batch_size, rows.length]).transform("any").astype(bool)]

    def where(self, **values: object) -> "LoadedResults":
        def part(frame: pd.DataFrame) -> pd.DataFrame:
            for column, value in values.items():
                frame = frame[frame[column] == value]
            return frame

        search = self.search.where(**values) if self.search else None
        outside = (
            self.outside[self.outside.dataset_arm == values["dataset_arm"]] if "dataset_arm" in values else self.outside
        )
        results, timings, scores, history = map(part, (self.results, self.timings, self.scores, self.history))
        return LoadedResults(results, timings, scores, history, search=search, outside=outside)


def last_finished(results: pd.DataFrame) -> pd.DataFrame:
    """Each run's longest finished row, which knows the most about its collapse."""
    finished = results[results.status == "ok"].sort_values("d_steps", kind="stable")
    return finished.drop_duplicates(RUN, keep="last").sort_index()


def tuples_of(rows: pd.DataFrame, columns: Sequence[str]) -> list[tuple]:
    """Several times as quick as `itertuples`."""
    return list(zip(*(rows[column].tolist() for column in columns), strict=True))


def keys_of(rows: pd.DataFrame, columns: list[str]) -> list[tuple]:
    """The distinct values of these columns, in order."""
    return list(dict.fromkeys(tuples_of(rows, columns)))


def _describe_rows(results: pd.DataFrame) -> pd.DataFrame:
    conditions = [
        None
        if pd.isna(row.device)
        else f"{row.device}; threads: {row.threads:.0f}, runs per device: {row.runs_per_device:.0f}, "
        f"{row.precision}, {row.execution}"
        for row in results[["device", "threads", "runs_per_device", "precision", "execution"]].itertuples()
    ]
    lengths = results[list(LENGTHS)].astype(float)
    unit, size = lengths.notna().idxmax(axis=1), lengths.bfill(axis=1).iloc[:, 0]
    length = [counted(count, name.removesuffix("s")) for count, name in zip(size, unit, strict=True)]
    return results.assign(conditions=pd.array(conditions, object), unit=unit, size=size, length=length)


def _describe_scores(scores: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """A run's last row names all the conditions that it met. Of later evaluations they are not known."""
    run = ["folder", *RUN]
    last = results.dropna(subset="conditions").sort_values("d_steps").drop_duplicates(run, keep="last")
    scores = scores.merge(last[[*run, "conditions", "d_steps"]], "left", on=run, suffixes=("", "_last"))
    scores["conditions"] = scores.conditions.where(scores.d_steps <= scores.d_steps_last)
    names = {"fid_features": "features", "fid_weights": "weights", "fid_reference": "reference"}
    names |= {"fid_samples": "fake_samples", "fid_best": "best"}
    best = (
        results.dropna(subset="fid_best")[[*run, "d_steps", "ema_revision", *names]]
        .rename(columns=names)
        .drop_duplicates()
    )
    return scores.assign(best=float("nan")) if best.empty else scores.merge(best.assign(metric="fid"), "left")


def _recipes(results: pd.DataFrame) -> pd.Series:
    """What a variant's name stands for: its settings, or if it was tuned, its whole search with the outcome."""
    # A later release lists further settings for the same run.
    recipes = results.groupby("run_id").settings.transform("first")
    for _, rows in results[results.role.notna()].groupby(["folder", *ARM]):
        recipes[rows.index] = digest(sorted(set(zip(rows.batch_size, rows.role, rows.settings, strict=True))))
    return recipes


def _tell_apart(frames: Sequence[pd.DataFrame], name: str, within: list[str], identity: list[str]) -> None:
    """Where folders use one name for different things, add the folder to it. `frames[0]` is the results."""
    kinds = frames[0][[name, *within, *identity]].drop_duplicates()
    if len(shared := kinds[kinds.duplicated([name, *within])][name]):
        for frame in (frame for frame in frames if not frame.empty):
            frame[name] = frame[name].where(~frame[name].isin(shared), frame[name] + " [" + frame.folder + "]")


def _baselines(results: pd.DataFrame) -> list[str | None]:
    """Under the names that they have once namesakes are told apart."""
    place = ["folder", "dataset_arm"]
    names = {key[:-1]: key[-1] for key in keys_of(results, [*place, "named", "variant_arm"])}
    rows = results[[*place, "baseline"]].itertuples(index=False, name=None)
    return [None if pd.isna(row[-1]) else names.get(row, row[-1]) for row in rows]


def first_of(frame: pd.DataFrame, keys: list[str], *before: pd.Series) -> pd.DataFrame:
    """Of equal keys, the row of the folder whose path comes first in the alphabet."""
    order = pd.DataFrame(dict(enumerate([*before, frame.precedence]))).sort_values(
        [*range(len(before) + 1)], kind="stable"
    )
    return frame.loc[order.index].drop_duplicates(keys).sort_index()


def _compact(frame: pd.DataFrame) -> pd.DataFrame:
    """With its texts in one block of objects, a wide frame is sliced several times as quickly."""
    return frame.astype({name: object for name, kind in frame.dtypes.items() if kind == "str"}).copy()


def _once(results: pd.DataFrame, scores: pd.DataFrame, history: pd.DataFrame) -> LoadedResults:
    """A run that two folders share is one seed, not two; its outcome in one outranks a failure in the other."""
    row = [*RUN, "trial", "length"]
    return LoadedResults(
        first_of(results, row, results.status == "failed"),
        first_of(results[results.status != "failed"], [*row, "conditions"]),
        first_of(scores, [*SCORE, "conditions"]),
        first_of(history, [*RUN, "d_steps"]),
    )


def _disagreements(scores: pd.DataFrame) -> Iterator[str]:
    shared = scores[scores.duplicated(SCORE, keep=False)]
    differing = shared[shared.groupby(SCORE, dropna=False).value.transform("nunique") > 1].sort_values("precedence")
    if not differing.empty:
        yield (
            f"{listed(list(differing.path.unique()))} hold {counted(differing.run_id.nunique(), 'run')} twice, with "
            "different scores; the tables take each from the folder whose path comes first in the alphabet"
        )


def _frames(path: Path, found: Results, superseded: bool) -> list[pd.DataFrame]:
    """Only the declared columns: a swept setting or a variant's own statistic may have any name.

    Superseded runs count as a folder of their own for each grid, unless they differ in seed or length alone.
    """
    tables = found.together() if superseded else found.current
    frames = [
        table.to_pandas().reindex(columns=[*names, GRID]).assign(folder=str(path), path=str(path))
        for table, names in zip(tables, (RESULTS.names, SCORES.names, [*HISTORY.names, *CHANCES]), strict=True)
    ]
    if not superseded:
        return frames
    rows = frames[0].fillna({GRID: ""})
    grids = rows.groupby(["settings", "code_hash", "architecture", "data_hash"])[GRID].transform("first")
    names = dict(zip(rows.run_id, [f"{path}, grid {grid}" if grid else str(path) for grid in grids], strict=True))
    return [frame.assign(folder=frame.run_id.map(names).fillna(str(path))) for frame in frames]


def load_results(folders: Sequence[Path], superseded: bool = False, only: Sequence[str] = ()) -> LoadedResults:
    found = {folder: read_tables(folder) for folder in folders}
    precedence = {str(folder): index for index, folder in enumerate(sorted(found, key=Path.resolve))}
    parts = zip(*(_frames(folder, each, superseded) for folder, each in found.items()), strict=True)
    stacked = (pd.concat(part, ignore_index=True) for part in parts)
    results, scores, history = (frame.assign(precedence=frame.path.map(precedence)) for frame in stacked)
    notices = [text for folder, each in found.items() for text in notices_of(folder, each, superseded)]
    if only and not results.empty:
        tables = [(each.together() if superseded else each.current).results for each in found.values()]
        rows = [row for table in tables for row in table.to_pylist()]
        results, scores, history = chosen((results, scores, history), rows, only)
        notices.append(
            f"This report shows only the rows with {' or '.join(only)}, and corrects its tests for those alone. "
            "A part that was chosen for its scores looks more certain than it is"
        )
    outside = scores[scores.seed.isna()].fillna({"revision": 1})
    lost = results[results.seed.isna() & results.error.notna()]
    notices += [f"{row.variant_arm} lacks a score: {row.error.rstrip('.')}" for row in lost.itertuples()]
    results, scores, history = (
        frame[frame.seed.notna() & (frame[GRID].isna() | (frame.role != "trial"))].astype(
            {"seed": int, "batch_size": int}
        )
        for frame in (results, scores, history)
    )
    if results.empty:
        notices += [] if outside.empty else ["The scores of the rows from elsewhere are in results.parquet"]
        raise InputError(". ".join([f"{', '.join(map(str, found))}: no run has an outcome yet", *notices]))
    results, scores, history = averages.with_revisions(results, scores, history)
    notices += averages.notices(scores)
    scores = scores.fillna({"revision": 1})
    scores = scores[~averages.is_outdated(scores, ["dataset_arm", "metric", *PROTOCOL])]
    history = averages.without_outdated_distances(history)
    results = _describe_rows(results).assign(recipe=_recipes(results))
    scores = with_references(_describe_scores(scores, results), ["folder", "dataset_arm", *PROTOCOL])
    results["named"] = results.variant_arm
    frames = results, scores, history
    _tell_apart([*frames, outside], "dataset_arm", [], ["data_hash"])
    _tell_apart(frames, "variant_arm", ["dataset_arm"], ["architecture", "recipe", "code_hash"])
    # Versions of the training code show only in the run ids. One seed under two of them is not two seeds.
    _tell_apart(frames, "variant_arm", ["dataset_arm", "batch_size", "seed", "trial"], ["run_id"])
    results["baseline"] = _baselines(results)
    frames = _compact(results), _compact(scores), history
    searched = results.role.eq("trial").any()
    return replace(
        _once(*(frame[frame.role != "trial"] for frame in frames)),
        waiting=sum(each.cells - len(each.current.results) for each in found.values()),
        search=_once(*(frame[frame.role == "trial"] for frame in frames)) if searched else None,
        unscored=sum(each.unscored for each in found.values()),
        outside=first_of(outside, [*ARM, "metric", *PROTOCOL]),
        notices=(*notices, *_disagreements(scores)),
    )
