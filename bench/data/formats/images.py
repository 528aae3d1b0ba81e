"""Folders of image files. Subfolders are classes, splits or shards."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from bench.data.formats.naming import classes_from_names
from bench.data.formats.splits import Parts, choose_splits, named_splits, place_paths
from bench.data.source import Source, Split, files_note, listing
from bench.data.spec import Reading
from bench.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm")
UNREADABLE = (".heic", ".heif", ".avif", ".jxl", ".jp2", ".dcm", ".svg", ".psd", ".dng", ".cr2", ".nef", ".arw")
MOST_FIELDS = 4


def count(files: list[str]) -> int:
    return len(files)


def sample_key(file: str) -> str:
    """WebDataset's: the path up to the first dot of the file's name."""
    return file[: file.find(".", file.rfind(os.sep))]


def _one_field(files: list[str], root: Path, wanted: str | None) -> list[str]:
    """A sample in a tar may have several pictures, as `7.jpg` and `7.mask.png`."""
    if not wanted and f".tar{os.sep}" not in files[0]:
        return files
    fields = Counter(file[len(sample_key(file)) + 1 :] for file in files)
    if wanted in fields:
        return [file for file in files if file == f"{sample_key(file)}.{wanted}"]
    if wanted or (1 < len(fields) <= MOST_FIELDS and set(fields.values()) == {len(set(map(sample_key, files)))}):
        raise InputError(f"{root}: the samples have the pictures {listing(fields)}; set `image_column` to one")
    return files


def _by_folder(files: list[str]) -> dict[Parts, list[str]]:
    """Under each folder's path below those that all files share."""
    start = os.path.commonprefix(files).rfind(os.sep) + 1  # noqa: RUF071
    folders: dict[str, list[str]] = {}
    for file in files:
        folders.setdefault(file[start : max(file.rfind(os.sep), start)], []).append(file)
    return {Path(folder).parts: group for folder, group in folders.items()}


def _tops(paths: list[Parts], others: list[Parts]) -> list[str]:
    """The highest folders that hold only these paths."""
    mixed = {path[:depth] for path in others for depth in range(len(path) + 1)}
    tops = (next((path[:n] for n in range(len(path) + 1) if path[:n] not in mixed), path) for path in paths)
    return list(dict.fromkeys("/".join(top) or "those outside the subfolders" for top in tops))


def read(files: list[str], root: Path, reading: Reading) -> Source:
    if unreadable := [file for file in files if file.lower().endswith(UNREADABLE)]:
        raise InputError(f"{listing(unreadable, 2)}: convert to PNG or JPEG first; this image format is not read")
    folders = _by_folder(_one_field(files, root, reading.image_column))
    places = place_paths(list(folders), reading, root)
    train, test, unused = choose_splits(places, lambda path: places[path].split, reading, root)
    classes = classes_from_names({path: places[path] for path in train}, folders, reading, root)
    labels = classes.of_held_out({path: places[path] for path in test}) | classes.of

    def split(paths: list[Parts]) -> Split:
        named = [labels[path] for path in paths for _ in folders[path]] if classes.of else None
        return Split.of_files([file for path in paths for file in folders[path]], named)

    if test or unused:
        note = files_note(_tops(train, test + unused), _tops(test, train + unused), _tops(unused, train + test))
        source = Source(split(train), split(test) if test else None, (f"image files {note}",))
    else:
        source = named_splits(split(train), reading, root)
        source = replace(source, notes=("image files", *source.notes))
    return replace(source, doubt=classes.doubt).noting(classes.note)
