"""Arrays of numbers as uint8 pictures: which axes are which, a block of rows at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bench.data.levels import Levels, check_transparency, settle_range, span, to_bytes
from bench.data.source import CHUNK, Labels, Source, Split
from bench.data.spec import Reading
from bench.errors import InputError

CHANNELS = (1, 3, 4)
SMALLEST_SIDE, BLOCK_VALUES = 4, 1 << 26
SHAPES = "expected (n, h, w), (n, h, w, c), (n, c, h, w) or (n, values)"


@dataclass(frozen=True)
class LazyArray:
    """An array in a file that is open only while it is read, so that neither its size nor its count is limited."""

    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Callable[[int], Iterator[np.ndarray]]
    """Gives the array in blocks of so many rows."""

    def whole(self) -> np.ndarray:
        return np.concatenate([*self.blocks(self.shape[0])]) if self.shape[0] else np.empty(self.shape, self.dtype)


def slices(array: np.ndarray, rows: int) -> Iterator[np.ndarray]:
    return (np.asarray(array[start : start + rows]) for start in range(0, len(array), rows))


@dataclass(frozen=True)
class RawArray:
    """Images as a format stores them, with the name by which errors call them."""

    name: str
    values: np.ndarray | LazyArray
    labels: Labels | None = None
    transposed: bool = False

    def blocks(self) -> Iterator[np.ndarray]:
        rows = min(CHUNK, max(1, BLOCK_VALUES // math.prod(self.values.shape[1:])))
        return self.values.blocks(rows) if isinstance(self.values, LazyArray) else slices(self.values, rows)


def square_shape(count: int) -> tuple[int, int] | None:
    """The side and the channels of a square image with `count` values."""
    for channels in (1, 3):
        if (side := math.isqrt(count // channels)) ** 2 * channels == count and side >= SMALLEST_SIDE:
            return side, channels
    return None


def layouts_of(shape: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
    """The ways in which an array can be a stack of images, each with the shape of one image in that order."""
    if len(shape) == 2 and (square := square_shape(shape[1])):
        side, channels = square
        return {"hwc": (side, side, channels)} | ({"chw": (channels, side, side)} if channels > 1 else {})
    if len(shape) == 3 and min(shape[1:]) >= SMALLEST_SIDE:
        return {"hwc": (*shape[1:], 1)}
    if len(shape) == 4:
        orders = {"hwc": (shape[3], shape[1:3]), "chw": (shape[1], shape[2:])}
        return {name: shape[1:] for name, (c, sides) in orders.items() if c in CHANNELS and min(sides) >= SMALLEST_SIDE}
    return {}


def _channels_last(block: np.ndarray, layout: str) -> np.ndarray:
    images = block.reshape(-1, *layouts_of(block.shape)[layout])
    return images if layout == "hwc" else images.transpose(0, 2, 3, 1)


def _layout(numbers: RawArray, given: str | None) -> str:
    shape = numbers.values.shape
    fits = [name for name in layouts_of(shape) if given in (None, name) or len(shape) < 4]
    if not fits:
        raise InputError(f"{numbers.name}: shape {shape} is no stack of images; {SHAPES}")
    if len(fits) == 1 or given:
        return given if given in fits else fits[0]
    if len(shape) == 4:
        raise InputError(f"{numbers.name}: shape {shape} has two readings; set layout: hwc or chw")
    # In the wrong order, a pixel's lower neighbour comes from another place in the picture.
    block = next(numbers.blocks()).astype(float)
    roughness = {name: np.abs(np.diff(_channels_last(block, name), axis=1)).mean() for name in fits}
    layout, other = sorted(roughness, key=roughness.__getitem__)
    if not roughness[layout] < 0.8 * roughness[other]:
        raise InputError(
            f"{numbers.name}: cannot tell whether colours come pixel by pixel or plane by plane; "
            "set layout: hwc or layout: chw"
        )
    return layout


def _check(part: RawArray) -> None:
    shape, dtype = part.values.shape, part.values.dtype
    if dtype.kind not in "biuf" or not math.prod(shape) or not shape:
        raise InputError(f"{part.name}: holds no pixel values (type {dtype}, shape {shape})")
    if part.labels is not None and len(part.labels) != shape[0]:
        raise InputError(f"{part.name}: {shape[0]:,} images but {len(part.labels):,} labels")


def source_of_numbers(train: Sequence[RawArray], test: Sequence[RawArray], reading: Reading, note: str) -> Source:
    parts = [*train, *test]
    layouts: dict[tuple[int, ...], str] = {}
    for part in parts:
        _check(part)
        if part.values.shape[1:] not in layouts:
            layouts[part.values.shape[1:]] = _layout(part, reading.layout)

    def images(part: RawArray) -> Iterator[np.ndarray]:
        for block in part.blocks():
            block = _channels_last(block, layouts[part.values.shape[1:]])[..., : 3 if reading.alpha is False else 4]
            yield block.swapaxes(1, 2) if part.transposed else block

    total = sum(part.values.shape[0] for part in parts)
    levels = [
        Levels.join([Levels.of(part.name, block, len(block) / total) for block in images(part)]) for part in parts
    ]
    bounds = settle_range(levels, np.result_type(*{part.values.dtype for part in parts}), reading)

    def split(part: RawArray) -> Split:
        return Split(part.values.shape[0], lambda: (to_bytes(block, *bounds) for block in images(part)), part.labels)

    shape, first = train[0].values.shape, next(images(train[0]))
    if first.shape[3] == 4 and reading.alpha is None:
        check_transparency(train[0].name, to_bytes(first[..., 3], *bounds))
    order = f", in {layouts[shape[1:]]} order" * (len(shape) == 2 and first.shape[3] > 1)
    return Source(Split.join([*map(split, train)]), Split.join([*map(split, test)]) if test else None).noting(
        note,
        f"stored values {span(bounds)} are black..white{order}",
        "the fourth band is transparency, shown as white" * (first.shape[3] == 4),
        "stored transposed, and turned upright" * train[0].transposed,
    )
