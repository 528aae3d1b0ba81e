"""Where a run stands, and how long the rest of a grid will take."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

from bench.store.plan import PlannedRun
from bench.store.protocol import MetricRequest
from bench.store.record import UNREACHED, Heartbeat, Record
from bench.store.run_folder import RunFolder

State = Literal["done", "diverged", "running", "waiting", "failed"]
STALL_SECONDS = 120
SECONDS_PER_SAMPLE = {"classifier": 2e-4, None: 1e-4}
SECONDS_PER_SAMPLE_OTHERWISE = 0.06


def _updates_left(run: PlannedRun, record: Record, stops: Sequence[int], after: int) -> float:
    untrained = [stop for stop in stops if stop not in record.snapshots]
    if UNREACHED in untrained:
        return max(run.times[-1] / run.cost - after, 0)
    start = max((stop for stop in record.snapshots if untrained and stop < untrained[0]), default=0)
    return max(max(untrained, default=0) - max(start, after), 0)


def work_left(
    run: PlannedRun, record: Record, stops: Sequence[int], measures: tuple[MetricRequest, ...], after: int = 0
) -> float:
    """The seconds of the work that remains beyond `after` discriminator updates: timed, or else roughly guessed."""
    stops, each_stop = record.open_stops(stops, measures), run.evaluation_cost
    if each_stop is None:
        guesses = (
            each.samples * SECONDS_PER_SAMPLE.get(each.features, SECONDS_PER_SAMPLE_OTHERWISE) for each in measures
        )
        each_stop = max(guesses, default=0.1)
    evaluations = sum(stop >= after for stop in stops) + (UNREACHED in stops) * len({*run.times} - {*record.reached})
    setup = run.setup_cost if stops and not after else 0
    return setup + _updates_left(run, record, stops, after) * run.cost + evaluations * each_stop


def activity(run: PlannedRun, folder: RunFolder) -> str:
    """What a running run is doing."""
    beat = folder.progress() or Heartbeat(start=0, d_steps=0, seconds=0)
    end = f"in a run of {run.times[-1]:,g} s" if run.times else f"of {run.stops[-1]:,}"
    facts = [f"update {beat.d_steps:,} {end}", *(f"{name} {value:.3g}" for name, value in beat.losses.items())]
    text = ", ".join([*facts, *filter(None, [beat.score])])
    if beat.training and (seconds := folder.silent_seconds()) > STALL_SECONDS:
        return f"{text}; STALLED? No update for {timedelta(seconds=round(seconds))}"
    return text


@dataclass(frozen=True)
class RunStatus:
    run: PlannedRun
    folder: RunFolder
    record: Record
    state: State
    progress: Heartbeat | None = None
    damaged: tuple[Path, ...] = ()

    @classmethod
    def of(cls, run: PlannedRun, results: Path) -> "RunStatus":
        folder = RunFolder.of(results, run.run_id)
        if not folder.path.exists():
            return cls(run, folder, Record(), "waiting")
        run = run.given((found := folder.inspect()).record)
        record, damaged, stops = found.record, found.damaged, run.stops
        if not record.open_stops(stops, run.measures) and not folder.needs_repair(found, run.accuracy_revision):
            return cls(run, folder, record, "diverged" if record.diverged_by(stops[-1]) else "done", None, damaged)
        state: State = "running" if folder.is_running() else "failed" if folder.error() else "waiting"
        return cls(run, folder, record, state, folder.progress(), damaged)

    @property
    def has_work(self) -> bool:
        return self.state not in ("done", "diverged")

    def work(self, record: Record, after: int) -> float:
        return work_left(self.run, record, self.run.stops, self.run.measures, after)

    def pace(self) -> "Pace":
        seconds = guessed = 0.0
        if self.state == "done":
            snapshots = [self.record.snapshots[stop] for stop in self.run.stops]
            scoring = sum(each.seconds + sum(scored.seconds for scored in each.scored) for each in snapshots)
            clocks = snapshots[-1].clocks
            seconds, guessed = (
                clocks.train_seconds + clocks.monitor_seconds + clocks.setup_seconds + scoring,
                self.work(Record(), 0),
            )
        elif beat := self.progress:
            seconds, guessed = beat.seconds, self.work(Record(), beat.start) - self.work(Record(), beat.d_steps)
        to_do = self.state in ("running", "waiting")
        left = self.work(self.record, self.progress.d_steps if self.progress else 0) if to_do else 0
        return Pace(self.run, left, seconds, guessed, self.state == "running")


@dataclass(frozen=True)
class Pace:
    run: PlannedRun
    left: float
    """The rough seconds that are guessed for its remaining work."""
    seconds: float = 0
    guessed: float = 0
    """What its work so far really took, and what was guessed for that."""
    running: bool = False

    @property
    def cell(self) -> tuple[str, str, int]:
        return self.run.variant_arm, self.run.dataset_arm, self.run.batch_size


def seconds_left(paces: Collection[Pace], at_once: int = 1) -> float | None:
    """At the pace of each cell's runs, else of all, with as many at once as now. None while nothing is timed."""
    known: dict[object, list[Pace]] = defaultdict(list)
    for pace in (pace for pace in paces if pace.guessed):
        for key in (pace.cell, None):
            known[key].append(pace)
    if not known and any(pace.run.evaluation_cost is None for pace in paces):
        return None
    ratios = {key: sum(p.seconds for p in each) / sum(p.guessed for p in each) for key, each in known.items()}
    ratios.setdefault(None, 1)
    left = [pace.left * ratios.get(pace.cell, ratios[None]) for pace in paces]
    return max([sum(left) / max(sum(pace.running for pace in paces), at_once), *left])
