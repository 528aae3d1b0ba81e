"""Image files as upright pictures of 8 bits, whatever their depth."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFile, ImageOps

from bench.data.levels import BYTES, UNIT, WORDS, Levels, check_transparency, span, to_bytes
from bench.data.source import Encoded
from bench.data.spec import Range
from bench.errors import InputError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
GREY_MODES = {"1", "L", "LA", "I", "F", "I;16", "I;16B", "I;16L"}
ORIENTATION, BITS_PER_SAMPLE, PLANAR_CONFIGURATION = 0x0112, 258, 284
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


@contextmanager
def opened(picture: Encoded) -> Iterator[ImageFile.ImageFile]:
    name, content = picture
    try:
        with Image.open(name if content is None else io.BytesIO(content), formats=FORMATS) as image:
            yield image
    except InputError:
        raise
    except Image.UnidentifiedImageError:
        raise InputError(f"{name}: not an image in a known format; remove or replace it") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{name}: {str(error).rstrip('.')}; remove or replace it") from None


def full_range(image: ImageFile.ImageFile) -> Range:
    """Of the file's type of number. Call it before the image is loaded."""
    if image.mode == "F":
        return UNIT
    if image.mode.startswith("I"):
        return WORDS
    if image.format == "TIFF":
        return WORDS if 16 in getattr(image, "tag_v2", {}).get(BITS_PER_SAMPLE, ()) else BYTES
    deep = image.format in ("PNG", "PPM") and re.search(r";16|65535", str(image.tile[0].args))
    return WORDS if deep else BYTES


@dataclass(frozen=True)
class Header:
    name: str
    size: tuple[int, int]
    """Height and width, once upright."""
    grey: bool
    range: Range | None
    """None for an array, which is in 8 bits by now."""

    @classmethod
    def of(cls, picture: Encoded) -> "Header":
        with opened(picture) as image:
            bounds = full_range(image)
            turned = image.width != image.height and image.getexif().get(ORIENTATION, 1) in (5, 6, 7, 8)
            return cls(picture[0], image.size if turned else image.size[::-1], image.mode in GREY_MODES, bounds)


def _low_bytes(picture: Encoded) -> np.ndarray | None:
    """Pillow keeps only the high byte of 16-bit colour. Told that their order is the other, it keeps the low."""
    with opened(picture) as image:
        if getattr(image, "tag_v2", {}).get(PLANAR_CONFIGURATION) == 2:
            return None
        for index, tile in enumerate(image.tile):
            mode, *rest = tile.args if isinstance(tile.args, tuple) else (tile.args,)
            if not re.fullmatch(r"RGB[AX]?;16[BLN]", str(mode)):
                return None
            mode = mode[:-1] + _OTHER_BYTE[mode[-1]]
            image.tile[index] = tile._replace(args=(mode, *rest) if rest else mode)
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image)[..., :3]


def without_transparency(image: Image.Image, alpha: bool | None) -> Image.Image:
    if not image.has_transparency_data or alpha is False:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


@dataclass(frozen=True)
class Decoder:
    stated: dict[Range, Range]
    """The user's `range`, under the full range of each type of file that it is meant for."""
    alpha: bool | None
    share: float
    """One picture's share of the source."""

    def decode(self, picture: Encoded, image: ImageFile.ImageFile, seen: dict[Range, list[Levels]]) -> Image.Image:
        """Adds to `seen` the levels of a picture that is scaled, for a check of the whole source."""
        # A camera's JPEG may carry a preview as a second frame; it opens as MPO.
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            raise ValueError("has several frames, which must be saved as separate images")
        full, name = full_range(image), picture[0]
        ImageOps.exif_transpose(image, in_place=True)
        # GIS programs mark any fourth band of a TIFF as alpha.
        if image.format == "TIFF" and image.mode == "RGBA" and self.alpha is None:
            check_transparency(name, np.asarray(image.getchannel("A")))
        if full == BYTES and BYTES not in self.stated:
            return without_transparency(image, self.alpha)
        bounds, deep_grey = self.stated.get(full, full), image.mode == "F" or image.mode.startswith("I")
        values = np.asarray(image if deep_grey else image.convert("RGB"))
        if full == WORDS and not deep_grey:
            if (low := _low_bytes(picture)) is None and bounds != full:
                raise InputError(f"{name}: `range` cannot be applied to this kind of 16-bit file; save it as RGB PNG")
            values = values.astype(np.uint16) << 8 | (values if low is None else low)
        seen.setdefault(full, []).append(levels := Levels.of(name, values, self.share))
        if full not in self.stated and (levels.low < full[0] or levels.high > full[1]):
            raise InputError(f"{name}: has values outside {span(full)}; set range: [black, white]")
        if not deep_grey and bounds == full:
            return without_transparency(image, self.alpha)
        scaled = Image.fromarray(to_bytes(values, *bounds))
        if not deep_grey and image.has_transparency_data:
            scaled.putalpha(image.convert("RGBA").getchannel("A"))
        return without_transparency(scaled, self.alpha)
