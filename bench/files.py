"""The cache folder, hashes, and writes that either happen in full or not at all."""

import hashlib
import json
import logging
import os
import re
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("BENCH_CACHE") or platformdirs.user_cache_dir("gan-bench")).expanduser().resolve()


def digest(*parts: object) -> str:
    """A 16-digit hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which replaces `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def _lock(path: Path) -> FileLock:
    return FileLock(path.with_name(f".{path.name}.lock"))


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    """Return `path`. If it is missing, one process writes it while the others wait."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with _lock(path):
            if not path.exists():
                with atomic(path) as partial:
                    write(partial)
    return path


def _seal_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.seal")


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}"


def _seal(path: Path) -> None:
    # In a cache that is shared read-only, the file is then checked at each use.
    with suppress(OSError):
        write_text(_seal_of(path), f"{_checksum(path)} {_stamp(path)}")


def is_intact(path: Path, sound: Callable[[Path], object]) -> bool:
    """Whether a file of the cache is as it was written. It is read only if its size or time has changed since.

    A file without a checksum, as releases up to 0.3 wrote them, is judged once by `sound`, which may also raise.
    """
    if not path.exists():
        return False
    seal = _seal_of(path).read_text(errors="replace") if _seal_of(path).exists() else ""
    if match := re.fullmatch(r"([0-9a-f]{8}) (\d+ \d+)", seal):
        if match[2] == _stamp(path):
            return True
        intact = match[1] == _checksum(path)
    else:
        try:
            intact = bool(sound(path))
        except Exception:
            intact = False
    if intact:
        _seal(path)
    return intact


def cached_intact(path: Path, write: Callable[[Path], object], sound: Callable[[Path], object]) -> Path:
    """Like `cached`, and a damaged file is written again."""
    if not is_intact(path, sound):
        path.parent.mkdir(parents=True, exist_ok=True)
        with _lock(path):
            if not is_intact(path, sound):
                if path.exists():
                    log.warning("%s is damaged, and is made again", path)
                with atomic(path) as partial:
                    write(partial)
                _seal(path)
    return path
