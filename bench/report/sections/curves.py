"""Figures of scores against steps and time, of what training cost, and of the one against the other."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.score_curves import TimedCurves, curves_of, progress
from bench.report.analysis.statistics import pareto_front
from bench.report.analysis.timing import timed_note
from bench.report.analysis.wording import sentences
from bench.report.render.canvas import HUES, NEUTRAL, Canvas, Look
from bench.report.render.document import Picture
from bench.report.render.lines import Lines, fit_axis
from bench.report.sections.chapter import Chapter, section

MEDIANS = (
    "Median over seeds, with diverged ones as the worst; the band is the range of the others, "
    "and a line ends once half have diverged."
)
SECONDS = "training seconds"


def _legend(points: pd.DataFrame) -> str:
    return sentences(
        MEDIANS, "Grey lines are the variants of other panels." * (points.variant_arm.nunique() > len(HUES))
    )


def by_batch(points: pd.DataFrame) -> pd.DataFrame:
    points = points.sort_values("batch_size", kind="stable")
    return points.assign(panel=[f"batch {size}" for size in points.batch_size])


def step_figures(chapter: Chapter, comparable: ComparableScores) -> Iterator[Picture]:
    dataset, rows = chapter.dataset, chapter.study.results
    curves = curves_of(comparable.once, rows[rows.batch_size.isin(chapter.batches)])
    if not (points := progress(curves, comparable.sign)).empty:
        caption = f"{comparable.heading}, against generator updates on {dataset}: {comparable.protocol}."
        lines = Lines(by_batch(points.assign(x=points.g_steps)), ("generator updates", comparable.title))
        yield Picture(f"{comparable.metric}-by-step-{dataset}", sentences(caption, _legend(points)), lines)


def _draw_pareto(points: pd.DataFrame, scale_title: str, sign: int, canvas: Canvas) -> Figure:
    front = points.iloc[pareto_front(points.train_seconds.to_numpy(), sign * points.y.to_numpy())]
    ends = points.drop_duplicates(["variant_arm", "batch_size"], keep="last")
    shown = points.loc[front.index.union(ends.index)]
    # Each stretch of the front that one arm holds gets a number, which the legend explains.
    arm = front.variant_arm + ", batch " + front.batch_size.astype(str)
    numbers = {name: index for index, name in enumerate(arm.unique(), 1)}
    key = {
        f"{numbers[name]}: {name}": canvas.look(variant) for name, variant in zip(arm, front.variant_arm, strict=True)
    }
    rest = set(shown.variant_arm) - set(front.variant_arm)
    key |= {name: canvas.look(name) for name in canvas.colours if name in rest}
    size = 4.6, max(3.0, 0.172 * sum(canvas.wrapped(name, 2.6).count("\n") + 1 for name in key) + 0.1)
    figure, (ax,) = canvas.panels([""], (SECONDS, scale_title), size, margin=canvas.legend_width(list(key)))
    ax.step(front.train_seconds, front.y, where="post", color=NEUTRAL, linewidth=1, zorder=1)
    markers = {name: canvas.look(name)["marker"] for name in canvas.colours}
    looks = {"hue": "variant_arm", "style": "variant_arm", "palette": canvas.colours, "markers": markers}
    sns.scatterplot(shown, x="train_seconds", y="y", s=45, legend=False, ax=ax, **looks)
    for name, point in zip(arm[arm != arm.shift()], front[arm != arm.shift()].itertuples(), strict=True):
        place: Look = {"xytext": (-3, -3 * sign), "ha": "right", "va": "top" if sign > 0 else "bottom"}
        ax.annotate(str(numbers[name]), (point.train_seconds, point.y), textcoords="offset points", **place)
    for point in shown.itertuples():
        ax.plot(point.train_seconds, point.y, visible=False, gid=point.variant_arm)
    ax.set(xlabel="", ylabel="")
    fit_axis(ax, "x", shown.train_seconds.to_numpy())
    fit_axis(ax, "y", shown.y.to_numpy())
    canvas.legend(ax, {name: look | {"linestyle": ""} for name, look in key.items()})
    return figure


def timed_figures(chapter: Chapter, timed: TimedCurves) -> Iterator[Picture]:
    comparable, dataset = timed.comparable, timed.dataset
    if (points := progress(timed.arms, comparable.sign)).empty:
        return
    caption = f"{comparable.heading}, against training time on {dataset}: {comparable.protocol}."
    if not (shown := points[points.batch_size.isin(chapter.batches)]).empty:
        lines = Lines(by_batch(shown.assign(x=shown.train_seconds)), (SECONDS, comparable.title), x_logarithmic=None)
        yield Picture(f"{comparable.metric}-by-time-{dataset}", sentences(caption, _legend(shown), timed.note), lines)
    caption = sentences(
        f"Quality against cost on {dataset}. {comparable.heading}: {comparable.protocol}.",
        "Each point is a variant's median over seeds at one batch size, at the end of training or at an evaluation",
        "on the Pareto front (the line, with numbered points): nothing that takes less time scores better.",
    )
    draw = partial(_draw_pareto, points, comparable.title, comparable.sign)
    yield Picture(f"pareto-{comparable.metric}-{dataset}", sentences(caption, timed.note), draw)


@section("Time and speed", 50, folded=True)
def time_figures(chapter: Chapter) -> Iterator[Picture]:
    """Against each axis that the grid sweeps."""
    study, dataset = chapter.study, chapter.dataset
    if chapter.brief:
        return
    finished = study.timings[(study.timings.status == "ok") & (study.timings.unit != "seconds")]
    for (conditions, unit), rows in finished.groupby(["conditions", "unit"], sort=False):
        cells = rows.groupby(["variant_arm", "batch_size", "size", "length"], sort=False).train_seconds
        points = cells.agg(y="mean", low="min", high="max").reset_index()
        note = sentences("Mean and range of the finished seeds.", timed_note(conditions, rows))
        if points.batch_size.nunique() > 1:
            longest = points[points["size"] == points.groupby(["variant_arm", "batch_size"])["size"].transform("max")]
            longest = longest.assign(x=longest.batch_size, panel=longest.length)
            lines = Lines(longest, ("batch size", SECONDS), x_ticks=True, x_logarithmic=True, y_from_zero=True)
            yield Picture(f"time-by-batch-{dataset}", f"Training time against batch size on {dataset}. {note}", lines)
        if points["size"].nunique() > 1:
            unit = "generator updates" if unit == "steps" else unit
            lines = Lines(by_batch(points.assign(x=points["size"])), (unit, SECONDS), x_ticks=True, y_from_zero=True)
            yield Picture(f"time-by-length-{dataset}", f"Training time against {unit} on {dataset}. {note}", lines)
