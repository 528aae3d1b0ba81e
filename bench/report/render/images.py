"""Each figure drawn once: its files for a paper, and its image for the page, within the size of an e-mail."""

import importlib
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import seaborn as sns
from joblib import Parallel, cpu_count, delayed
from matplotlib import font_manager, style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from bench.report.render.canvas import DPI, STYLE, Canvas
from bench.report.render.document import Picture
from bench.report.render.fonts import FAMILY, without_layout_tables
from bench.report.render.marks import Marks, marks_of

LARGEST_WEBP = 16_383
MOST_IN_ONE_PROCESS, MOST_PROCESSES = 20, 8
MOST_BYTES = 12_000_000
"""Of a page's images. Base64 adds a third, and the tables of 1,000 runs about 2 MB."""
COMPRESSIONS = (1, 80), (1, 50), (2, 70), (4, 70)
"""By how much an image is shrunk, and its JPEG quality, in the order in which they are tried."""
LEAST_DENSITY = 0.2
"""Bytes to a pixel. Plots have fewer, and would gain nothing as JPEG."""


@dataclass(frozen=True)
class Drawn:
    pdf: bytes
    png: bytes
    size: tuple[int, int]
    marks: Marks
    shown: bytes
    """On the page."""
    kind: str
    """The format of that."""


def _encoded(image: Image.Image, kind: str, **options: object) -> bytes:
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def _draw(picture: Picture, canvas: Canvas) -> Drawn:
    known = {font.fname for font in font_manager.fontManager.ttflist}
    for path in {font.path for font in canvas.fonts.fallbacks} - known:
        font_manager.fontManager.addfont(path)
    families = {"font.family": [FAMILY, *(font.family for font in canvas.fonts.fallbacks)]}
    with style.context(["default", sns.axes_style("whitegrid"), STYLE | families]):
        figure = picture.draw(canvas)
        figure.set_dpi(DPI)
        (raster := FigureCanvasAgg(figure)).draw()
        image = Image.fromarray(np.asarray(raster.buffer_rgba())).convert("RGB")
        marks = marks_of(figure, list(canvas.colours))
        with without_layout_tables():
            figure.savefig(pdf := io.BytesIO(), format="pdf", dpi=DPI, metadata={"CreationDate": None})
    png = _encoded(image, "png", dpi=(DPI, DPI), compress_level=3)
    if max(image.size) > LARGEST_WEBP:
        return Drawn(pdf.getvalue(), png, image.size, marks, png, "png")
    webp = _encoded(image, "webp", lossless=True, method=1, quality=10)
    return Drawn(pdf.getvalue(), png, image.size, marks, webp, "webp")


def _load(module: str) -> None:
    importlib.import_module(module)


@contextmanager
def starting_workers(module: str) -> Iterator[None]:
    """Meanwhile the processes that will draw import this module, which takes each of them seconds."""
    count = min(cpu_count(), MOST_PROCESSES)
    started = Parallel(count, return_as="generator")(delayed(_load)(module) for _ in range(count))
    yield
    list(started)


def draw_all(pictures: Sequence[Picture], canvas: Canvas) -> dict[str, Drawn]:
    """By name. A few pictures are not worth the start of another process."""
    processes = min(cpu_count(), MOST_PROCESSES) if len(pictures) > MOST_IN_ONE_PROCESS else 1
    drawn = Parallel(processes, batch_size=1)(delayed(_draw)(picture, canvas) for picture in pictures)
    return {picture.name: each for picture, each in zip(pictures, drawn, strict=True)}


def _density(drawn: Drawn) -> float:
    return len(drawn.shown) / (drawn.size[0] * drawn.size[1])


def _compressed(drawn: Drawn, shrink: int, quality: int) -> Drawn:
    jpeg = _encoded(Image.open(io.BytesIO(drawn.png)).reduce(shrink), "jpeg", quality=quality, subsampling=0)
    return replace(drawn, shown=jpeg, kind="jpeg") if len(jpeg) < len(drawn.shown) else drawn


def fitted(figures: Mapping[str, Drawn]) -> dict[str, Drawn]:
    """Images stay lossless while they fit. Beyond that, those with the most bytes to a pixel give way: the samples."""
    figures = dict(figures)
    dense = [name for name, drawn in figures.items() if _density(drawn) > LEAST_DENSITY]
    dense.sort(key=lambda name: -_density(figures[name]))

    def fit() -> bool:
        return sum(len(drawn.shown) for drawn in figures.values()) <= MOST_BYTES

    for shrink, quality in COMPRESSIONS:
        if fit():
            break
        smaller = Parallel(-1, prefer="threads")(delayed(_compressed)(figures[name], shrink, quality) for name in dense)
        for name, drawn in zip(dense, smaller, strict=True):
            if not fit():
                figures[name] = drawn
    return figures
