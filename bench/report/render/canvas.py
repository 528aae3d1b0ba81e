"""What all figures share: the style, a colour and a marker per variant, panels, legends, and the files' bytes."""

import io
import json
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import seaborn as sns
from joblib import Parallel, cpu_count, delayed
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from PIL import Image

from bench.report.render.document import Picture, plain
from bench.report.render.fonts import FAMILY, Fonts
from bench.report.render.marks import marks_of
from bench.report.render.maths import pieces

Colour = tuple[float, float, float]
Look = dict[str, Any]
"""The properties of a line."""
MARKERS = "osD^vPX<"
HUES = "#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#8a5a2b", "#56b4e9", "#a3a300"
"""After seaborn's `colorblind`, without its grey, which figures keep for what is no variant."""
FAINT, NEUTRAL = "#d4d4d4", "#444444"
DPI = 130
LARGEST_WEBP = 16_383
FOR_THE_PAGE = ".webp", ".json"
"""The image that the page embeds, and where each variant lies in it. They are not written as files."""
LINE, LETTER = 0.15, 0.07
"""In inches, about."""
PICTURES_PER_PROCESS, MOST_PROCESSES = 12, 8
STYLE = {
    "pdf.fonttype": 42,  # Many publishers reject the default, Type 3.
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "legend.fontsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.pad": 0,
    "ytick.major.pad": 0,
    "grid.color": "#ebebeb",
}


def palette(count: int) -> list[Colour]:
    """In sets of eight, as a panel shows them: the usual hues, then by turns dark and light ones."""
    colours = list(sns.color_palette(HUES))
    for shade in range(1, math.ceil(count / len(HUES))):
        colours += map(tuple, sns.husl_palette(len(HUES), h=0.047 * shade, s=0.95, l=0.45 if shade % 2 else 0.72))
    return colours[:count]


def tick_text(value: float, _: object = None) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e3 * size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


@dataclass(frozen=True)
class Canvas:
    colours: dict[str, Colour]
    fonts: Fonts

    def look(self, variant: str) -> Look:
        """Each set of eight pairs its hues with other markers."""
        shade, hue = divmod(list(self.colours).index(variant), len(HUES))
        return {"color": self.colours[variant], "marker": MARKERS[(hue + 2 * shade) % len(MARKERS)]}

    def wrapped(self, text: str, inches: float) -> str:
        """For Matplotlib, in which a `$` would start maths. A label with marked maths stays on one line."""
        if len(parts := pieces(self.fonts.readable(plain(text)))) == 1:
            parts = [textwrap.fill(parts[0], int(inches / LETTER))]
        return "".join(f"${part}$" if index % 2 else part.replace("$", r"\$") for index, part in enumerate(parts))

    def shortened(self, text: str, letters: int) -> str:
        text = self.fonts.readable(plain(text))
        return (text if len(text) <= letters else f"{text[: letters - 1]}…").replace("$", r"\$")

    def panels(
        self,
        titles: Sequence[str | None],
        labels: tuple[str, str],
        size: tuple[float, float] = (1.75, 1.2),
        columns: int = 4,
        margin: float = 0.15,
    ) -> tuple[Figure, list[Axes]]:
        """A panel per title, in rows; None leaves a place empty. `margin` is the room on the right, for legends.

        Places are fixed in inches: a layout engine would take longer than all the drawing.
        """
        columns, (width, height) = min(columns, len(titles)), size
        texts = {index: self.wrapped(title, width + 0.4) for index, title in enumerate(titles) if title is not None}
        above = 0.15 + LINE * max(text.count("\n") + 1 for text in texts.values())
        rows, across, down = math.ceil(len(titles) / columns), width + 0.5, height + above + 0.2
        total = columns * across + 0.2 + margin, rows * down + 0.25
        figure, axes = Figure(total), []
        for index, text in texts.items():
            row, column = divmod(index, columns)
            left, bottom = 0.7 + column * across, total[1] - row * down - above - height
            ax = figure.add_axes((left / total[0], bottom / total[1], width / total[0], height / total[1]))
            ax.set(title=text, gid=titles[index])
            for axis, length in ((ax.xaxis, width), (ax.yaxis, 1.7 * height)):
                axis.set_major_locator(MaxNLocator(int(2 * length), steps=[1, 2, 5, 10]))
                axis.set_major_formatter(FuncFormatter(tick_text))
            axes.append(ax)
        figure.supxlabel(labels[0], x=(0.45 + columns * across / 2) / total[0], y=0.05 / total[1], fontsize=9)
        figure.supylabel(labels[1], x=0.05 / total[0], fontsize=9)
        return figure, axes

    def legend_width(self, names: Sequence[str]) -> float:
        return 0.7 + LETTER * max(len(line) for name in names for line in self.wrapped(name, 2.6).split("\n"))

    def legend(self, ax: Axes, looks: Mapping[str, Look]) -> None:
        """To the right of a panel."""
        lines = [Line2D([], [], **look) for look in looks.values()]
        # Some versions of Matplotlib drop an entry whose label starts with an underscore.
        legend = ax.legend(lines, ["label"] * len(lines), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text, name in zip(legend.get_texts(), looks, strict=True):
            text.set_text(self.wrapped(name, 2.6))


def _encoded(image: Image.Image, kind: str, **options: object) -> bytes:
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def _render(picture: Picture, canvas: Canvas) -> dict[str, bytes]:
    known = {font.fname for font in font_manager.fontManager.ttflist}
    for path in {font.path for font in canvas.fonts.fallbacks} - known:
        font_manager.fontManager.addfont(path)
    families = {"font.family": [FAMILY, *(font.family for font in canvas.fonts.fallbacks)]}
    with style.context(["default", sns.axes_style("whitegrid"), STYLE | families]):
        figure = picture.draw(canvas)
        figure.set_dpi(DPI)
        (raster := FigureCanvasAgg(figure)).draw()
        image = Image.fromarray(np.asarray(raster.buffer_rgba())).convert("RGB")
        shown = {"marks": marks_of(figure, list(canvas.colours)), "size": image.size, "format": "png"}
        figure.savefig(buffer := io.BytesIO(), format="pdf", dpi=DPI, metadata={"CreationDate": None})
    files = {"pdf": buffer.getvalue(), "png": _encoded(image, "png", dpi=(DPI, DPI), compress_level=3)}
    if max(image.size) <= LARGEST_WEBP:
        files["webp"], shown["format"] = _encoded(image, "webp", lossless=True, method=1, quality=10), "webp"
    files["json"] = json.dumps(shown).encode()
    return {picture.path(suffix): content for suffix, content in files.items()}


def render(pictures: Sequence[Picture], canvas: Canvas) -> dict[str, bytes]:
    """Each picture's files, by path. A few pictures are not worth the start of another process."""
    processes = max(1, min(cpu_count(), MOST_PROCESSES, len(pictures) // PICTURES_PER_PROCESS))
    rendered = Parallel(processes, batch_size=1)(delayed(_render)(picture, canvas) for picture in pictures)
    return {path: content for files in rendered for path, content in files.items()}
