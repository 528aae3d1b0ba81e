"""The figure of a verdict: every seed's score as a dot, a row for each variant and a panel for each budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.analysis.seeds import Seeds
from bench.report.render.canvas import FAINT, LETTER, LINE, NEUTRAL, Canvas
from bench.report.render.lines import fit_axis, joined

NAME_WIDTH, PANELS_WIDTH, WIDEST_PANEL = 2.2, 6.9, 3.6
"""In inches."""


@dataclass(frozen=True)
class Panel:
    title: str
    seeds: Mapping[str, Seeds]
    interpolated: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Dots:
    variants: Sequence[str]
    """From the top."""
    panels: Sequence[Panel]
    label: str
    floor: float | None

    def __call__(self, canvas: Canvas) -> Figure:
        names = [canvas.wrapped(name, NAME_WIDTH) for name in self.variants]
        lines = [line for name in names for line in name.split("\n")]
        row = 0.06 + LINE * max(name.count("\n") + 1 for name in names)
        size = min(PANELS_WIDTH / len(self.panels) - 0.5, WIDEST_PANEL), max(row * len(names), 1.0)
        indent = 0.2 + min(LETTER * max(map(len, lines)), NAME_WIDTH)
        figure, axes = canvas.panels([each.title for each in self.panels], (self.label, ""), size, indent=indent)
        values = [value for panel in self.panels for seeds in panel.seeds.values() for value in seeds.values]
        for ax, panel in zip(axes, self.panels, strict=True):
            ax.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
            fit_axis(ax, "x", np.array([*values, *([] if self.floor is None else [self.floor])]), ticks=4)
            sns.despine(ax=ax, left=True)
            if panel.seeds:
                self._draw(canvas, ax, panel)
            else:
                ax.set_axis_off()
        for place, name in enumerate(names):
            axes[0].text(-0.03, place, name, transform=axes[0].get_yaxis_transform(), ha="right", va="center")
        return figure

    def _draw(self, canvas: Canvas, ax: Axes, panel: Panel) -> None:
        across = ax.get_yaxis_transform()
        rules = [np.array([[0, place], [1, place]]) for place in range(len(self.variants))]
        ax.plot(*joined(rules), transform=across, color=FAINT, linewidth=0.4)
        if self.floor is not None:
            ax.axvline(self.floor, color=NEUTRAL, linewidth=0.8, linestyle="--")
        for place, name in enumerate(self.variants):
            seeds = panel.seeds.get(name, Seeds())
            hollow: dict[str, Any] = {"markerfacecolor": "none"} if name in panel.interpolated else {}
            look: dict[str, Any] = canvas.look(name) | hollow
            ax.plot(seeds.values, [place] * len(seeds.values), linestyle="", markersize=5, alpha=0.8, gid=name, **look)
            if seeds.diverged or not seeds.count:
                note = f"{seeds.diverged} diverged" if seeds.count else "no score"
                ax.text(0.98, place, note, transform=across, ha="right", va="bottom", fontsize=6, color=NEUTRAL)
