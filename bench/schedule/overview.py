"""The plan in words: what was understood, what will run, what will be downloaded, and what to beware of."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from bench.data.dataset import Dataset
from bench.data.description import describe_data
from bench.data.prepare import missing_downloads
from bench.data.source import listing
from bench.download import Remote
from bench.grid.expand import Data, Run
from bench.grid.file import Grid
from bench.metrics.features.classifier import classifier_path
from bench.metrics.features.weights import DIMENSIONS, PUBLISHED
from bench.metrics.scores.fid import rank_notice
from bench.schedule.slots import Resources
from bench.store.metrics import METRICS
from bench.store.plan import PlannedRun
from bench.store.status import RunStatus

if TYPE_CHECKING:
    from bench.schedule.planning import GridStatus

View = Literal["work", "screen", "all"]
"""Before training; in a dry run; and in one that lists every run."""
MOST_LINES, WIDTH = 5, 120


def downloads(grid: Grid, runs: Sequence[Run]) -> list[Remote]:
    specs = {run.data.entry.spec for run in runs}
    remotes = [remote for spec in specs for remote in missing_downloads(spec)]
    if grid.evaluation.weights is None:
        features = {measure.features for run in runs for measure in run.planned.measures}
        remotes += [remote for name, remote in PUBLISHED.items() if name in features and remote.bytes_to_download]
    return list(dict.fromkeys(remotes))


def _trains_classifier(run: Run) -> bool:
    data = run.data.summary
    needed = any(
        METRICS[measure.metric].needs == "classifier" or (measure.features == "classifier" and not measure.weights)
        for measure in run.planned.measures
    )
    return needed and data.kind == "images" and not (isinstance(data, Dataset) and classifier_path(data).exists())


def describe_run(run: Run, state: str) -> str:
    planned = run.planned
    lengths = ", ".join(f"{length.asked[1]:,.12g}" for length in planned.lengths)
    run_id = planned.run_id if run.data.is_ready else "(id after download)"
    return f"{state:<12}{run_id}  {planned.title}, {planned.lengths[0].asked[0]} {lengths}"


def winners_to_come(grid: Grid, runs: Sequence[Run]) -> int:
    roles = Counter(run.planned.role for run in runs)
    return roles["trial"] // grid.search.trials * len(grid.seeds) - roles["winner"] if grid.search else 0


def describe_work(grid: Grid, runs: Sequence[Run], pending: Sequence[Run], resources: Resources) -> Iterator[str]:
    distinct = {run.planned.run_id: run.planned for run in runs}
    work = f"{sum(run.stops[-1] * run.batch_size for run in distinct.values()):,} training images"
    if grid.timetable.unit == "seconds":
        work = f"{grid.timetable.lengths[-1] * len(distinct):,.12g} seconds of training"
    cells = sum(len(run.planned.lengths) for run in runs)
    yield (
        f"Runs: {len(distinct):,} ({cells:,} rows, {work} in all); "
        f"{len(distinct) - len(pending):,} done, {len(pending):,} to do"
    )
    if later := winners_to_come(grid, runs):
        yield f"Then: {later:,} more runs, of each search's best trial on the grid's seeds"
    yield f"Devices: {resources.describe()}"
    remotes = downloads(grid, pending)
    size = sum(remote.size for remote in remotes) / 1e6
    one_of_each = {run.data.hash: run for run in pending}.values()
    if labels := list(dict.fromkeys(run.data.entry.label for run in one_of_each if _trains_classifier(run))):
        yield f"First: a classifier for the scores on {listing(labels, 3)} is trained, once, on one thread"
    yield f"To download: {size:,.0f} MB in {len(remotes)} files" if remotes else "To download: nothing"


def describe_equal_budgets(grid: Grid, runs: Sequence[Run], run_statuses: dict[str, RunStatus]) -> Iterator[str]:
    by_steps = grid.timetable.unit == "steps"
    budgets: dict[bool, dict[str, int]] = {False: {}, True: {}}
    for run in runs:
        if added := (planned := run.planned).added:
            missed = planned.misses_added(run_statuses[planned.run_id].record)
            budgets[missed][planned.run_id] = added * planned.batch_size if by_steps else run.ticks.g_steps(added)

    def where(counts: dict[str, int]) -> str:
        span = " to ".join(dict.fromkeys(f"{each(counts.values()):,}" for each in (min, max)))
        return f"{span} {'real images' if by_steps else 'generator updates'}"

    if taken := budgets[False]:
        yield f"Also evaluated: {len(taken):,} runs at {where(taken)}, where their shortest rival ends"
    if missing := budgets[True]:
        yield (
            f"Notice: {len(missing):,} finished runs have no evaluation at {where(missing)}, where their shortest "
            "rival ends; with `equal_budgets: true` under `evaluate` they train again up to there"
        )


def _outdated_accuracies(run_status: RunStatus) -> int:
    run, snapshots = run_status.run, run_status.record.snapshots
    stored = [snapshots[length.d_steps] for length in run.lengths if length.d_steps in snapshots]
    return sum(
        each.accuracy_revision < run.accuracy_revision and not run_status.folder.checkpoint(each.d_steps).exists()
        for each in stored
    )


def warnings(
    runs: Sequence[Run], run_statuses: dict[str, RunStatus], pending: Sequence[Run], resources: Resources
) -> Iterator[str]:
    earlier = {
        snapshot.clocks.conditions for each in run_statuses.values() for snapshot in each.record.snapshots.values()
    }
    places = {(each.device, each.threads, each.runs_per_device) for each in earlier if each}
    places |= {(name, resources.threads, resources.runs_per_device) for name in resources.names if pending}
    modes = {(run.spec.training.precision, run.spec.training.execution) for run in runs}
    if len(places) > 1 or len(modes) > 1:
        yield "Warning: these runs differ in hardware, sharing, precision or execution; reports keep their times apart"
    if outdated := sum(map(_outdated_accuracies, run_statuses.values())):
        yield (
            f"Notice: {outdated:,} rows have discriminator accuracy from release 0.3 or earlier, and no checkpoint to "
            "correct it from. It is null in results.parquet, and the old values are in scores.parquet"
        )
    if any(run.spec.training.precision == "tf32" for run in pending) and not resources.has_tf32:
        yield "Notice: CPUs and GPUs before Ampere have no TF32, so `precision: tf32` computes in float32 there"
    for run in {run.data.hash: run for run in runs}.values():
        summary = run.data.summary
        for measure in (measure for measure in run.planned.measures if measure.metric == "fid"):
            real = summary.train_count if measure.reference == "train" else summary.held_out_count
            if notice := rank_notice(real, measure.samples, DIMENSIONS[str(measure.features)]):
                yield f"Notice: {run.planned.dataset_arm}: {notice}"


def _at_most(count: int, lines: Iterable[str], what: str) -> list[str]:
    kept = list(dict.fromkeys(lines))
    return (
        kept if len(kept) <= count else [*kept[: count - 1], f"And {len(kept) - count + 1:,} more {what}; see --list"]
    )


def _axes(runs: Sequence[PlannedRun]) -> Iterator[str]:
    axes = {
        "Variants": [run.variant_arm for run in runs],
        "Batch sizes": [str(run.batch_size) for run in runs],
        runs[0].lengths[0].asked[0].capitalize(): [f"{each.asked[1]:.12g}" for run in runs for each in run.lengths],
        "Seeds": [str(run.seed) for run in runs if run.role != "trial"],
    }
    for name, values in axes.items():
        if distinct := list(dict.fromkeys(values)):
            yield textwrap.shorten(f"{name} ({len(distinct):,}): {', '.join(distinct)}", WIDTH, placeholder=" ...")


def describe_plan(
    grid: Grid, datasets: Sequence[Data], grid_status: "GridStatus", resources: Resources, view: View
) -> Iterator[str]:
    """Unless all is asked for, it fits one screen."""
    runs, statuses, pending = grid_status.runs, grid_status.run_statuses, grid_status.pending
    most = sys.maxsize if view == "all" else MOST_LINES
    data = (line for each in datasets for line in describe_data(each.entry.label, each.summary))
    yield from _at_most(most, data, "data sets")
    if view != "work" and len(runs) <= most:
        yield from (describe_run(run, statuses[run.planned.run_id].state) for run in runs)
    elif view != "work":
        yield from _axes([run.planned for run in runs])
    yield from describe_work(grid, runs, pending, resources)
    yield from describe_equal_budgets(grid, runs, statuses)
    yield from _at_most(most, warnings(runs, statuses, pending, resources), "notices")
