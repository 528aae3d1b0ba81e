"""Decoding pictures, and bringing them to one shape by a stated rule."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np
from joblib import Parallel, cpu_count, delayed
from PIL import Image, ImageOps

from bench.data.pixels import to_bytes
from bench.data.resizing import Resize, resizer
from bench.data.source import Chunk, Encoded, Source, Split
from bench.data.spec import Reading
from bench.errors import InputError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
GREY_MODES = {"1", "L", "LA", "I", "F", "I;16", "I;16B", "I;16L"}
DEFAULT_SIZE, LARGEST_KEPT = 64, 128
PROCESSES_FROM = 4096
"""Below this count of files, starting processes costs more than it saves."""


@contextmanager
def _opened(picture: Encoded) -> Iterator[Image.Image]:
    name, content = picture
    try:
        with Image.open(name if content is None else io.BytesIO(content), formats=FORMATS) as image:
            yield image
    except Image.UnidentifiedImageError:
        raise InputError(f"{name}: not an image in a known format; remove or replace it") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{name}: {str(error).rstrip('.')}; remove or replace it") from None


def _read_ahead(chunk: Chunk) -> None:
    """Ask for a chunk's files at once. Waiting for each in turn takes as long as decoding it."""
    if hasattr(os, "posix_fadvise") and not isinstance(chunk, np.ndarray):
        for name in (name for name, content in chunk if content is None):
            with suppress(OSError), io.FileIO(name) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)


def _eight_bit(image: Image.Image, value_range: tuple[float, float] | None) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        value_range = value_range if value_range and (image.mode == "F" or value_range[1] > 1) else None
        black, white = value_range or (0, 1 if image.mode == "F" else 65535)
        if not np.isfinite(values).all() or (not value_range and (values.min() < black or values.max() > white)):
            raise ValueError(f"has values outside {black}..{white}, and needs range: [black, white]")
        return Image.fromarray(to_bytes(values, black, white))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


@dataclass(frozen=True)
class Shaping:
    """`size` None keeps the pictures as they are, and they must then all have the size `stored`."""

    channels: int
    size: int | None
    crop: int | str
    value_range: tuple[float, float] | None
    stored: tuple[int, int]
    """Height and width of the first picture."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return (self.channels, self.size, self.size) if self.size else (self.channels, *self.stored)

    def describe(self) -> str:
        if self.size is None:
            return "neither cropped nor resized"
        crop = {"center": "largest centre square", "none": "whole picture"}.get(str(self.crop))
        crop = crop or f"centre {self.crop}x{self.crop} pixels"
        return f"{crop}, resized to {self.size}x{self.size} (bicubic); the first was {self.stored[1]}x{self.stored[0]}"

    def apply(self, chunk: Chunk) -> np.ndarray:
        """The pictures as uint8 of shape (n, channels, height, width)."""
        if isinstance(chunk, np.ndarray) and self.size is None and chunk.shape[3] == self.channels:
            return np.ascontiguousarray(chunk.transpose(0, 3, 1, 2))
        _read_ahead(chunk)
        shaped, resize = np.empty((len(chunk), *self.shape), np.uint8), resizer()
        for index, picture in enumerate(chunk):
            if isinstance(picture, np.ndarray):
                shaped[index] = self._fit(
                    Image.fromarray(picture[..., 0] if picture.shape[2] == 1 else picture), resize
                )
                continue
            with _opened(picture) as image:
                # A camera's JPEG may carry a preview as a second frame; it opens as MPO.
                if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
                    raise ValueError("has several frames, which must be saved as separate images")
                ImageOps.exif_transpose(image, in_place=True)
                shaped[index] = self._fit(image, resize)
        return shaped

    def _fit(self, image: Image.Image, resize: Resize) -> np.ndarray:
        image, mode = _eight_bit(image, self.value_range), "L" if self.channels == 1 else "RGB"
        if image.mode != mode:
            image = image.convert(mode)
        if self.size:
            side = self.crop if isinstance(self.crop, int) else min(image.size)
            if side > min(image.size):
                raise InputError(f"crop: {side} does not fit a picture of {image.width}x{image.height}")
            if self.crop != "none":
                left, top = (image.width - side) // 2, (image.height - side) // 2
                image = image.crop((left, top, left + side, top + side))
            image = resize(image, self.size)
        return np.frombuffer(image.tobytes(), np.uint8).reshape(image.height, image.width, -1).transpose(2, 0, 1)

    def batches(self, split: Split) -> Iterator[np.ndarray]:
        """The split's images in order, decoded on all cores."""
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


def _headers(source: Source) -> Iterator[tuple[tuple[int, int], bool]]:
    """Each picture's height and width once upright, and whether it is grey."""
    for chunk in chain(*(split.chunks() for split in source.splits)):
        if isinstance(chunk, np.ndarray):
            yield (chunk.shape[1], chunk.shape[2]), chunk.shape[3] == 1
            continue
        for picture in chunk:
            with _opened(picture) as image:
                turned = image.width != image.height and image.getexif().get(0x0112, 1) in (5, 6, 7, 8)
                header = image.size if turned else (image.height, image.width), image.mode in GREY_MODES
            yield header


def choose_shaping(source: Source, reading: Reading, for_training: bool) -> Shaping:
    """Settle what `reading` leaves open, from as few headers as decide it.

    Pictures of one size stay as they are. For training they must also be square and at most 128 pixels
    wide, and all others become 64x64; for scoring, the user must choose.
    """
    headers = _headers(source)
    stored, grey = next(headers)
    square = stored[0] == stored[1]
    side = reading.crop if isinstance(reading.crop, int) else min(stored)
    if reading.size or reading.crop:
        keep = square and side == stored[0] == (reading.size or side)
    else:
        keep = square or not for_training
    keep &= bool(reading.size) or side <= LARGEST_KEPT or not for_training
    uniform = True
    for other, other_grey in headers:
        grey, uniform = grey and other_grey, uniform and other == stored
        if not (keep and uniform) and (reading.channels or not grey):
            break
    size = reading.size
    if keep and uniform:
        size = None
    elif size is None and isinstance(reading.crop, int) and (side <= LARGEST_KEPT or not for_training):
        size = side
    elif size is None and for_training:
        size = DEFAULT_SIZE
    elif size is None:
        raise InputError("the images differ in size or are to be cropped; give the size to bring them to")
    return Shaping(reading.channels or (1 if grey else 3), size, reading.crop or "center", reading.range, stored)
