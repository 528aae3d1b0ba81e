"""Figures from the runs' own folders: samples beside real ones, samples over training, and weight histograms."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from bench.errors import InputError
from bench.report.analysis.study import LoadedResults
from bench.report.analysis.wording import counted
from bench.report.render.canvas import LINE, Canvas
from bench.report.render.document import Part, Picture
from bench.report.sections.chapter import Chapter, section
from bench.report.sections.histories import MOST_PANELS, history_figures
from bench.store.plan import real_sheet
from bench.store.record import Histogram
from bench.store.run_folder import RunFolder

WHICH = "the lowest seed among those that got furthest, never the best"
COLUMNS, STAGES, MOST_ROWS = 5, 6, 8
LARGEST_SHEET = 512
Tile = tuple[str, Path]


@dataclass(frozen=True)
class Shown:
    """The run that stands for a variant."""

    variant: str
    seed: int
    length: str
    d_steps: int
    folder: RunFolder


def _shown_runs(study: LoadedResults) -> list[Shown]:
    finished = study.results[study.results.status == "ok"]
    rows = finished.sort_values(["size", "seed"], ascending=[False, True]).drop_duplicates("variant_arm").sort_index()
    return [
        Shown(row.variant_arm, row.seed, row.length, int(row.d_steps), RunFolder.of(Path(row.path), row.run_id))
        for row in rows[["variant_arm", "seed", "length", "d_steps", "path", "run_id"]].itertuples()
    ]


def _read_sheet(path: Path, corner: bool) -> np.ndarray:
    try:
        with Image.open(path) as file:
            sheet = file.convert("RGB")
    except OSError as error:
        raise InputError(f"{path}: damaged ({error}); delete it") from None
    if corner:
        sheet = sheet.crop((0, 0, sheet.width // 2, sheet.height // 2))
    sheet.thumbnail((LARGEST_SHEET, LARGEST_SHEET))
    return np.asarray(sheet)


def _draw_tiles(rows: list[tuple[str, list[Tile]]], side: float, corner: bool, canvas: Canvas) -> Figure:
    """Rows of titled sheets, each row under a heading if it has one. Distances are in inches."""
    titles = [[canvas.wrapped(title, side) for title, _ in tiles] for _, tiles in rows]
    width = max(len(tiles) for _, tiles in rows) * (side + 0.08) + 0.08
    headings = [canvas.wrapped(heading, width - 0.5) for heading, _ in rows]
    figure = Figure()
    ax, top = figure.add_axes((0, 0, 1, 1)), 0.0
    for heading, texts, (_, tiles) in zip(headings, titles, rows, strict=True):
        ax.text(0.08, top + 0.06, heading, va="top", fontsize=9)
        top += 0.1 + LINE * (len(heading.splitlines()) + max(len(text.splitlines()) for text in texts))
        for index, (text, (_, path)) in enumerate(zip(texts, tiles, strict=True)):
            left = 0.08 + index * (side + 0.08)
            ax.text(left + side / 2, top - 0.04, text, ha="center", va="bottom")
            ax.imshow(_read_sheet(path, corner), extent=(left, left + side, top + side, top), interpolation="none")
        top += side
    ax.set(xlim=(0, width), ylim=(top + 0.08, 0))
    ax.set_axis_off()
    figure.set_size_inches(width, top + 0.08)
    return figure


def _subject(study: LoadedResults) -> tuple[str, str]:
    """The figures' name and what they show. Only mixtures have `high_quality`."""
    if study.history.high_quality.notna().any() or study.scores.metric.eq("high_quality").any():
        return "mixture", "Generated points (blue) over the real mixture (grey)"
    return "samples", "Samples from fixed noise"


def sample_figures(study: LoadedResults, dataset: str, batch_size: int) -> Iterator[Picture]:
    """Of a study with that one batch size. A folder without its runs has no sheets to show."""
    runs = [run for run in _shown_runs(study) if run.folder.sheet(run.d_steps).exists()]
    if not runs:
        return
    lengths = {run.length for run in runs}
    first, (name, subject) = study.results.iloc[0], _subject(study)
    tiles = [("real", path) for path in [real_sheet(Path(first.path), first.data_hash)] if path.exists()]
    for run in runs:
        title = f"{run.variant}, seed {run.seed}" + (f", {run.length}" if len(lengths) > 1 else "")
        tiles.append((title, run.folder.sheet(run.d_steps)))
    columns = math.ceil(len(tiles) / math.ceil(len(tiles) / COLUMNS))
    rows = [("", tiles[start : start + columns]) for start in range(0, len(tiles), columns)]
    after = f", after {runs[0].length}" if len(lengths) == 1 else ""
    caption = f"{subject} on {dataset}, batch {batch_size}{after}. Each is {WHICH}."
    yield Picture(f"{name}-{dataset}-batch-{batch_size}", caption, partial(_draw_tiles, rows, 2.0, False))


def _draw_weights(histograms: dict[str, Histogram], canvas: Canvas) -> Figure:
    figure, axes = canvas.panels(list(histograms), ("weight", "share of the weights, %"))
    for ax, (variant, histogram) in zip(axes, histograms.items(), strict=True):
        shares = 100 * np.array(histogram.counts) / max(sum(histogram.counts), 1)
        edges = np.linspace(-histogram.bound, histogram.bound, len(shares) + 1)
        ax.fill_between(edges, np.append(shares, 0), step="post", color=canvas.colours[variant], linewidth=0.3)
        ax.set_ylim(bottom=0)
    return figure


def snapshot_figures(study: LoadedResults, dataset: str, batch_size: int) -> Iterator[Picture]:
    """Of a study with that one batch size."""
    histograms: dict[str, Histogram] = {}
    rows: list[tuple[str, list[Tile]]] = []
    for run in _shown_runs(study):
        snapshots = run.folder.read().snapshots
        if run.d_steps in snapshots and (weights := snapshots[run.d_steps].d_weights):
            histograms[run.variant] = weights
        stops = [stop for stop in sorted(snapshots) if stop <= run.d_steps and run.folder.sheet(stop).exists()]
        if len(stops) > 1:
            spread = [stops[index] for index in np.unique(np.linspace(0, len(stops) - 1, STAGES).round().astype(int))]
            tiles = [(counted(snapshots[stop].g_steps, "update"), run.folder.sheet(stop)) for stop in spread]
            rows.append((f"{run.variant}, seed {run.seed}", tiles))
    where, (name, subject) = f"on {dataset}, batch {batch_size}", _subject(study)
    for start in range(0, len(rows), MOST_ROWS):
        caption = f"{subject} {where}, by generator updates. Each row is {WHICH}."
        draw = partial(_draw_tiles, rows[start : start + MOST_ROWS], 1.25, name == "samples")
        yield Picture(f"{name}-over-training-{dataset}-batch-{batch_size}", caption, draw)
    for start in range(0, len(histograms), MOST_PANELS):
        caption = (
            f"The discriminator's kernels and matrices at the end of training {where}, without the largest 0.1%. "
            f"Each is {WHICH}. Clipping piles weights up at its limits, which a gradient penalty does not have."
        )
        draw = partial(_draw_weights, dict(list(histograms.items())[start : start + MOST_PANELS]))
        yield Picture(f"weights-{dataset}-batch-{batch_size}", caption, draw)


@section("Samples", 10)
def samples(chapter: Chapter) -> Iterator[Part]:
    for size, study in chapter.batches.items():
        yield from sample_figures(study, chapter.dataset, size)


@section("Training", 60)
def over_training(chapter: Chapter) -> Iterator[Part]:
    for size, study in chapter.batches.items():
        yield from history_figures(study, chapter.dataset, size)
        yield from snapshot_figures(study, chapter.dataset, size)
