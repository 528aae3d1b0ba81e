"""Signs of life: for the launcher, for `bench status`, and for the watch that ends a run which hangs."""

import faulthandler
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from bench.files import write_text
from bench.store.record import Heartbeat
from bench.store.run_folder import RunFolder

Progress = Callable[[int], None]
"""Is told the number of discriminator updates done."""
HEARTBEAT_SECONDS = 5


class Pulse:
    def __init__(self, folder: RunFolder, progress: Progress, stall_seconds: float) -> None:
        self._folder, self._progress, self._limit = folder, progress, stall_seconds
        self._beat = Heartbeat(start=0, d_steps=0, seconds=0)
        self._first: tuple[int, float] | None = None
        self._written = self._wound = 0.0
        self._dump: TextIO | None = None
        self._write()

    def report(self, d_steps: int, **news: object) -> None:
        """`news` are further fields of the heartbeat, which stay until they are replaced."""
        now = time.monotonic()
        self._first = self._first or (d_steps, now)
        position = {"start": self._first[0], "d_steps": d_steps, "seconds": now - self._first[1]}
        self._beat = self._beat.model_copy(update=position | news)
        if now >= self._written + HEARTBEAT_SECONDS:
            self._write()
        self._progress(d_steps)

    def alive(self) -> None:
        """Cheap enough for every update."""
        if self._dump and (now := time.monotonic()) >= self._wound + min(HEARTBEAT_SECONDS, self._limit / 10):
            self._wound = now
            # Its thread needs no Python, so it also ends a process that hangs in a library.
            faulthandler.dump_traceback_later(self._limit, exit=True, file=self._dump)
            with suppress(FileNotFoundError):
                os.utime(self._folder.heartbeat)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """For training. Scoring is not watched: it runs no updates, and may rightly take hours."""
        with self._folder.stall.open("w") as self._dump:
            try:
                self._wound = -math.inf
                self._write()
                self.alive()
                yield
            finally:
                faulthandler.cancel_dump_traceback_later()
                self._dump = None
                self._folder.stall.unlink(missing_ok=True)
        self._write()

    def _write(self) -> None:
        self._written, beat = time.monotonic(), self._beat.model_copy(update={"training": self._dump is not None})
        write_text(self._folder.heartbeat, beat.model_dump_json())
