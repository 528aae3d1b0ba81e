"""A results folder's count of threads per run."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from bench.files import write_text
from bench.store.record import Conditions
from bench.store.run_folder import RunFolder

THREADS = "threads.txt"


def stored_conditions(results: Path) -> Iterator[Conditions]:
    snapshots = (each for path in results.glob("runs/*/") for each in RunFolder(path).read().snapshots.values())
    return (each.clocks.conditions for each in snapshots if each.clocks.conditions)


def fixed_threads(results: Path) -> int | None:
    """A folder keeps its first thread count, because sums on another would round otherwise."""
    with suppress(FileNotFoundError):
        if match := re.fullmatch(rb"(\d+)\r?\n", (results / THREADS).read_bytes()):
            return int(match[1])
    return next((each.threads for each in stored_conditions(results)), None)


def fix_threads(results: Path, count: int) -> None:
    (results / "runs").mkdir(parents=True, exist_ok=True)
    with FileLock(results / f".{THREADS}.lock"):
        write_text(results / THREADS, f"{fixed_threads(results) or count}\n")
