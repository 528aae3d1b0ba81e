"""Bringing pictures to one shape by a stated rule."""

import io
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed
from PIL import Image

from bench.data.formats.decoding import Decoder, Header, full_range, opened, without_transparency
from bench.data.levels import BYTES, DARK_BYTE, UNIT, WORDS, Levels, check_not_dark, check_stated, span, suits_bytes
from bench.data.resizing import Resize, resizer
from bench.data.source import Chunk, Source, Split, listing
from bench.data.spec import Range, Reading
from bench.errors import InputError

DEFAULT_SIZE, LARGEST_KEPT, LARGEST_PADDED = 64, 128, 4096
PROCESSES_FROM = 4096
"""Below this count of files, starting processes costs more than it saves."""
USUAL_SHARE = 0.9
"""Where so many pictures have one size, one of twice that width or height is likely a sheet of them."""
_CROPS = {"center": "largest centre square", "none": "whole picture", "pad": "padded to a square with black"}


def _read_ahead(chunk: Chunk) -> None:
    """Ask for a chunk's files at once. Waiting for each in turn takes as long as decoding it."""
    if hasattr(os, "posix_fadvise") and not isinstance(chunk, np.ndarray):
        for name in (name for name, content in chunk if content is None):
            with suppress(OSError), io.FileIO(name) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)


def dimensions(size: tuple[int, int]) -> str:
    return f"{size[1]}x{size[0]}"


@dataclass(frozen=True)
class CropAndResize:
    """`size` None keeps the pictures as they are, and they must then all have the size of the first."""

    channels: int
    size: int | None
    crop: int | str
    first: Header
    decoder: Decoder
    force_range: bool
    other: Header | None = None
    """A picture of another size than the first."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return (self.channels, self.size, self.size) if self.size else (self.channels, *self.first.size)

    def describe(self) -> str:
        full = self.first.range
        scale = f"stored values {span(self.decoder.stated.get(full, full))} are black..white; " if full else ""
        if self.size is None:
            return f"{scale}neither cropped nor resized"
        crop = _CROPS.get(str(self.crop), f"centre {self.crop}x{self.crop} pixels")
        sizes = f"the first was {dimensions(self.first.size)}"
        sizes += f", and {Path(self.other.name).name} {dimensions(self.other.size)}" if self.other else ""
        return f"{scale}{crop}, resized to {self.size}x{self.size} (bicubic); {sizes}"

    def apply(self, chunk: Chunk) -> tuple[np.ndarray, dict[Range, Levels]]:
        """The pictures as uint8 of shape (n, channels, height, width), and the levels of the files that were scaled."""
        if isinstance(chunk, np.ndarray) and self.size is None and chunk.shape[3] == self.channels:
            return np.ascontiguousarray(chunk.transpose(0, 3, 1, 2)), {}
        _read_ahead(chunk)
        shaped, resize = np.empty((len(chunk), *self.shape), np.uint8), resizer()
        seen: dict[Range, list[Levels]] = {}
        for index, picture in enumerate(chunk):
            if isinstance(picture, np.ndarray):
                image = Image.fromarray(picture[..., 0] if picture.shape[2] == 1 else picture)
                shaped[index] = self._fit(without_transparency(image, True), resize, "an array")
                continue
            with opened(picture) as file:
                shaped[index] = self._fit(self.decoder.decode(picture, file, seen), resize, picture[0])
        return shaped, {full: Levels.join(levels) for full, levels in seen.items()}

    def _fit(self, image: Image.Image, resize: Resize, name: str) -> np.ndarray:
        if image.mode != (mode := "L" if self.channels == 1 else "RGB"):
            image = image.convert(mode)
        if self.size:
            image = resize(image if self.crop == "none" else self._square(image, name), self.size)
        return np.frombuffer(image.tobytes(), np.uint8).reshape(image.height, image.width, -1).transpose(2, 0, 1)

    def _square(self, image: Image.Image, name: str) -> Image.Image:
        if self.crop == "pad":
            # The square around a long strip would be far larger than the strip.
            image = image.reduce(-(-max(image.size) // LARGEST_PADDED))
            square = Image.new(image.mode, (side := max(image.size), side))
            square.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
            return square
        side = self.crop if isinstance(self.crop, int) else min(image.size)
        if side > min(image.size):
            raise InputError(f"{name}: crop: {side} does not fit a picture of {image.width}x{image.height}")
        left, top = (image.width - side) // 2, (image.height - side) // 2
        return image.crop((left, top, left + side, top + side))

    def batches(self, *splits: Split) -> Iterator[np.ndarray]:
        """The splits' images in order. Whether the range suited the files is known, and checked, at the end."""
        seen: dict[Range, list[Levels]] = {}
        for batch, scaled in chain(*map(self._applied, splits)):
            for full, levels in scaled.items():
                seen.setdefault(full, []).append(levels)
            yield batch
        for full, parts in seen.items():
            if full not in self.decoder.stated:
                check_not_dark(Levels.join(parts), full)
            elif not self.force_range:
                check_stated(Levels.join(parts), self.decoder.stated[full])

    def _applied(self, split: Split) -> Iterator[tuple[np.ndarray, dict[Range, Levels]]]:
        workers = cpu_count() if split.count >= PROCESSES_FROM and self._is_work(split) else 1
        parallel = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
        # A round at a time: joblib would otherwise decode ahead of a slow consumer without bound.
        chunks = split.chunks()
        per_round = workers * max(2, (64 << 20) // (workers * 256 * int(np.prod(self.shape))))
        with parallel:
            while tasks := [delayed(self.apply)(chunk) for _, chunk in zip(range(per_round), chunks, strict=False)]:
                yield from parallel(tasks)

    def _is_work(self, split: Split) -> bool:
        return self.size is not None or not isinstance(next(split.chunks()), np.ndarray)


def _chunks(source: Source) -> Iterator[Chunk]:
    return chain(*(split.chunks() for split in source.splits))


def _headers(source: Source) -> Iterator[Header]:
    for chunk in _chunks(source):
        if isinstance(chunk, np.ndarray):
            yield Header("an array", (chunk.shape[1], chunk.shape[2]), chunk.shape[3] == 1, None)
        else:
            yield from map(Header.of, chunk)


def _bytes_stay_below(source: Source, white: float) -> bool:
    for chunk in _chunks(source):
        if isinstance(chunk, np.ndarray):
            return False
        for picture in chunk:
            with opened(picture) as image:
                if full_range(image) != BYTES or np.asarray(image.convert("RGB")).max() > white:
                    return False
    return True


def _decoder(source: Source, reading: Reading) -> Decoder:
    """A `range` such as 0..1 is for floats, and for files of whole numbers only if they stay in it, as masks do."""
    stated: dict[Range, Range] = {}
    if given := reading.range:
        fits_bytes = suits_bytes(given) and (given[1] > DARK_BYTE or _bytes_stay_below(source, given[1]))
        meant = {UNIT: True, WORDS: given[1] > 1, BYTES: fits_bytes and given != BYTES}
        stated = {full: given for full in meant if meant[full]}
    return Decoder(stated, reading.alpha, 1 / sum(split.count for split in source.splits))


@dataclass(frozen=True)
class Sizes:
    """The size that most pictures of a source have, and those that differ."""

    usual: tuple[int, int]
    odd: list[Header]
    sheets: list[Header]

    @classmethod
    def of(cls, headers: list[Header]) -> "Sizes":
        usual, count = Counter(header.size for header in headers).most_common(1)[0]
        odd = [header for header in headers if header.size != usual]
        large = [header for header in odd if header.size[0] >= 2 * usual[0] or header.size[1] >= 2 * usual[1]]
        return cls(usual, odd, large if count >= USUAL_SHARE * len(headers) else [])

    def __str__(self) -> str:
        named = (f"{header.name} is {dimensions(header.size)}" for header in self.sheets or self.odd)
        return f"{listing(named, 2)}, where the usual size is {dimensions(self.usual)}"


def shaping_for_scores(source: Source, reading: Reading) -> tuple[CropAndResize, Sizes]:
    """Pictures of one size stay as they are; for all others, the user must choose one."""
    headers = list(_headers(source))
    sizes, side = Sizes.of(headers), reading.size or (reading.crop if isinstance(reading.crop, int) else None)
    height, width = sizes.usual
    whole = height == width == (side or width) and (not isinstance(reading.crop, int) or reading.crop == width)
    keep = not sizes.odd and (whole or not (reading.size or reading.crop))
    if not keep and not side:
        cause = f"the images differ in size: {sizes}; remove those, or" if sizes.odd else "to crop or pad the images,"
        raise InputError(f"{cause} give the `size` to bring them to")
    channels = reading.channels or (1 if all(header.grey for header in headers) else 3)
    return _shaping(source, reading, channels, None if keep else side, headers[0]), sizes


def choose_crop_and_resize(source: Source, reading: Reading) -> CropAndResize:
    """Settle what `reading` leaves open for training, from as few headers as decide it.

    Square pictures of one size, at most 128 pixels wide, stay as they are. All others become 64x64.
    """
    headers = _headers(source)
    first = next(headers)
    side, grey = reading.crop if isinstance(reading.crop, int) else min(first.size), first.grey
    keep = first.size == (side, side) and (side == reading.size if reading.size else side <= LARGEST_KEPT)
    odd = None
    for other in headers:
        odd = odd or (other if other.size != first.size else None)
        grey, keep = grey and other.grey, keep and not odd
        if not keep and (reading.channels or not grey):
            break
    size = reading.size or (side if isinstance(reading.crop, int) and side <= LARGEST_KEPT else DEFAULT_SIZE)
    channels = reading.channels or (1 if grey else 3)
    return replace(_shaping(source, reading, channels, None if keep else size, first), other=odd)


def _shaping(source: Source, reading: Reading, channels: int, size: int | None, first: Header) -> CropAndResize:
    return CropAndResize(
        channels, size, reading.crop or "center", first, _decoder(source, reading), bool(reading.force_range)
    )
