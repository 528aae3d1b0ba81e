"""A report's folder, which may hold the user's own files too: only what a report wrote is replaced or removed."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from bench.errors import InputError
from bench.files import atomic, file_sha256, write_text
from bench.settings import Frozen
from bench.store.record import readable

MANIFEST = ".bench-report.json"
OwnPath = Annotated[str, StringConstraints(pattern=r"^((tables|figures)/)?[a-z0-9-]+\.[a-z]+$")]


class Manifest(Frozen):
    files: list[tuple[OwnPath, str]] = []
    """With their SHA-256. A file that was edited since is the user's."""


def _untouched(out: Path) -> list[tuple[str, str]]:
    manifest = readable(Manifest, out / MANIFEST) if (out / MANIFEST).exists() else Manifest()
    if manifest is None:
        raise InputError(f"{out / MANIFEST}: damaged; delete the report's folder, or choose another --out")
    return [(name, hashed) for name, hashed in manifest.files if _holds(out / name, hashed)]


def _holds(path: Path, hashed: str) -> bool:
    return path.is_file() and not path.is_symlink() and file_sha256(path) == hashed


def check_free(out: Path, names: Iterable[str]) -> None:
    for folder in (out, out / "tables", out / "figures"):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder}: is a file, where the report needs a folder; choose another --out")
    own = {name for name, _ in _untouched(out)}
    for name in names:
        if name not in own and ((path := out / name).exists() or path.is_symlink()):
            raise InputError(f"{path}: edited, or not written by `bench report`; move it, or choose another --out")


def write_files(out: Path, files: Mapping[str, bytes]) -> None:
    check_free(out, files)
    earlier, new = _untouched(out), [(name, hashlib.sha256(content).hexdigest()) for name, content in files.items()]
    # Both lists first, so that the files of an interrupted report are still known as a report's.
    write_text(out / MANIFEST, Manifest(files=earlier + new).model_dump_json())
    for name, content in files.items():
        with atomic(out / name) as partial:
            partial.write_bytes(content)
    for name, _ in earlier:
        if name not in files:
            (out / name).unlink(missing_ok=True)
    write_text(out / MANIFEST, Manifest(files=new).model_dump_json())
