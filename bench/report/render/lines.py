"""The figure that sets variants against each other: a line for each, a few to a panel."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from bench.report.render.canvas import FAINT, HUES, Canvas, tick_text

LOGARITHMIC_SPAN = 10
MOST_COLUMNS = 4
MOST_MARKERS = 12


def joined(lines: list[np.ndarray]) -> np.ndarray:
    """Lines of (x, y) rows as the x and the y of one line with gaps, which draws much faster than many."""
    return np.concatenate([part for line in lines for part in (line, np.full((1, 2), np.nan))]).T


def fit_axis(
    ax: Axes, name: str, values: np.ndarray, logarithmic: bool | None = None, zero: bool = False, ticks: int = 8
) -> Axis:
    """Limits that hold all the values. By default the scale is logarithmic if they span a wide range.

    `zero` makes a linear scale start there. A logarithmic one gets up to about so many `ticks`.
    """
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    axis: Axis = getattr(ax, f"{name}axis")
    if low > 0 and (high > LOGARITHMIC_SPAN * low if logarithmic is None else logarithmic):
        pad = max((high / low) ** 0.05, 1.1)
        ax.set(**{f"{name}scale": "log", f"{name}lim": (low / pad, high * pad)})
        marks = next((own for own in ((1, 2, 5), (1, 3)) if len(own) * math.log10(high / low) < ticks), (1,))
        axis.set_major_locator(LogLocator(subs=marks, numticks=8))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(tick_text))
    else:
        low = min(low, 0) if zero else low
        pad = 0.05 * (high - low or abs(high) or 1)
        ax.set(**{f"{name}lim": (low - pad, high + pad)})
    return axis


@dataclass(frozen=True, eq=False)
class Lines:
    points: pd.DataFrame
    """With the columns `variant_arm`, `panel` (its title), `x` and `y`; `low` and `high` give a band."""
    labels: tuple[str, str]
    x_ticks: bool = False
    """A tick at each x."""
    x_logarithmic: bool | None = False
    y_from_zero: bool = False

    def __call__(self, canvas: Canvas) -> Figure:
        variants = [name for name in canvas.colours if name in set(self.points.variant_arm)]
        groups = [list(map(str, part)) for part in np.array_split(variants, math.ceil(len(variants) / len(HUES)))]
        facets = {str(title): rows.sort_values("x") for title, rows in self.points.groupby("panel", sort=False)}
        columns = min(len(facets), MOST_COLUMNS)
        titles = [*facets, *[None] * (-len(facets) % columns)] * len(groups)
        size = (3.8 if columns == 1 else 2.5, 2.1)
        figure, axes = canvas.panels(titles, self.labels, size, columns, canvas.legend_width(variants))
        for index, names in enumerate(groups):
            row = axes[index * len(facets) :][: len(facets)]
            for ax, rows in zip(row, facets.values(), strict=True):
                self._draw(canvas, ax, rows, names)
            canvas.legend(row[columns - 1], {name: canvas.look(name) for name in names})
        return figure

    def _draw(self, canvas: Canvas, ax: Axes, rows: pd.DataFrame, names: list[str]) -> None:
        by_variant = {str(name): own for name, own in rows.groupby("variant_arm", sort=False)}
        if others := [own[["x", "y"]].to_numpy(float) for name, own in by_variant.items() if name not in names]:
            ax.plot(*joined(others), color=FAINT, linewidth=0.7, marker=".", markersize=2)
        for name in (name for name in names if name in by_variant):
            own, look = by_variant[name], canvas.look(name)
            every = math.ceil(len(own) / MOST_MARKERS)
            ax.plot(own.x.to_numpy(), own.y.to_numpy(), linewidth=1.3, markersize=4, markevery=every, gid=name, **look)
            if "low" in own and len(own) == 1:
                ax.vlines(own.x, own.low, own.high, color=look["color"], alpha=0.5)
            elif "low" in own:
                ax.fill_between(own.x, own.low, own.high, color=look["color"], alpha=0.13, linewidth=0)
        axis = fit_axis(ax, "x", self.points.x.to_numpy(float), self.x_logarithmic)
        if self.x_ticks and self.points.x.nunique() <= MOST_MARKERS:
            axis.set_ticks(self.points.x.unique())
        fit_axis(ax, "y", self.points.filter(["y", "low", "high"]).to_numpy(float), zero=self.y_from_zero)
        sns.despine(ax=ax)
