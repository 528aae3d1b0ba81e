"""Figures of what happened during training, a panel for each variant."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.report.analysis.study import LoadedResults, last_finished
from bench.report.render.canvas import NEUTRAL, Canvas, Look
from bench.report.render.document import Picture
from bench.report.render.lines import fit_axis, joined

MOST_PANELS = 28
FEW_POINTS = 8
OUTLYING = 20
"""Losses this many times as far apart as nine tenths of them would flatten the curve."""
OTHER_LOOKS: list[Look] = [{"color": NEUTRAL, "linestyle": (0, (3, 1.5))}, {"color": "k", "linestyle": (0, (1, 2))}]
COLLAPSE_LOOK: Look = {"color": "black", "linewidth": 0.8, "marker": "v", "markersize": 8}


@dataclass(frozen=True)
class Kind:
    name: str
    caption: str
    label: str
    series: dict[str, str]
    """By column. The first takes the variant's colour."""


LOSSES = Kind("losses", "Losses", "loss", {"g_loss": "generator", "d_loss": "discriminator"})
ACCURACY = Kind(
    "accuracy",
    "Discriminator accuracy on training batches",
    "accuracy",
    {"d_accuracy_fake": "on fake", "d_accuracy_real": "on real"},
)
BALANCE = Kind("k", "The balance k", "k", {"k": "k"})
DISTANCES = Kind(
    "distances", "Pixel distances from the real images", "distance", {"sfd": "SFD", "emd": "EMD", "jsd": "JSD"}
)


@dataclass(frozen=True)
class Panel:
    variant: str
    runs: list[np.ndarray]
    """Each with the generator updates in its first column, and then the series."""
    collapses: list[float]


def _fit_losses(ax: Axes, values: np.ndarray) -> None:
    low, high = np.nanquantile(values, [0.05, 0.95])
    if np.nanmax(values) - np.nanmin(values) > OUTLYING * (high - low) > 0:
        ax.set_ylim(max(np.nanmin(values), 3 * low - 2 * high), min(np.nanmax(values), 3 * high - 2 * low))
        ax.text(0.98, 0.97, "spikes cut off", transform=ax.transAxes, ha="right", va="top", fontsize=6)


def _draw_panel(ax: Axes, kind: Kind, panel: Panel, canvas: Canvas) -> None:
    looks: list[Look] = [{"color": canvas.colours[panel.variant], "zorder": 3}, *OTHER_LOOKS]
    for column, look in zip(range(1, len(kind.series) + 1), looks, strict=False):
        lines = [run[~np.isnan(run[:, column])][:, [0, column]] for run in panel.runs]
        marker = "." if max(map(len, lines)) < FEW_POINTS else ""
        ax.plot(*joined(lines), linewidth=0.8, alpha=0.85, marker=marker, markersize=4, **look)
    values = np.concatenate(panel.runs)
    ax.set_xlim(0, 1.03 * values[:, 0].max() or 1)
    if kind == LOSSES:
        _fit_losses(ax, values[:, 1:])
    elif kind == ACCURACY:
        ax.set_ylim(-0.04, 1.04)
    elif kind == DISTANCES:
        fit_axis(ax, "y", values[:, 1:], logarithmic=False, zero=True)
        for step in panel.collapses:
            ax.axvline(step, markevery=[1], **COLLAPSE_LOOK)


def _draw(kind: Kind, panels: list[Panel], canvas: Canvas) -> Figure:
    first, *others = kind.series.values()
    key: dict[str, Look] = {f"{first} (colour)": {"color": canvas.colours[panels[0].variant]}}
    key |= dict(zip(others, OTHER_LOOKS, strict=False))
    if kind == DISTANCES and any(panel.collapses for panel in panels):
        key["collapse"] = COLLAPSE_LOOK
    margin = canvas.legend_width(list(key)) if others else 0.15
    figure, axes = canvas.panels([panel.variant for panel in panels], ("generator updates", kind.label), margin=margin)
    for ax, panel in zip(axes, panels, strict=True):
        _draw_panel(ax, kind, panel, canvas)
    if others:
        canvas.legend(axes[:4][-1], key)
    return figure


def _panels(history: pd.DataFrame, kind: Kind, collapses: pd.DataFrame) -> list[Panel]:
    history = history.dropna(subset=list(kind.series), how="all")
    values, runs = history[["g_steps", *kind.series]].to_numpy(float), dict[str, list[np.ndarray]]()
    for (variant, _), rows in history.groupby(["variant_arm", "run_id"]).indices.items():
        runs.setdefault(variant, []).append(values[rows])
    steps = collapses.groupby("variant_arm").collapse_step.agg(list)
    return [Panel(variant, runs[variant], steps.get(variant, [])) for variant in history.variant_arm.unique()]


def history_figures(study: LoadedResults, dataset: str, batch_size: int) -> Iterator[Picture]:
    """Of a study with that one batch size."""
    collapses = last_finished(study.results).dropna(subset="collapse_step")
    for kind in (LOSSES, ACCURACY, BALANCE, DISTANCES):
        panels = _panels(study.history, kind, collapses)
        caption = f"{kind.caption} on {dataset}, batch {batch_size}; a line per seed."
        for start in range(0, len(panels), MOST_PANELS):
            draw = partial(_draw, kind, panels[start : start + MOST_PANELS])
            yield Picture(f"{kind.name}-{dataset}-batch-{batch_size}", caption, draw)
