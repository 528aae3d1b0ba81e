"""What all figures share: the style, a colour and a marker per variant, panels and legends."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bench.report.render.document import plain
from bench.report.render.fonts import Fonts
from bench.report.render.maths import pieces

Colour = tuple[float, float, float]
Look = dict[str, Any]
"""The properties of a line."""
MARKERS = "osD^vPX<"
HUES = "#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#8a5a2b", "#56b4e9", "#a3a300"
"""After seaborn's `colorblind`, without its grey, which figures keep for what is no variant."""
FAINT, NEUTRAL = "#d4d4d4", "#444444"
DPI = 130
LINE, LETTER = 0.15, 0.07
"""In inches, about."""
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
        indent: float = 0.7,
    ) -> tuple[Figure, list[Axes]]:
        """A panel per title, in rows; None leaves a place empty. `indent` and `margin` are the room beside them.

        Places are fixed in inches: a layout engine would take longer than all the drawing.
        """
        columns, (width, height) = min(columns, len(titles)), size
        texts = {index: self.wrapped(title, width + 0.4) for index, title in enumerate(titles) if title is not None}
        above = 0.15 + LINE * max(text.count("\n") + 1 for text in texts.values())
        rows, across, down = math.ceil(len(titles) / columns), width + 0.5, height + above + 0.2
        total = columns * across + indent - 0.5 + margin, rows * down + 0.25
        figure, axes = Figure(total), []
        for index, text in texts.items():
            row, column = divmod(index, columns)
            left, bottom = indent + column * across, total[1] - row * down - above - height
            ax = figure.add_axes((left / total[0], bottom / total[1], width / total[0], height / total[1]))
            ax.set(title=text, gid=titles[index])
            for axis, length in ((ax.xaxis, width), (ax.yaxis, 1.7 * height)):
                axis.set_major_locator(MaxNLocator(int(2 * length), steps=[1, 2, 5, 10]))
                axis.set_major_formatter(FuncFormatter(tick_text))
                axis.set_label_coords(0, 0)  # Or each drawing measures the ticks, to place an empty label.
            axes.append(ax)
        figure.supxlabel(labels[0], x=(indent - 0.25 + columns * across / 2) / total[0], y=0.05 / total[1], fontsize=9)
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
