"""A process that may crash or hang, and how it ended."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO, Self


@dataclass(frozen=True)
class Ending:
    fault: str | None
    output: str
    errors: str


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


class Child(ExitStack):
    """Runs from the start of its `with` block, and no longer than that."""

    def __init__(self, command: Sequence[str], seconds: float, environment: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self._command, self._seconds, self._environment = command, seconds, {**os.environ, **(environment or {})}

    def __enter__(self) -> Self:
        self._deadline = time.monotonic() + self._seconds
        with ExitStack() as stack:
            # Files and not pipes, whose end never comes while a process hangs in the driver.
            self._output, self._errors = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=self._output, stderr=self._errors, env=self._environment
            )
            self.push(stack.pop_all())
        self.callback(self._end)
        return self

    def _end(self) -> None:
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)

    def wait(self) -> Ending:
        try:
            code = self._process.wait(max(self._deadline - time.monotonic(), 0))
            fault = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        except subprocess.TimeoutExpired:
            code, fault = 1, f"did not end within {self._seconds:g} s"
            self._end()
        return Ending(fault if code else None, _text(self._output), _text(self._errors))
