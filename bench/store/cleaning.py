"""`bench clean`: which files of a results folder can go, and the lock that keeps it away from a running grid."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from bench.errors import InputError
from bench.store.plan import Plan
from bench.store.run_folder import RunFolder, is_locked
from bench.store.status import RunStatus

CHECKPOINT = r"checkpoints/\d{9,}\.safetensors"
OURS = re.compile(
    rf"{CHECKPOINT}|generators/\d{{9,}}\.safetensors|samples/\d{{9,}}\.png|source/.+\.py|\.lock|(.+/)?\.partial-.+"
    r"|(record|settings|progress)\.json|history\.parquet|copies/(record\.json|history\.parquet)\.gz"
    r"|(log|failure|stall|broken-capture)\.txt"
)
"""What a run writes into its folder."""


@contextmanager
def in_use(results: Path) -> Iterator[None]:
    """Held by each command that trains or scores. It waits for a cleaning that is under way."""
    lock = FileLock(results / f".in-use-{uuid.uuid4().hex[:8]}.lock")
    with FileLock(results / ".clean.lock"):
        lock.acquire()
    try:
        yield
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


@contextmanager
def kept_idle(results: Path) -> Iterator[None]:
    """A cluster's job runs on without its launcher, so the runs' own locks count too."""
    with FileLock(results / ".clean.lock"):
        if any(map(is_locked, [*results.glob(".in-use-*.lock"), *results.glob("runs/*/.lock")])):
            raise InputError(f"{results}: a grid is running there; clean it when that has ended")
        yield


@dataclass(frozen=True)
class Removal:
    files: dict[Path, list[Path]]
    """By the run's folder."""

    @classmethod
    def of(cls, files: dict[Path, list[Path]]) -> "Removal":
        return cls({folder: own for folder, own in files.items() if own})

    @property
    def size(self) -> int:
        return sum(file.lstat().st_size for files in self.files.values() for file in files)

    def carry_out(self) -> None:
        """The record goes first, so that a cleaning which is cut off leaves no run that seems whole."""
        for folder, files in self.files.items():
            for file in sorted(files, key=lambda file: "record" not in file.name):
                file.unlink(missing_ok=True)
            emptied = {parent for file in files for parent in file.parents if parent.is_relative_to(folder)}
            for parent in sorted(emptied, reverse=True):
                with suppress(OSError):
                    parent.rmdir()


def _files(folder: Path, pattern: str | re.Pattern[str]) -> list[Path]:
    """Nothing that is a link, or is reached through one."""
    named = (path for path in folder.rglob("*") if re.fullmatch(pattern, path.relative_to(folder).as_posix()))
    inside = folder.parent.resolve() / folder.name
    return [path for path in named if path.is_file() and path.resolve() == inside / path.relative_to(folder)]


def _other_runs(results: Path, plan: Plan) -> list[RunFolder]:
    current = {run.run_id for run in plan.runs}
    folders = (RunFolder(path) for path in results.glob("runs/*/") if path.name not in current)
    return [folder for folder in folders if "recipe" in (folder.stored_settings() or {})]


def checkpoints(results: Path, plan: Plan) -> Removal:
    """Of finished and of superseded runs. One that holds the only copy of a generator stays."""
    statuses = (RunStatus.of(run, results) for run in plan.distinct)
    files = {}
    for folder in [*(each.folder for each in statuses if not each.has_work), *_other_runs(results, plan)]:
        needed = [folder.checkpoint(stop) for stop in folder.read().snapshots if not folder.generator(stop).exists()]
        files[folder.path] = [path for path in _files(folder.path, CHECKPOINT) if path not in needed]
    return Removal.of(files)


def superseded_runs(results: Path, plan: Plan) -> Removal:
    return Removal.of({folder.path: _files(folder.path, OURS) for folder in _other_runs(results, plan)})
