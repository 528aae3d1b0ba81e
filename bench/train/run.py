"""The run function that every back end calls: do what a job's folder still lacks."""

import logging
import time
from contextlib import ExitStack, closing

import torch

from bench.files import write_text
from bench.metrics.features.extractor import full_float32
from bench.store.record import Divergence, Heartbeat, Record, RunFolder, Snapshot
from bench.train.evaluator import extract_references, take_measures
from bench.train.hardware import set_up
from bench.train.job import Job
from bench.train.sampling import NotFinite
from bench.train.stopwatch import timed
from bench.train.training import Progress, RunInProgress

HEARTBEAT_SECONDS = 5

log = logging.getLogger(__name__)


def _with(record: Record, snapshot: Snapshot) -> Record:
    return record.model_copy(update={"snapshots": record.snapshots | {snapshot.d_steps: snapshot}})


def _score(job: Job, snapshot: Snapshot, device: torch.device) -> Snapshot | Divergence:
    """Always from the stored weights, so that a score taken later equals one taken at once."""
    settings, measures = job.settings, snapshot.lacks(job.measures)
    generator = settings.generator(RunFolder(job.folder), snapshot.d_steps, device)
    try:
        scored = tuple(take_measures(generator, settings.recipe, settings.dataset, measures, job.weights, device))
    except NotFinite:
        reason = f"some samples were NaN or infinite at discriminator update {snapshot.d_steps:,}"
        return Divergence(d_steps=snapshot.d_steps, g_steps=snapshot.g_steps, reason=reason, clocks=snapshot.clocks)
    log.info("update %d: %s", snapshot.d_steps, {s.metric: round(s.value, 4) for each in scored for s in each.scores})
    return snapshot.model_copy(update={"scored": snapshot.scored + scored})


def _with_heartbeat(folder: RunFolder, progress: Progress) -> Progress:
    """Also leaves the progress in the folder, for `bench status` and for launchers on other machines."""
    first: tuple[int, float] | None = None
    due = 0.0

    def report(d_steps: int) -> None:
        nonlocal first, due
        now = time.monotonic()
        first = first or (d_steps, now)
        if now >= due:
            beat, due = Heartbeat(start=first[0], d_steps=d_steps, seconds=now - first[1]), now + HEARTBEAT_SECONDS
            write_text(folder.heartbeat, beat.model_dump_json())
        progress(d_steps)

    return report


def execute(job: Job, device: torch.device, progress: Progress = lambda d_steps: None) -> None:
    """The caller holds the run's lock."""
    folder, run = RunFolder(job.folder), None
    progress = _with_heartbeat(folder, progress)
    set_up(job.threads)
    folder.failure.unlink(missing_ok=True)
    for leftover in folder.path.rglob(".partial-*"):
        leftover.unlink()
    write_text(folder.settings, job.settings.model_dump_json(indent=2))
    record = folder.read()
    with timed(device) as setup:
        extract_references(job.settings.dataset, job.measures, job.weights, device)
    with ExitStack() as stack, full_float32():
        for stop in record.open_stops(job.stops, job.measures):
            outcome: Snapshot | Divergence | None = record.snapshots.get(stop)
            if outcome is None:
                run = run or stack.enter_context(closing(RunInProgress(job, device, progress, setup.seconds)))
                outcome = run.reach(stop)
            if isinstance(outcome, Snapshot) and outcome.lacks(job.measures):
                folder.write(record := _with(record, outcome))
                outcome = _score(job, outcome, device)
            if isinstance(outcome, Divergence):
                log.warning("diverged: %s", outcome.reason)
                sound = {at: snapshot for at, snapshot in record.snapshots.items() if at != stop}
                folder.write(Record(snapshots=sound, divergence=outcome))
                return
            folder.write(record := _with(record, outcome))
            progress(stop)
