"""The current grid's cells, and those of earlier grids, as a results folder keeps them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import Field

from bench.errors import InputError
from bench.files import atomic, write_text
from bench.settings import Frozen
from bench.store.protocol import MetricRequest, current_revision
from bench.store.record import FORMAT_VERSION, UNREACHED, Record, readable

PLAN, GRIDS = "plan.json", "grids"
SEARCH_SEED = 1_000_000
"""Trials train with this seed plus the search's own, so that a winner meets only fresh ones."""
UNNAMED = "000-earlier"
"""The grid of a folder from 0.3, which kept no copy."""
RowKey = tuple[str, str, float]


class Length(Frozen):
    """Of `steps` (generator updates), `images` and `seconds`, it has the one that the grid counts in."""

    epochs: float = 0
    steps: int | None = None
    images: int | None = None
    seconds: float | None = None
    d_steps: int = UNREACHED

    @property
    def asked(self) -> tuple[str, float]:
        return next((unit, n) for unit in ("steps", "images", "seconds", "epochs") if (n := getattr(self, unit)))


class Planned(Frozen):
    """What a run shares with an outside row: its names, and how it is scored."""

    run_id: str = Field(pattern=r"^\w+$")
    variant: str
    dataset: str
    variant_arm: str
    dataset_arm: str
    """The labels, with the settings that tell apart the runs which share them."""
    data_hash: str
    measures: tuple[MetricRequest, ...]
    protocol: MetricRequest
    """FID under the grid's `evaluate`, whether or not the grid asks for that metric."""

    def shows(self, measure: MetricRequest) -> bool:
        """Whether a score belongs in `results.parquet`; one that `bench rescore` added may."""
        own = self.protocol
        same_extractor = measure.features is None or (measure.features, measure.weights) == (own.features, own.weights)
        same_protocol = same_extractor and (measure.samples, measure.reference) == (own.samples, own.reference)
        same_protocol &= measure.revision == current_revision(measure.metric, measure.features)
        same_protocol &= measure.ema_revision == own.ema_revision
        asked = [asked for asked in self.measures if asked.metric == measure.metric]
        return measure in asked if asked else same_protocol


class PlannedOutside(Planned):
    source: Literal["samples", "generator"]
    settings: dict[str, Any]
    """The keys of its entry."""

    @property
    def title(self) -> str:
        return f"{self.variant_arm} on {self.dataset_arm}"


class PlannedRun(Planned):
    architecture: str
    batch_size: int
    seed: int
    role: Literal["trial", "winner"] | None = None
    trial: int | None = None
    """In a tuned grid, a run is a trial of the search, or the winning trial on a fresh seed."""
    batches_per_epoch: int
    code_hash: str
    settings: dict[str, Any]
    """The resolved `train` keys and the variant's own."""
    swept: dict[str, Any]
    lengths: tuple[Length, ...]
    every: tuple[int, ...]
    """The periodic evaluations, in discriminator updates."""
    every_seconds: tuple[float, ...] = ()
    """Those of a grid by seconds."""
    added: int | None = None
    """The evaluation at a budget that all of the run's rivals reach. It gives scores, and no row."""
    repeats_for_added: bool = False
    """Whether a run that has passed that point trains again for it."""
    cost: float
    """A rough guess at the CPU seconds of one update, to order runs and to weigh progress."""
    setup_cost: float = 0
    evaluation_cost: float | None = None
    """Once `--estimate` has timed this kind of run, these and `cost` are its measured seconds."""
    accuracy_revision: int = 1
    """The one that `results.parquet` shows."""
    baseline: str | None = None
    """The `variant_arm` that the ablation tables compare it with."""
    departures: list[str] | None = None
    """From the variant's paper."""
    objective: str | None = None
    """Equal for variants that run the same code."""

    @property
    def stops(self) -> list[int]:
        return sorted({*self.every, *filter(None, [self.added]), *(length.d_steps for length in self.lengths)})

    @property
    def times(self) -> list[float]:
        """The stops of a grid by seconds."""
        return sorted({*self.every_seconds, *(length.seconds for length in self.lengths if length.seconds)})

    def misses_added(self, record: Record) -> bool:
        passed = self.added is not None and self.added < record.end and self.added not in record.snapshots
        return passed and not self.repeats_for_added

    def given(self, record: Record) -> "PlannedRun":
        """With the stops that depend on what the run has done: times as updates, and no added one that it missed."""
        if not self.times:
            return self.model_copy(update={"added": None}) if self.misses_added(record) else self
        ends = {length: record.update_at(length.seconds or 0) for length in self.lengths}
        lengths = [
            Length(epochs=max(end, 0) / self.batches_per_epoch, seconds=length.seconds, d_steps=end)
            for length, end in ends.items()
        ]
        return self.model_copy(
            update={"lengths": tuple(lengths), "every": tuple(map(record.update_at, self.every_seconds))}
        )

    def row_key(self, length: Length) -> RowKey:
        return (self.run_id, "seconds", length.seconds) if length.seconds else (self.run_id, "updates", length.d_steps)

    @property
    def title(self) -> str:
        which = f"trial {self.trial}" if self.role == "trial" else f"seed {self.seed}"
        return f"{self.variant_arm} on {self.dataset_arm}, batch {self.batch_size}, {which}"


class UsersCode(Frozen):
    """The hash that runs with a user's file were planned under."""

    variant: str
    architecture: str
    hash: str
    addons: tuple[str, ...] = ()


class Plan(Frozen):
    format: int = FORMAT_VERSION
    runs: tuple[PlannedRun, ...]
    evaluation: dict[str, Any]
    """The grid's `evaluate` keys, which `bench rescore` starts from."""
    to_come: int = 0
    """Runs of winners whose searches have not ended."""
    code: tuple[UsersCode, ...] | None = None
    folder: Path | None = None
    """Where the results were when this was planned. Format 1 has neither."""
    outside: tuple[PlannedOutside, ...] = ()

    @property
    def rows(self) -> set[RowKey]:
        outside: set[RowKey] = {(each.run_id, "outside", 0) for each in self.outside}
        return outside | {run.row_key(length) for run in self.runs for length in run.lengths}

    @property
    def cells(self) -> int:
        return sum(len(run.lengths) for run in self.runs) + len(self.outside)

    @property
    def distinct(self) -> list[PlannedRun]:
        """Two labels may name one run."""
        return list({run.run_id: run for run in self.runs}.values())

    @classmethod
    def find(cls, results: Path) -> "Plan | None":
        """From `plan.json`, or if that is lost, from its copy."""
        return readable(cls, results / PLAN, *(path.with_suffix(".json") for path in _copies(results, ".yaml")[:1]))

    @classmethod
    def read(cls, results: Path) -> "Plan":
        if plan := cls.find(results):
            return plan
        if (results / "runs").is_dir():
            raise InputError(f"{results / PLAN}: missing or damaged; run the grid again, which keeps all finished runs")
        raise InputError(f"{results}: not a folder that `bench run` wrote: it has no {PLAN}")

    def write(self, results: Path, grid: str, text: bytes) -> None:
        """With a copy of the grid. An earlier plan goes only if this one has all its rows."""
        content = self.model_dump_json()
        with FileLock(results / ".plan.lock"):
            if _is_stored(results, content.encode(), text):
                return
            if not _copies(results, ".yaml") and (old := Plan.find(results)):
                write_text(results / GRIDS / f"{UNNAMED}.json", old.model_dump_json())
            rows, copies = self.rows, _copies(results, ".yaml")
            numbers = [_number(path) for path in _copies(results, "")]
            spent = [path for path in _copies(results, ".json") if (readable(Plan, path) or self).rows <= rows]
            repeated = [copy for copy in copies if copy.read_bytes() == text and copy.with_suffix(".json") in spent]
            name = copies[0].stem if copies[:1] == repeated[:1] != [] else f"{max(numbers, default=0) + 1:03}-{grid}"
            write_text(results / GRIDS / f"{name}.json", content)
            with atomic(results / GRIDS / f"{name}.yaml") as partial:
                partial.write_bytes(text)
            write_text(results / PLAN, content)
            for path in (path for path in (*spent, *repeated) if path.stem != name):
                path.unlink()


def _number(path: Path) -> int:
    return int(path.name.partition("-")[0])


def _copies(results: Path, suffix: str) -> list[Path]:
    """Of grids or of their plans, the newest first."""
    paths = [path for path in (results / GRIDS).glob(f"*{suffix}") if re.match(r"\d+-", path.name)]
    return sorted(paths, key=_number, reverse=True)


def _is_stored(results: Path, plan: bytes, grid: bytes) -> bool:
    with suppress(IndexError, FileNotFoundError):
        copy = _copies(results, ".yaml")[0]
        return [path.read_bytes() for path in (results / PLAN, copy.with_suffix(".json"), copy)] == [plan, plan, grid]
    return False


def stored_plans(results: Path) -> Iterator[tuple[str, Plan]]:
    """Every plan that can be read, by its grid's name, the newest first."""
    for path in _copies(results, ".json") or [results / PLAN]:
        if plan := readable(Plan, path):
            yield UNNAMED if path.name == PLAN else path.stem, plan


def real_sheet(results: Path, data_hash: str) -> Path:
    return results / "real" / f"{data_hash}.png"


def newest_results(root: Path = Path("results")) -> Path:
    marks = [*root.glob(f"*/{PLAN}"), *root.glob("*/results.parquet")]
    if not marks:
        raise InputError(f"no results under {root.resolve()}; run `bench run --grid quick.yaml`, or name a folder")
    return max(marks, key=lambda path: path.stat().st_mtime_ns).parent
