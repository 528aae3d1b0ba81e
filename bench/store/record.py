"""One run's folder, and the rows that it holds."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from bench.errors import InputError
from bench.files import write_text
from bench.settings import Frozen, M
from bench.store.protocol import Measure, Score

FORMAT_VERSION = 2


def read_model(model: type[M], path: Path) -> M:
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(f"{path}: damaged, or written by a newer gan-bench; upgrade, or delete it") from None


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


class Scored(Frozen):
    measure: Measure
    scores: tuple[Score, ...]
    seconds: float


class Snapshot(Frozen):
    """A run at one of its evaluations. The generator's weights lie beside it."""

    d_steps: int
    g_steps: int
    g_parameters: int
    d_parameters: int
    clocks: Clocks
    execution_note: str | None
    bench_version: str
    torch_version: str
    seconds: float
    """Of evaluation, without the sample metrics."""
    accuracy: Accuracy
    collapse: Collapse
    d_weights: Histogram | None = None
    scored: tuple[Scored, ...] = ()

    def lacks(self, measures: Iterable[Measure]) -> list[Measure]:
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

    def diverged_by(self, d_steps: int) -> bool:
        return self.divergence is not None and self.divergence.d_steps <= d_steps and d_steps not in self.snapshots

    def open_stops(self, stops: Iterable[int], measures: tuple[Measure, ...]) -> list[int]:
        """The evaluations that still lack training or a score."""
        return [
            stop
            for stop in stops
            if not self.diverged_by(stop) and (stop not in self.snapshots or self.snapshots[stop].lacks(measures))
        ]


class Heartbeat(Frozen):
    """How far the latest attempt has come, from where, and in what time."""

    start: int
    d_steps: int
    seconds: float


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, results: Path, run_id: str) -> "RunFolder":
        return cls(results / "runs" / run_id)

    @property
    def log(self) -> Path:
        return self.path / "log.txt"

    @property
    def settings(self) -> Path:
        return self.path / "settings.json"

    @property
    def record(self) -> Path:
        return self.path / "record.json"

    @property
    def history(self) -> Path:
        return self.path / "history.parquet"

    @property
    def failure(self) -> Path:
        """Holds the error of the last attempt, if that failed."""
        return self.path / "failure.txt"

    @property
    def broken_capture(self) -> Path:
        """Tells the next attempt why it must do without CUDA graphs."""
        return self.path / "broken-capture.txt"

    @property
    def heartbeat(self) -> Path:
        return self.path / "progress.json"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    def generator(self, d_steps: int) -> Path:
        return self.path / "generators" / f"{d_steps:09}.safetensors"

    def sheet(self, d_steps: int) -> Path:
        return self.path / "samples" / f"{d_steps:09}.png"

    def lock(self) -> FileLock:
        """Held by the process that works on the run; the system frees it when that process dies."""
        return FileLock(self.path / ".lock")

    def is_running(self) -> bool:
        if not (self.path / ".lock").exists():
            return False
        try:
            with self.lock().acquire(timeout=0):
                return False
        except Timeout:
            return True

    def read(self) -> Record:
        if not self.record.exists():
            return Record()
        record = read_model(Record, self.record)
        if record.format > FORMAT_VERSION:
            raise InputError(f"{self.record}: written by a newer gan-bench (format {record.format}); upgrade")
        return record

    def write(self, record: Record) -> None:
        write_text(self.record, record.model_copy(update={"format": FORMAT_VERSION}).model_dump_json())

    def progress(self) -> Heartbeat | None:
        return read_model(Heartbeat, self.heartbeat) if self.heartbeat.exists() else None

    def record_failure(self, error: str) -> None:
        # On a full disk even this fails. The error is still shown, and the run still counts as unfinished.
        with suppress(OSError):
            write_text(self.failure, error)

    def error(self) -> str | None:
        return self.failure.read_text(encoding="utf-8") if self.failure.exists() else None
