"""From a data set's settings to its prepared array, doing only what the cache lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.data import stored
from bench.data.catalog import KNOWN_DATASETS, KnownDataset
from bench.data.dataset import Dataset, DatasetInfo
from bench.data.folder import fingerprint
from bench.data.layouts import stack_digits
from bench.data.mixtures import MIXTURES, TEST_COUNT, TRAIN_COUNT, Mixture
from bench.data.opening import open_source
from bench.data.pictures import choose_crop_and_resize
from bench.data.resizing import resizing_library
from bench.data.selection import select
from bench.data.source import Source
from bench.data.spec import DataSpec, Reading
from bench.download import Remote
from bench.errors import InputError, unknown
from bench.files import digest

READING_VERSION = 2
"""Part of each source's key in the cache. Raise it when a reader gives other pixels or labels than before."""


def _named(spec: DataSpec) -> KnownDataset:
    if spec.name not in KNOWN_DATASETS and spec.path is None:
        raise InputError(
            unknown("data set", spec.name, [*KNOWN_DATASETS, *MIXTURES]) + "; your own data needs a `path`"
        )
    return KNOWN_DATASETS.get(spec.name, KnownDataset())


def locate(source: str | Path) -> tuple[str, Path | None]:
    """The `name` and the `path` that a command's argument stands for."""
    known, path = [*KNOWN_DATASETS, *MIXTURES], Path(source)
    if not path.exists() and str(source) in known:
        return str(source), None
    if not path.exists() and len(path.parts) == 1 and not path.suffix:
        raise InputError(f"{source}: no such file or folder, and an {unknown('data set', source, known)}")
    return "", path.resolve()


def reading_of(spec: DataSpec) -> Reading:
    """The user's settings, over those of the named data set."""
    return _named(spec).reading.model_copy(update=spec.reading.model_dump(exclude_none=True))


def _local_path(spec: DataSpec) -> Path | None:
    named = _named(spec)
    if spec.path and named.subfolder and (spec.path / named.subfolder).is_dir():
        return spec.path / named.subfolder
    return spec.path or named.shipped


def source_key(spec: DataSpec) -> str:
    """Changes whenever reading the source could give other samples."""
    if spec.name in MIXTURES and spec.path is None:
        return digest(READING_VERSION, spec.name)
    path = _local_path(spec)
    origin = fingerprint(path) if path else [remote.checksum for remote in _named(spec).remotes]
    beside = [fingerprint(other) for other in (spec.path_of("labels"), spec.path_of("test")) if other]
    named = (spec.name, spec.holdout if _named(spec).stacked else None) if spec.name in KNOWN_DATASETS else None
    return digest(READING_VERSION, named, origin, beside, reading_of(spec).model_dump(), resizing_library())


@contextmanager
def open_spec(spec: DataSpec) -> Iterator[Source]:
    named = _named(spec)
    path = _local_path(spec) or [remote.fetch() for remote in named.remotes][-1].parent
    with open_source(path, reading_of(spec), named.read) as source:
        yield stack_digits(source, spec) if named.stacked else source


def _store_images(spec: DataSpec) -> stored.CachedSource:
    named = _named(spec)
    with open_spec(spec) as source:
        shaping = choose_crop_and_resize(source, reading_of(spec))
        if named.stacked and shaping.channels != 3:
            raise InputError(f"{spec.name} has a digit in each of its 3 channels; remove `channels`")
        return stored.write_images(source, shaping, named.classes, named.stacked)


def _store_points(mixture: Mixture) -> stored.CachedSource:
    points, modes = mixture.draw()
    summary = DatasetInfo(
        kind="points",
        shape=(2,),
        train_count=TRAIN_COUNT,
        held_out_count=TEST_COUNT,
        classes=tuple(map(str, range(len(mixture.centres)))),
        notes=(mixture.about,),
    )
    return stored.write(summary, [points], modes)


def prepare(spec: DataSpec) -> Dataset:
    mixture = None if spec.path else MIXTURES.get(spec.name)
    if mixture and (keys := spec.model_dump(include={*Reading.model_fields, "flip"}, exclude_defaults=True)):
        raise InputError(f"{spec.name} holds points, to which `{next(iter(keys))}` does not apply")
    whole = stored.find_or_make(source_key(spec), lambda: _store_points(mixture) if mixture else _store_images(spec))
    summary, rows = select(spec, whole, np.load(whole.folder / "labels.npy"))
    name = digest(whole.content, {part: digest(indices.tobytes().hex()) for part, indices in rows.items()})
    selection = stored.write_rows(whole.folder / f"rows-{name}.npz", rows)
    return Dataset(
        **_against_published(spec, summary, whole).model_dump(),
        hash=digest(name, "flip") if spec.flip else name,
        flip=spec.flip,
        folder=whole.folder,
        selection=selection.name,
        centres=tuple(mixture.centres[mode] for mode in summary.kept_classes) if mixture else (),
        sigma=mixture.sigma if mixture else None,
    )


def _against_published(spec: DataSpec, summary: DatasetInfo, whole: DatasetInfo) -> DatasetInfo:
    if spec.name not in KNOWN_DATASETS or whole.train_count == (published := KNOWN_DATASETS[spec.name].counts[0]):
        return summary
    note = f"NOT the published {spec.name}: this copy has {whole.train_count:,} training images, not {published:,}"
    return summary.model_copy(update={"notes": (*summary.notes, note)})


def missing_downloads(spec: DataSpec) -> list[Remote]:
    if spec.path or spec.name in MIXTURES or _named(spec).shipped or stored.find(source_key(spec)):
        return []
    return [remote for remote in _named(spec).remotes if remote.bytes_to_download]


def preview(spec: DataSpec) -> DatasetInfo:
    """What a named data set will hold once it is downloaded, taking its classes as equally large."""
    named, reading = _named(spec), reading_of(spec)
    side = reading.size or (reading.crop if isinstance(reading.crop, int) else named.shape[1])
    whole = DatasetInfo(
        kind="images",
        shape=(reading.channels or named.shape[0], side, side),
        train_count=named.counts[0],
        held_out_count=0 if spec.test == "none" else named.counts[1],
        classes=() if spec.labels else named.classes,
        stacked=named.stacked,
        notes=("not downloaded yet" + ("; counts by class are estimates" if spec.classes else ""),),
    )
    labels = np.arange(sum(named.counts)) % max(len(whole.classes), 1)
    # The classes of a user's table are known only once its images are there.
    known = spec.model_copy(update={"classes": None}) if spec.path_of("labels") else spec
    return select(known, whole, labels)[0].model_copy(update={"class_counts": ()})
