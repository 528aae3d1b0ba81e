"""Figures from the runs' own folders: samples beside real ones, samples over training, and weight histograms."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from bench.errors import InputError
from bench.report.analysis.study import LoadedResults, keys_of
from bench.report.analysis.wording import counted
from bench.report.render.canvas import DPI, LETTER, LINE, Canvas
from bench.report.render.document import Part, Picture
from bench.report.sections.chapter import Chapter, section
from bench.report.sections.histories import MOST_PANELS, history_figures
from bench.store.plan import real_sheet
from bench.store.record import Histogram
from bench.store.run_folder import RunFolder

WHICH = "Each variant is shown by its first seed among those that trained longest, whatever its score."
NO_SAMPLES = "These results came without their runs' folders, which hold the samples."
STAGES, FEW_STAGES, MOST_ROWS = 5, 3, 9
LARGEST_SHEET = 1024
LONGEST_CLASS = 20
SAMPLES_WIDTH, FIGURE_WIDTH = 450, 1050
"""In pixels, about: of a sheet beside the real one, and of a figure. One in a row of stages has half of the first."""
MOST_LARGE = 12
"""Beyond so many sheets, they are drawn at half that width."""
GAP = 10 / DPI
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


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as file:
            yield file
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: damaged ({error}); delete it") from None


def _classes(path: Path) -> list[str]:
    """The names of a conditional sheet's rows."""
    with _opened(path) as file:
        return [str(name) for name in json.loads(file.info.get("classes", "[]"))]


def _read_sheet(path: Path, corner: bool) -> np.ndarray:
    """`corner` keeps a quarter, or of a sheet by classes the left half."""
    with _opened(path) as file:
        sheet = file.convert("RGB")
    if corner:
        sheet = sheet.crop((0, 0, sheet.width // 2, sheet.height if _classes(path) else sheet.height // 2))
    largest = LARGEST_SHEET // 4 if corner else LARGEST_SHEET
    sheet.thumbnail((largest, largest * sheet.height // sheet.width))
    return np.asarray(sheet)


def _drawn_width(path: Path, corner: bool, about: int) -> int:
    """In pixels: a whole multiple of the sheet's own, so that none is blurred or drawn wider than its neighbour."""
    width = _read_sheet(path, corner).shape[1]
    return width * max(1, int(about / width + 0.25))


def _on_pixel(inches: float) -> float:
    return math.ceil(round(inches * DPI, 6)) / DPI


def _draw_tiles(rows: list[tuple[str, list[Tile]]], about: int, corner: bool, canvas: Canvas) -> Figure:
    """Rows of titled sheets, each under a heading if it has one, and beside its classes. Distances are in inches."""
    side = _drawn_width(rows[0][1][0][1], corner, about) / DPI
    titles = [[canvas.wrapped(title, side) for title, _ in tiles] for _, tiles in rows]
    classes = [[canvas.shortened(name, LONGEST_CLASS) for name in _classes(tiles[0][1])] for _, tiles in rows]
    margin = GAP + _on_pixel(max((LETTER * len(name) + 0.1 for names in classes for name in names), default=0))
    width = max(len(tiles) for _, tiles in rows) * (side + GAP) + margin
    figure = Figure()
    ax, top = figure.add_axes((0, 0, 1, 1)), 0.0
    for texts, names, (heading, tiles) in zip(titles, classes, rows, strict=True):
        ax.text(GAP, top + 0.06, wrapped := canvas.wrapped(heading, width - 0.5), va="top", fontsize=9)
        top += _on_pixel(0.1 + LINE * (len(wrapped.splitlines()) + max(len(text.splitlines()) for text in texts)))
        sheets = [_read_sheet(path, corner) for _, path in tiles]
        heights = [side * sheet.shape[0] / sheet.shape[1] for sheet in sheets]
        for index, (text, sheet, height) in enumerate(zip(texts, sheets, heights, strict=True)):
            left, variant = margin + index * (side + GAP), (heading or tiles[index][0]).rpartition(", seed ")[0]
            ax.text(left + side / 2, top - 0.04, text, ha="center", va="bottom")
            ax.imshow(sheet, extent=(left, left + side, top + height, top), interpolation="none", gid=variant)
        for index, name in enumerate(names):
            ax.text(margin - 0.05, top + heights[0] * (index + 0.5) / len(names), name, ha="right", va="center")
        top += _on_pixel(max(heights))
    ax.set(xlim=(0, width), ylim=(top + GAP, 0))
    ax.set_axis_off()
    # A size a hair below a whole number of pixels would lose a row of them.
    figure.set_size_inches(width + 1e-6, top + GAP + 1e-6)
    return figure


def _subject(study: LoadedResults) -> tuple[str, str]:
    """The figures' name and what they show. Only mixtures have `high_quality`."""
    if study.history.high_quality.notna().any() or study.scores.metric.eq("high_quality").any():
        return "mixture", "Generated points (in colour) over the real mixture (grey)"
    return "samples", "Generated images"


def _tiled(name: str, caption: str, tiles: list[Tile]) -> Picture:
    about = SAMPLES_WIDTH if len(tiles) <= MOST_LARGE else SAMPLES_WIDTH // 2
    most = max(FIGURE_WIDTH // _drawn_width(tiles[0][1], False, about), 2)
    columns = math.ceil(len(tiles) / math.ceil(len(tiles) / most))
    rows = [("", tiles[start : start + columns]) for start in range(0, len(tiles), columns)]
    return Picture(name, caption, partial(_draw_tiles, rows, about, False), _classes(tiles[0][1]))


def sample_figures(study: LoadedResults, dataset: str, batch_size: int) -> Iterator[Picture]:
    """Of a study with that one batch size. A folder without its runs has no sheets to show."""
    runs = [run for run in _shown_runs(study) if run.folder.sheet(run.d_steps).exists()]
    if not runs:
        return
    lengths = {run.length for run in runs}
    first, (name, subject) = study.results.iloc[0], _subject(study)
    real = real_sheet(Path(first.path), first.data_hash)
    tiles = [("real", path) for path in (real, real.with_stem(f"{real.stem}-classes")) if path.exists()]
    for run in runs:
        title = f"{run.variant}, seed {run.seed}" + (f", {run.length}" if len(lengths) > 1 else "")
        tiles.append((title, run.folder.sheet(run.d_steps)))
    for label, path, run_id in keys_of(study.outside, ["variant_arm", "path", "run_id"]):
        tiles += [(label, sheet) for sheet in [RunFolder.of(Path(path), run_id).sheet(0)] if sheet.exists()]
    after = f", after {runs[0].length}" if len(lengths) == 1 else ""
    caption = f"{subject} on {dataset}, batch {batch_size}{after}. {WHICH}"
    by_class = [tile for tile in tiles if _classes(tile[1])]
    mixed = [tile for tile in tiles if tile not in by_class]
    if any(title != "real" for title, _ in mixed) or (mixed and by_class[0][0] != "real"):
        yield _tiled(f"{name}-{dataset}-batch-{batch_size}", caption, mixed)
    if any(title != "real" for title, _ in by_class):
        caption += " Each row shows the class that was asked for."
        yield _tiled(f"{name}-by-class-{dataset}-batch-{batch_size}", caption, by_class)


def _draw_weights(histograms: dict[str, Histogram], canvas: Canvas) -> Figure:
    figure, axes = canvas.panels(list(histograms), ("weight", "share of the weights, %"))
    for ax, (variant, histogram) in zip(axes, histograms.items(), strict=True):
        shares = 100 * np.array(histogram.counts) / max(sum(histogram.counts), 1)
        edges = np.linspace(-histogram.bound, histogram.bound, len(shares) + 1)
        ax.fill_between(edges, np.append(shares, 0), step="post", color=canvas.colours[variant], linewidth=0.3)
        ax.set_ylim(bottom=0)
    return figure


def stage_figures(study: LoadedResults, dataset: str, batch_size: int, brief: bool) -> Iterator[Picture]:
    """Of a study with that one batch size."""
    rows: list[tuple[str, list[Tile]]] = []
    count, about = (FEW_STAGES, SAMPLES_WIDTH // 4) if brief else (STAGES, SAMPLES_WIDTH // 2)
    for run in _shown_runs(study):
        snapshots = run.folder.read().snapshots
        stops = [stop for stop in sorted(snapshots) if stop <= run.d_steps and run.folder.sheet(stop).exists()]
        if len(stops) > 1:
            spread = [stops[index] for index in np.unique(np.linspace(0, len(stops) - 1, count).round().astype(int))]
            tiles = [(counted(snapshots[stop].g_steps, "update"), run.folder.sheet(stop)) for stop in spread]
            rows.append((f"{run.variant}, seed {run.seed}", tiles))
    name, subject = _subject(study)
    for start in range(0, len(rows), MOST_ROWS):
        caption = f"{subject} on {dataset}, batch {batch_size}, from the same noise as training goes on."
        caption += f" {WHICH}"
        draw = partial(_draw_tiles, rows[start : start + MOST_ROWS], about, name == "samples")
        yield Picture(f"{name}-over-training-{dataset}-batch-{batch_size}", caption, draw)


def weight_figures(study: LoadedResults, dataset: str, batch_size: int) -> Iterator[Picture]:
    """Of a study with that one batch size."""
    ends = {run.variant: run.folder.read().snapshots.get(run.d_steps) for run in _shown_runs(study)}
    histograms = {variant: end.d_weights for variant, end in ends.items() if end and end.d_weights}
    where = f"on {dataset}, batch {batch_size}"
    for start in range(0, len(histograms), MOST_PANELS):
        caption = (
            f"The discriminator's kernels and matrices at the end of training {where}, without the largest 0.1%. "
            f"{WHICH} Clipping piles weights up at its limits, which a gradient penalty does not have."
        )
        draw = partial(_draw_weights, dict(list(histograms.items())[start : start + MOST_PANELS]))
        yield Picture(f"weights-{dataset}-batch-{batch_size}", caption, draw)


@section("Samples", 10)
def samples(chapter: Chapter) -> Iterator[Part]:
    figures = [each for size, own in chapter.batches.items() for each in sample_figures(own, chapter.dataset, size)]
    yield from figures
    if not figures and chapter.study.results.status.eq("ok").any():
        yield NO_SAMPLES


@section("Samples during training", 12, folded=True)
def stages(chapter: Chapter) -> Iterator[Part]:
    for size, study in chapter.batches.items():
        yield from stage_figures(study, chapter.dataset, size, chapter.brief)


@section("Losses and diagnostics", 60, folded=True)
def over_training(chapter: Chapter) -> Iterator[Part]:
    if chapter.brief:
        return
    for size, study in chapter.batches.items():
        yield from history_figures(study, chapter.dataset, size)
        yield from weight_figures(study, chapter.dataset, size)
