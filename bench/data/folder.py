"""The files at a user's path, with archives unpacked where they hold the data."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.data.formats import archive
from bench.data.formats.choice import by_format, prefers_archives, skipped_note
from bench.data.formats.sidecars import is_sidecar
from bench.data.formats.splits import without_ending
from bench.data.spec import Reading
from bench.errors import InputError
from bench.files import cache_folder


def _on_disk(path: Path) -> Path:
    """A path may lead into an archive, as `photos.zip/train` does."""
    existing = next((each for each in (path, *path.parents) if each.exists()), None)
    if existing and (existing == path or (existing.is_file() and existing.name.lower().endswith(archive.SUFFIXES))):
        return existing
    raise InputError(f"{path}: no such file or folder")


def list_files(path: Path, hidden: list[str] | None = None) -> list[str]:
    """The files at or under `path` in a fixed order. Links are followed, once. Hidden names are added to `hidden`."""
    if not path.is_dir():
        return [str(_on_disk(path))]

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    files, seen = [], set()
    for folder, folders, names in os.walk(path, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        skipped = {name for name in folders + names if name.startswith(".") or name == "__MACOSX"}
        folders[:] = sorted(set(folders) - skipped)
        files += [f"{folder}{os.sep}{name}" for name in sorted(names) if name not in skipped]
        if hidden is not None:
            hidden += skipped
    return files


def fingerprint(path: Path) -> str:
    """Changes with any file's name, size or times. The change time also catches a copy that keeps dates."""
    running = hashlib.sha256(os.fsencode(path))
    for file in list_files(path):
        try:
            status = os.stat(file)  # noqa: PTH116 - pathlib doubles the time for 200,000 files
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from None
        running.update(os.fsencode(f"{file}\0{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}\0"))
    return running.hexdigest()


@dataclass(frozen=True)
class Tree:
    files: list[str]
    root: Path
    """Holds the files: `origin`, or a scratch folder in which each of its archives is a folder."""
    origin: Path
    notes: tuple[str, ...]

    def under(self, path: Path) -> set[str]:
        """The files that are at or under a user's path, also by way of a link."""
        inside = self.root / path.relative_to(self.origin) if path.is_relative_to(self.origin) else path
        within = cache(
            lambda folder: Path(folder).is_relative_to(inside) or Path(folder).resolve().is_relative_to(path)
        )
        return {file for file in self.files if file == str(inside) or within(file.rpartition(os.sep)[0])}


def _hidden_note(hidden: list[str]) -> str:
    return f"{len(hidden):,} hidden files or folders skipped" if hidden else ""


@contextmanager
def open_tree(path: Path, reading: Reading) -> Iterator[Tree]:
    """Archives stay unpacked in the cache folder while the block runs, and errors name their members."""
    hidden: list[str] = []
    files, origin = list_files(path, hidden), path if path.is_dir() else _on_disk(path).parent
    groups = by_format(files)
    if not prefers_archives(groups, origin, reading):
        yield Tree(files, origin, origin, (_hidden_note(hidden),))
        return
    (cache_folder() / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_folder() / "scratch") as scratch:
        packed = sorted(map(Path, groups.pop("archive")), key=lambda file: without_ending(str(file)))
        if len({without_ending(str(file)) for file in packed}) < len(packed):
            raise InputError(f"{path}: archives of one name ({packed[0].name}, ...); give the path of one")
        loose = [file for group in groups.values() for file in group if file != reading.labels]
        try:
            files = []
            for file in packed:
                (folder := Path(scratch, file.relative_to(origin))).mkdir(parents=True)
                archive.unpack(file, folder)
                files += list_files(folder if path.exists() else _member(path, file, folder), hidden)
            for file in map(Path, filter(is_sidecar, loose)):
                (copy := Path(scratch, file.relative_to(origin))).parent.mkdir(parents=True, exist_ok=True)
                files.append(str(shutil.copyfile(file, copy)))
            yield Tree(files, Path(scratch), origin, (skipped_note(loose), _hidden_note(hidden)))
        except InputError as error:
            message = str(error).replace(f"{scratch}{os.sep}", f"{origin}{os.sep}").replace(scratch, str(path))
            raise InputError(message) from None


def _member(path: Path, file: Path, unpacked: Path) -> Path:
    if not (member := unpacked / path.relative_to(file)).exists():
        raise InputError(f"{path}: no such file or folder in the archive")
    return member
