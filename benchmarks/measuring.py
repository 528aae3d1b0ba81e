"""What the benchmarks share: timing a whole process, watching its memory, and printing a table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click
import psutil

BENCH = sys.executable, "-m", "bench"
PEER = sys.executable, Path(__file__).with_name("peer.py")
SIZE = click.option(
    "--size",
    default="full",
    type=click.Choice(["full", "brief", "rehearsal"]),
    help="`make gpu` takes brief, and on a CPU rehearsal.",
)


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float
    """Of the process and its children together, with shared pages counted once."""
    output: str


def measure(*command: object, memory: bool = False, environment: Mapping[str, str] | None = None) -> Measured:
    """Watching memory costs a little time, so it is off unless asked for."""
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, env={**os.environ, **(environment or {})}
        )
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in (process, *process.children(True))))
            time.sleep(0.2)
        code, seconds = process.wait(), time.perf_counter() - start
        output.seek(0)
        if code:
            raise SystemExit(f"{command} failed:\n{output.read()}")
        return Measured(seconds, peak / 1e9, output.read())


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gan-bench-") as folder:
        yield Path(folder)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is there."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
