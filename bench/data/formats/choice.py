"""Which of the files in a folder are the data."""

import os
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType

from bench.data.formats import archive, cifar, containers, idx, images, stl, table
from bench.data.formats.sidecars import is_sidecar
from bench.data.source import Source, listing
from bench.data.spec import Reading
from bench.errors import InputError

ACCEPTED = (
    "images (png, jpg, bmp, gif, tiff, webp, ppm), idx, npy, npz, h5, mat, csv, parquet, "
    "CIFAR or STL-10 files, zip or tar"
)
MOST_PREVIEWS, OUTNUMBERING = 20, 5
Groups = dict[str | None, list[str]]
_PICTURES = images.SUFFIXES + images.UNREADABLE
_FORMATS: dict[str, Callable[[str], object]] = {
    "images": lambda name: name.endswith(_PICTURES),
    "idx": idx.NAME.search,
    "cifar": cifar.NAME.match,
    "stl": stl.NAME.match,
    "parquet": lambda name: name.endswith(".parquet"),
    "arrays": lambda name: name.endswith(containers.SUFFIXES),
    "table": lambda name: name.endswith(table.SUFFIXES),
    "archive": lambda name: name.endswith(archive.SUFFIXES),
}
_PREFERRED = ("idx", "cifar", "stl", "images", "parquet", "arrays", "table")


def _reader(kind: str) -> ModuleType:
    """By name, so that pyarrow is imported only for parquet files."""
    return import_module(f"bench.data.formats.{kind}")


def by_format(files: list[str]) -> Groups:
    groups: Groups = {}
    for file in files:
        name = file.rpartition(os.sep)[2].lower()
        groups.setdefault(next((kind for kind, fits in _FORMATS.items() if fits(name)), None), []).append(file)
    return groups


def _counts(groups: Groups) -> dict[str, int]:
    """How many images the files of each format hold, for those that hold any."""
    pictures, counts = groups.get("images", []), {}
    many = len(pictures) > MOST_PREVIEWS
    kinds = [kind for kind in _PREFERRED if kind in groups]
    stems = {Path(file).stem for file in pictures} if many and len(groups.get("arrays", ())) > MOST_PREVIEWS else ()
    damage = None
    for kind in kinds:
        # An array with a picture's name is its latent or its depth map.
        files = [file for file in groups[kind] if kind != "arrays" or Path(file).stem not in stems]
        try:
            counts[kind] = _reader(kind).count(files) if files else 0
        except InputError as error:
            damage = damage or (error if kind != "table" else None)
    # Damaged data must not give way to its previews.
    if damage and not many and not any(count for kind, count in counts.items() if kind != "images"):
        raise damage
    return {kind: count for kind, count in counts.items() if count}


def _chosen_format(groups: Groups, root: Path) -> str | None:
    """The one that holds images. Among several, a few previews give way, and equal counts are taken for copies."""
    kinds = [kind for kind in _PREFERRED if kind in groups]
    if len(kinds) < 2 or not (counts := _counts(groups)):
        return kinds[0] if kinds else None
    most = max(counts.values())
    rivals = {kind: n for kind, n in counts.items() if n > MOST_PREVIEWS or n * OUTNUMBERING > most}
    if len(set(rivals.values())) > 1:
        found = " and ".join(f"{count:,} in {listing(map(Path, groups[kind]), 2)}" for kind, count in rivals.items())
        keys = " or ".join(f"`format: {kind}`" for kind in rivals)
        raise InputError(f"{root}: holds several sets of images: {found}; set `path` to one, or {keys}")
    return next(iter(rivals))


def _bytes(files: list[str]) -> int:
    return sum(Path(file).stat().st_size for file in files)


def prefers_archives(groups: Groups, root: Path, reading: Reading) -> bool:
    """Tables and previews often lie beside the archives that hold the images, and so does an unpacked copy."""
    if not (packed := groups.get("archive")) or reading.format == "archive":
        return bool(packed)
    if reading.format:
        return reading.format not in groups
    counts = _counts(groups)
    loose = [file for kind in counts for file in groups[kind]]
    total, small = sum(counts.values()), _bytes(loose) <= _bytes(packed) / 2
    if small and total <= MOST_PREVIEWS:
        return True
    if set(counts) == {"images"}:
        members = sum(archive.count_members(Path(file), _PICTURES) for file in packed)
        if members <= total or (total <= MOST_PREVIEWS and total * OUTNUMBERING <= members):
            return members > total
    elif not small:
        return False
    raise InputError(
        f"{root}: holds {total:,} images in {listing(map(Path, loose), 2)}, beside {listing(map(Path, packed), 2)}, "
        f"which is larger; set `path` to one, or `format: {next(iter(counts))}` or `format: archive`"
    )


def skipped_note(files: list[str]) -> str:
    endings = Counter(Path(file).suffix.lower() or Path(file).name for file in files if not is_sidecar(file))
    found = listing(f"{count:,} {ending}" for ending, count in endings.most_common())
    return found and f"other files, not read as they are not the data: {found}"


def read_files(files: list[str], root: Path, reading: Reading) -> Source:
    groups = by_format(files)
    kind = _chosen_format(groups, root) if reading.format in (None, "archive") else reading.format
    if kind is None or kind not in groups:
        found = f"only {listing(Path(file) for file in files)}" if files else "no files"
        raise InputError(f"{root}: found {found}; expected {f'`format: {kind}`' if kind else ACCEPTED}")
    source = _reader(kind).read(groups.pop(kind), root, reading)
    others = [file for group in groups.values() for file in group if file != reading.labels]
    return source.noting(skipped_note(others))
