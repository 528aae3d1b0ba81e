"""Commands in turn, each under a time limit, with all that they print in one file as they go."""

import ctypes
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PASSED, TIMED_OUT = "passed", "TIMED OUT"
PR_SET_CHILD_SUBREAPER = 36
DYING_SECONDS = 2


@dataclass(frozen=True)
class Part:
    name: str
    about: str
    seconds: float
    command: Sequence[object]


def _end_descendants() -> None:
    """Again and again, as one may start another meanwhile. One that hangs in a driver cannot be waited for."""
    deadline = time.monotonic() + DYING_SECONDS
    while (left := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(left, timeout=0.2)


class Runner:
    """Time that a part leaves over goes to the next, so the whole never takes longer than the sum of the limits."""

    def __init__(self, report: Path, folder: Path, environment: Mapping[str, str]) -> None:
        self._report, self._folder, self._environment = report, folder, environment
        self._deadline, self._shown = time.monotonic(), 0
        report.parent.mkdir(parents=True, exist_ok=True)
        report.write_bytes(b"")
        if sys.platform == "linux":
            # Workers have sessions of their own. When their launcher dies they become our children, and are found.
            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def say(self, text: str) -> None:
        with self._report.open("a", encoding="utf-8") as file:
            print(text, file=file)
        self._show()

    def _show(self) -> None:
        with self._report.open("rb") as file:
            file.seek(self._shown)
            self._shown += sys.stdout.buffer.write(file.read())
        sys.stdout.flush()

    def run(self, part: Part) -> str:
        """How it ended."""
        self._deadline += part.seconds
        start = time.monotonic()
        self.say(f"\n== {part.name}: {part.about} (limit: {self._deadline - start:.0f} s)")
        try:
            outcome = self._outcome(part)
        finally:
            _end_descendants()
        self.say(f"\n== {part.name}: {outcome} after {time.monotonic() - start:.0f} s")
        return outcome

    def _outcome(self, part: Part) -> str:
        with self._report.open("ab") as file:
            process = subprocess.Popen(
                list(map(str, part.command)),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                cwd=self._folder,
                env=self._environment,
            )
        while (code := process.poll()) is None:
            if time.monotonic() > self._deadline:
                return TIMED_OUT
            time.sleep(0.1)
            self._show()
        return f"FAILED with status {code}" if code else PASSED
