"""What a run has measured, as its `record.json` holds it."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from bench.errors import InputError
from bench.settings import Frozen, M
from bench.store.protocol import MetricRequest, Score, metric_title

FORMAT_VERSION = 2
UNREACHED = -1
"""Stands for the update at which a run's clock will pass a time, until it has."""


class Damaged(InputError):
    """A stored file is missing, cut or overwritten."""


def read_model(model: type[M], path: Path) -> M:
    content = b""
    try:
        found = model.model_validate_json(content := path.read_bytes())
    except (ValidationError, FileNotFoundError):
        found = None
    if (version := re.match(rb'\{\s*"format":\s*(\d+)', content)) and int(version[1]) > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer gan-bench (format {int(version[1])}); upgrade")
    if found is None:
        raise Damaged(f"{path}: missing or damaged")
    return found


def readable(model: type[M], *paths: Path) -> M | None:
    """From the first of these files that is whole."""
    for path in paths:
        with suppress(Damaged):
            return read_model(model, path)
    return None


class Conditions(Frozen):
    """What a time depends on besides the run's settings. Times under different conditions are not comparable."""

    device: str
    threads: int
    runs_per_device: int
    execution: str

    def then(self, later: "Conditions") -> "Conditions":
        """The conditions of a run that was resumed under `later` ones."""
        if later == self:
            return self
        device = self.device if self.device.startswith("mixed: ") else f"mixed: {self.describe()}"
        return later.model_copy(update={"device": f"{device}, then {later.describe()}"})

    def describe(self) -> str:
        return f"{self.device}, threads: {self.threads}, runs per device: {self.runs_per_device}, {self.execution}"


class Clocks(Frozen):
    """Seconds since the run began, over all the processes that worked on it."""

    train_seconds: float = 0
    setup_seconds: float = 0
    monitor_seconds: float = 0
    """The part of evaluation that goes into the history."""
    contended: bool | None = False
    """Whether other processes competed for the device during training; None if that could not be seen."""
    conditions: Conditions | None = None


class Accuracy(Frozen):
    d_accuracy: float | None = None
    d_accuracy_real: float | None = None
    d_accuracy_fake: float | None = None
    d_auc: float | None = None


class Collapse(Frozen):
    collapsed: bool | None = None
    collapse_step: int | None = None
    """In generator updates."""
    never_diverse: bool | None = None


class Histogram(Frozen):
    """Counts in equal bins over [-bound, bound]."""

    bound: float
    counts: tuple[int, ...]

    @property
    def edge_share(self) -> float:
        """The share of the counts in the outer tenth of the range, which clipping fills."""
        edge = round(len(self.counts) / 20)
        return sum(self.counts[:edge] + self.counts[-edge:]) / sum(self.counts)


class MetricResult(Frozen):
    measure: MetricRequest
    scores: tuple[Score, ...]
    seconds: float
    error: str | None = None
    """Why there are no scores."""


class Snapshot(Frozen):
    """A run at one of its evaluations. The generator's weights lie beside it."""

    d_steps: int
    g_steps: int
    g_parameters: int
    d_parameters: int | None
    network_evaluations: int | None = None
    sample_seconds: float | None = None
    """What one sample costs."""
    clocks: Clocks
    execution_note: str | None
    bench_version: str
    torch_version: str
    seconds: float
    """Of evaluation, without the sample metrics."""
    accuracy: Accuracy
    collapse: Collapse
    d_weights: Histogram | None = None
    scored: tuple[MetricResult, ...] = ()
    unfinished: bool = False
    """Until its first scoring has ended, which may still find that the run diverged."""
    generator_checksum: str | None = None
    ema_revision: int = 1
    """Of the stored generator."""
    accuracy_revision: int = 1
    earlier_accuracies: dict[int, Accuracy] = {}
    """By revision, where it was measured again."""

    @property
    def accuracies(self) -> dict[int, Accuracy]:
        return self.earlier_accuracies | {self.accuracy_revision: self.accuracy}

    def headline(self, measures: Sequence[MetricRequest]) -> str | None:
        """The score of the first of these, with its name."""
        firsts = (each.scores[0] for each in self.scored if each.scores and each.measure in measures[:1])
        return next((f"{metric_title(s.metric, s.features, s.weights)} {s.value:.4g}" for s in firsts), None)

    def missing_metrics(self, measures: Iterable[MetricRequest]) -> list[MetricRequest]:
        taken = {scored.measure for scored in self.scored}
        return [measure for measure in measures if measure not in taken]


class Divergence(Frozen):
    d_steps: int
    g_steps: int
    reason: str
    clocks: Clocks


class Record(Frozen):
    format: int = FORMAT_VERSION
    snapshots: dict[int, Snapshot] = {}
    """By the number of discriminator updates."""
    divergence: Divergence | None = None
    history_lost: bool = False
    """Until the run has been repeated to its end."""
    reached: dict[float, int] = {}
    """For each time that a grid by seconds has asked for, the first update after which the clock had passed it."""

    @property
    def end(self) -> int:
        return max([*self.snapshots, self.divergence.d_steps if self.divergence else 0])

    def update_at(self, seconds: float) -> int:
        if seconds not in self.reached and self.divergence and self.divergence.clocks.train_seconds <= seconds:
            return self.divergence.d_steps
        return self.reached.get(seconds, UNREACHED)

    def diverged_by(self, d_steps: int) -> bool:
        return self.divergence is not None and self.divergence.d_steps <= d_steps and d_steps not in self.snapshots

    def has_finished(self, d_steps: int) -> bool:
        return self.diverged_by(d_steps) or (d_steps in self.snapshots and not self.snapshots[d_steps].unfinished)

    def open_stops(self, stops: Iterable[int], measures: tuple[MetricRequest, ...]) -> list[int]:
        """The evaluations that still lack training or a score."""
        return [
            stop
            for stop in stops
            if not self.has_finished(stop)
            or (stop in self.snapshots and self.snapshots[stop].missing_metrics(measures))
        ]


class Heartbeat(Frozen):
    """How far the latest attempt has come, from where, and in what time."""

    start: int
    d_steps: int
    seconds: float
    training: bool = False
    """If so, the file's time is renewed with every update, or every few seconds."""
    losses: dict[str, float] = {}
    score: str | None = None
    """The latest, with its name."""
