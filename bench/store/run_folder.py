"""One run's folder. Its record and its history, which only training could give again, are kept twice."""

import gzip
import json
import re
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from bench.files import atomic, write_text
from bench.store.record import FORMAT_VERSION, Damaged, Heartbeat, Record, readable

if TYPE_CHECKING:
    import pyarrow as pa


def _content(path: Path) -> bytes | None:
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return None


def _table(path: Path, content: bytes | None = None) -> "pa.Table | None":
    # pyarrow takes as long to import as `bench status` takes in all.
    from bench.store.schema import read_table

    with suppress(Damaged):
        return read_table(path, content)
    return None


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path).acquire(timeout=0):
            return False
    except Timeout:
        return True


def _write(path: Path, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


@dataclass(frozen=True)
class Inspected:
    record: Record
    damaged: tuple[Path, ...]
    """Those of the record, the history and the settings that were written and cannot be read."""
    history_lost: bool
    """With its copy, so that only training gives it again."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, results: Path, run_id: str) -> "RunFolder":
        return cls(results.joinpath("runs", run_id))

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
    def stall(self) -> Path:
        return self.path / "stall.txt"

    @property
    def source(self) -> Path:
        """Holds the user's files, under `variant/` and `architecture/`."""
        return self.path / "source"

    @property
    def heartbeat(self) -> Path:
        return self.path / "progress.json"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    def generator(self, d_steps: int) -> Path:
        return self.path / "generators" / f"{d_steps:09}.safetensors"

    def checkpoint(self, d_steps: int) -> Path:
        return self.checkpoints / f"{d_steps:09}.safetensors"

    def sheet(self, d_steps: int) -> Path:
        return self.path / "samples" / f"{d_steps:09}.png"

    def lock(self) -> FileLock:
        """Held by the process that works on the run; the system frees it when that process dies."""
        return FileLock(self.path / ".lock")

    def is_running(self) -> bool:
        return is_locked(self.path / ".lock")

    def read(self) -> Record:
        """Empty if both copies are lost; the run is then done again, from its checkpoints."""
        return self._read() or Record()

    def _read(self) -> Record | None:
        if record := readable(Record, self.record):
            return record
        return Record.model_validate_json(copy) if (copy := self._copy(self.record)) else None

    def write(self, record: Record) -> None:
        self._write_twice(self.record, record.model_copy(update={"format": FORMAT_VERSION}).model_dump_json().encode())

    def read_history(self) -> "pa.Table | None":
        if (table := _table(self.history)) is None and (copy := self._copy(self.history)):
            return _table(self.history, copy)
        return table

    def write_history(self, table: "pa.Table") -> None:
        from bench.store.schema import table_bytes

        self._write_twice(self.history, table_bytes(table))

    def to_judge_again(self, record: Record, revision: int) -> list[int]:
        """The evaluations with discriminator accuracy of an earlier revision, and with a checkpoint."""
        outdated = [stop for stop, snapshot in record.snapshots.items() if snapshot.accuracy_revision < revision]
        return [stop for stop in outdated if self.checkpoint(stop).exists()]

    def inspect(self) -> Inspected:
        """Each file is read once, since `bench status` does this for every run."""
        damaged, record = [], readable(Record, self.record)
        if record is None:
            record = self.read()
            damaged += [self.record] if self.record.exists() or self._copy_of(self.record).exists() else []
        if record.snapshots and not self._equals_copy(self.history) and _table(self.history) is None:
            damaged.append(self.history)
        lost = record.history_lost or (self.history in damaged and self._copy(self.history) is None)
        if record.snapshots and self.stored_settings() is None:
            damaged.append(self.settings)
        # A run in progress may be between the two writes.
        return Inspected(record, () if damaged and self.is_running() else tuple(damaged), lost)

    def needs_repair(self, found: Inspected, accuracy_revision: int) -> bool:
        """Whether a worker has more to do here than evaluations."""
        return found.history_lost or bool(self.to_judge_again(found.record, accuracy_revision))

    def mend(self) -> None:
        """Write the record and the history again, from whichever copy is whole. The caller holds the lock."""
        if record := self._read():
            self.write(record)
        else:
            for path in (self.record, self._copy_of(self.record)):
                path.unlink(missing_ok=True)
        if (history := self.read_history()) is not None:
            self.write_history(history)

    def stored_settings(self) -> dict[str, Any] | None:
        with suppress(ValueError):
            return json.loads(_content(self.settings) or b"")
        return None

    def _copy_of(self, path: Path) -> Path:
        return self.path.joinpath("copies", f"{path.name}.gz")

    def _copy(self, path: Path) -> bytes | None:
        """None unless it is whole, as gzip's checksum tells."""
        with suppress(OSError, EOFError, zlib.error):
            return gzip.decompress(self._copy_of(path).read_bytes())
        return None

    def _equals_copy(self, path: Path) -> bool:
        """Which spares parsing it."""
        return bool(content := _content(path)) and content == self._copy(path)

    def _write_twice(self, path: Path, content: bytes) -> None:
        """The copy first, so that it is never the older one."""
        _write(self._copy_of(path), gzip.compress(content, 1))
        _write(path, content)

    def progress(self) -> Heartbeat | None:
        return readable(Heartbeat, self.heartbeat)

    def silent_seconds(self) -> float:
        return time.time() - self.heartbeat.stat().st_mtime

    def stall_error(self) -> str | None:
        """If the last attempt was ended for making no progress."""
        if not (match := re.match(r"Timeout \((.*?)\)", (_content(self.stall) or b"").decode(errors="replace"))):
            return None
        return f"stalled: no update for {match[1]}; {self.stall} shows where, and --stall-seconds sets the limit"

    def record_failure(self, error: str) -> None:
        # On a full disk even this fails. The error is still shown, and the run still counts as unfinished.
        with suppress(OSError):
            write_text(self.failure, error)

    def error(self) -> str | None:
        return self.failure.read_text("utf-8", "replace") if self.failure.exists() else None
