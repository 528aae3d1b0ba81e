"""Antialiased bicubic resizing."""

import platform
import sys
from collections.abc import Callable

from PIL import Image

Resize = Callable[[Image.Image, int], Image.Image]
"""Brings a picture to a square of the given side."""


def resizing_library() -> str:
    """cykooz.resizer takes a third of Pillow's time, but has no wheel for Arm Linux. They differ by rounding."""
    return "pillow" if (sys.platform, platform.machine()) == ("linux", "aarch64") else "cykooz"


def resizer() -> Resize:
    if resizing_library() == "pillow":
        return lambda image, side: image.resize((side, side), Image.Resampling.BICUBIC)
    from cykooz_resizer import FilterType, ResizeAlg, ResizeOptions, Resizer

    engine, bicubic = Resizer(), ResizeOptions(resize_alg=ResizeAlg.convolution(FilterType.catmull_rom))

    def resize(image: Image.Image, side: int) -> Image.Image:
        resized = Image.new(image.mode, (side, side))
        engine.resize_pil(image, resized, bicubic)
        return resized

    return resize
