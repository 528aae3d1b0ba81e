"""Published files: fetched once into the cache, and never used without a matching checksum."""

import hashlib
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.errors import InputError
from bench.files import cache_folder, cached
from bench.version import VERSION

TIMEOUT_SECONDS = 30.0
"""For connecting, and for each wait for more bytes."""
PATIENCE_SECONDS = 100.0
"""For each 512 KiB, which is the step of gdown's progress. A host that takes longer is left, however steady it is."""
RETRIES = 4
"""Of a broken connection. Each goes on where the last one ended."""
VISITS, PAUSE_SECONDS = 3, 2.0
"""To a host that says that it is busy, or cannot resume; gdown retries neither."""

log = logging.getLogger(__name__)


class _HostFailed(Exception):
    def __init__(self, cause: str, passing: bool = False) -> None:
        super().__init__(cause)
        self.passing = passing


@contextmanager
def _watchdog() -> Iterator[tuple[Callable[[], None], threading.Event]]:
    """A function to call at each sign of life, and an event that is set once there has been none for too long."""
    alive, expired = threading.Event(), threading.Event()

    def watch() -> None:
        while not expired.is_set() and alive.wait(PATIENCE_SECONDS):
            alive.clear()
        expired.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield alive.set, expired
    finally:
        expired.set()
        alive.set()


def _transfer(url: str, target: Path, size: int) -> None:
    import gdown
    import requests
    from tqdm import tqdm

    with _watchdog() as (alive, expired), tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar:

        def progress(done: int, total: int | None) -> None:
            alive()
            bar.update(done - bar.n)

        try:
            gdown.download(
                url,
                str(target),
                quiet=True,
                use_cookies=False,
                user_agent=f"gan-bench/{VERSION}",
                timeout=TIMEOUT_SECONDS,
                retries=RETRIES,
                progress=progress,
                cancel=expired,
            )
        except gdown.DownloadCancelled:
            raise _HostFailed("too slow") from None
        except requests.HTTPError as error:
            assert error.response is not None
            status = error.response.status_code
            raise _HostFailed(f"HTTP {status}", passing=status in (408, 429) or status >= 500) from None
        except gdown.DownloadError as error:
            if error.__cause__:
                raise _HostFailed(type(error.__cause__).__name__) from None
            raise _HostFailed("broke off", passing=True) from None
        except requests.RequestException as error:
            raise _HostFailed(type(error).__name__) from None


@dataclass(frozen=True)
class Remote:
    name: str
    """Its path under `downloads/` in the cache, and under a mirror."""
    urls: tuple[str, ...]
    checksum: str
    """`sha256:`, `md5:` or `git:` (a blob id), then hex digits."""
    size: int

    @property
    def path(self) -> Path:
        return cache_folder() / "downloads" / self.name

    @property
    def bytes_to_download(self) -> int:
        return 0 if self.path.exists() else self.size

    def matches(self, path: Path) -> bool:
        algorithm, _, expected = self.checksum.partition(":")
        start = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if algorithm == "git" else hashlib.new(algorithm)
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: start).hexdigest() == expected

    def fetch(self) -> Path:
        if self.path.exists() and not self.matches(self.path):
            raise InputError(
                f"{self.path}: truncated or not the published file ({self.checksum}). "
                f"Delete it to download it again, or replace it with {self.urls[0]}"
            )
        return cached(self.path, self._download)

    def _download(self, partial: Path) -> None:
        mirror, failures = os.environ.get("BENCH_MIRROR"), {}
        waiting = [f"{mirror.rstrip('/')}/{self.name}"] if mirror else list(self.urls)
        for url in waiting:
            time.sleep(PAUSE_SECONDS * (url in failures))
            log.info("Downloading %s (%.1f MB)", url, self.size / 1e6)
            try:
                return self._download_from(url, partial)
            except _HostFailed as failure:
                failures[url] = f"{url}: {failure}"
                if failure.passing and waiting.count(url) < VISITS:
                    waiting.append(url)
        raise InputError(
            f"could not download {self.name} ({'; '.join(failures.values())}). Run `bench fetch --grid FILE` where "
            f"there is a network and share the cache, or place the file by hand at {self.path}"
        )

    def _download_from(self, url: str, partial: Path) -> None:
        """In a folder of its own, where gdown leaves its pieces. Those of a killed command go with the next one's."""
        folder = self.path.with_name(f".{self.path.name}.pieces")
        folder.mkdir(exist_ok=True)
        try:
            _transfer(url, folder / "whole", self.size)
            (folder / "whole").replace(partial)
        finally:
            shutil.rmtree(folder)
        if not self.matches(partial):
            raise _HostFailed("wrong checksum")
