"""Zip and tar archives, unpacked into a scratch folder within a limit."""

import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path

from bench.errors import InputError

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.bz2")
MAX_RATIO, ALWAYS_ALLOWED, MAX_MEMBERS = 200, 10**9, 5_000_000
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError)
"""What the standard library's decompressors raise on a broken file."""


def check_expansion(path: Path, size: int, members: int = 1) -> None:
    limit = max(ALWAYS_ALLOWED, MAX_RATIO * path.stat().st_size)
    if size > limit or members > MAX_MEMBERS:
        raise InputError(
            f"{path}: unpacks to more than {limit / 1e9:.1f} GB or {MAX_MEMBERS:,} files, the limit for its size; "
            "if you trust it, unpack it yourself"
        )


def count_members(path: Path, suffixes: tuple[str, ...]) -> int:
    """Of those that are not hidden. A damaged archive has none."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
        else:
            with tarfile.open(path) as tar:
                names = []
                for member in tar:
                    names.append(member.name)
                    check_expansion(path, member.offset_data + member.size, len(names))
    except DAMAGE:
        return 0
    return sum(name.lower().endswith(suffixes) and not name.rpartition("/")[2].startswith(".") for name in names)


def unpack(path: Path, folder: Path) -> None:
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                check_expansion(path, sum(entry.file_size for entry in archive.infolist()), len(archive.infolist()))
                archive.extractall(folder)
            return
        with tarfile.open(path) as tar:
            size = 0
            for count, member in enumerate(tar, 1):
                size += member.size
                check_expansion(path, size, count)
                tar.extract(member, folder, set_attrs=False, filter="data")
            # tarfile takes a cut between members for the end, where a whole archive has a block of zeros.
            assert tar.fileobj
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("the archive is truncated")
    except (*DAMAGE, RuntimeError) as error:
        raise InputError(f"{path}: cannot be unpacked: {str(error).splitlines()[0]}") from None
