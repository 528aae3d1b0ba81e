"""Decoded sources in the cache, filed by the hash of their content."""

import filecmp
import hashlib
import logging
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from bench.data.dataset import Dataset, DatasetInfo
from bench.data.pictures import CropAndResize
from bench.data.pixels import slices
from bench.data.source import CHUNK, Source
from bench.errors import InputError
from bench.files import cache_folder, cached_intact, is_intact

ARRAYS = ("labels.npy", "samples.npy")

log = logging.getLogger(__name__)


class CachedSource(DatasetInfo):
    """All of a source: the training split's rows, then those of its test split."""

    content: str

    @property
    def folder(self) -> Path:
        return cache_folder() / "data" / self.content


def _pointer(key: str) -> Path:
    return cache_folder() / "sources" / f"{key}.json"


def _read_pointer(path: Path) -> CachedSource:
    return CachedSource.model_validate_json(path.read_bytes())


def _start_hash(shape: tuple[int, ...], train_count: int, labels: np.ndarray) -> "hashlib._Hash":
    return hashlib.sha256(f"{shape} {train_count}".encode() + labels.astype("<i4").tobytes())


def _has_content(folder: Path, train_count: int) -> bool:
    """Whether the arrays have the hash that names their folder."""
    samples, labels = np.load(folder / "samples.npy", mmap_mode="r"), np.load(folder / "labels.npy")
    running = _start_hash(samples.shape, train_count, labels)
    for block in slices(samples, CHUNK):
        running.update(block.data)
    return running.hexdigest().startswith(folder.name)


def _arrays_intact(folder: Path, *train_counts: int) -> bool:
    return all(
        is_intact(folder / name, lambda _: any(_has_content(folder, n) for n in train_counts)) for name in ARRAYS
    )


def _sound_rows(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return len(archive.namelist()) == 4 and archive.testzip() is None


def is_prepared(dataset: Dataset) -> bool:
    """Whether the cache holds a data set that was prepared earlier, undamaged."""
    if not is_intact(dataset.folder / dataset.selection, _sound_rows):
        return False
    with np.load(dataset.folder / dataset.selection) as rows:
        train, held_out = len(rows["all_train"]), len(rows["all_held_out"])
    return _arrays_intact(dataset.folder, train, train + held_out)


def find(key: str) -> CachedSource | None:
    if not is_intact(_pointer(key), _read_pointer):
        return None
    stored = _read_pointer(_pointer(key))
    return stored if _arrays_intact(stored.folder, stored.train_count) else None


def find_or_make(key: str, make: Callable[[], CachedSource]) -> CachedSource:
    if stored := find(key):
        return stored
    _pointer(key).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(_pointer(key).with_name(f".{key}.making")):
        stored = find(key) or make()
        cached_intact(_pointer(key), lambda path: path.write_text(stored.model_dump_json(), "utf-8"), _read_pointer)
    return stored


def write_rows(path: Path, rows: dict[str, np.ndarray]) -> Path:
    return cached_intact(path, lambda file: np.savez(file, allow_pickle=False, **rows), _sound_rows)


def write(summary: DatasetInfo, batches: Iterable[np.ndarray], labels: np.ndarray) -> CachedSource:
    """Stream the samples to disk, so that memory does not grow with their count."""
    dtype = np.dtype(np.uint8 if summary.kind == "images" else np.float32)
    shape, root = (len(labels), *summary.shape), cache_folder() / "data"
    root.mkdir(parents=True, exist_ok=True)
    if (size := int(np.prod(shape)) * dtype.itemsize) > shutil.disk_usage(root).free:
        raise InputError(
            f"{root}: no room for {size / 1e9:.1f} GB of prepared data; set BENCH_CACHE, or a smaller size"
        )
    running = _start_hash(shape, summary.train_count, labels)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=root) as scratch:
        np.save(Path(scratch, "labels.npy"), labels)
        progress = tqdm(total=len(labels), desc="Preparing", unit=" samples", leave=False, delay=1, disable=None)
        with Path(scratch, "samples.npy").open("wb") as file, progress:
            np.lib.format.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})
            for batch in batches:
                running.update(batch.data)
                file.write(batch.data)
                progress.update(len(batch))
        stored = CachedSource(**summary.model_dump(), content=running.hexdigest()[:16])
        stored.folder.mkdir(exist_ok=True)
        for fresh in (Path(scratch, name) for name in ARRAYS):
            cached_intact(stored.folder / fresh.name, fresh.replace, partial(filecmp.cmp, fresh, shallow=False))
    return stored


def _numbered(source: Source, known_names: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray]:
    """The class names in order, and each picture's class or -1."""
    labels = [label for split in source.splits for label in split.labels or [None] * split.count]
    found = {label for label in labels[: source.train.count] if label is not None}
    names = source.class_names or known_names
    if found and found <= {str(index) for index in range(len(names))}:
        order = [str(index) for index in range(len(names))]
    elif found and found <= set(names):
        order = list(names)
    else:
        order = sorted(found, key=lambda label: (int(label) if label.isdecimal() else np.inf, label))
        names = tuple(order)
    index: dict[str | None, int] = {label: number for known in (names, order) for number, label in enumerate(known)}
    return names, np.array([index.get(label, -1) for label in labels], np.int32)


def write_images(source: Source, shaping: CropAndResize, known_names: tuple[str, ...], stacked: bool) -> CachedSource:
    classes, labels = _numbered(source, known_names)
    unlabelled = int((labels < 0).sum()) if classes else 0
    summary = DatasetInfo(
        kind="images",
        shape=shaping.shape,
        train_count=source.train.count,
        held_out_count=len(labels) - source.train.count,
        classes=classes,
        stacked=stacked,
        notes=source.noting(
            f"{unlabelled:,} images have none of the training classes" * bool(unlabelled), shaping.describe()
        ).notes,
    )
    log.info("Preparing %s images", f"{len(labels):,}")
    return write(summary, shaping.batches(*source.splits), labels)
