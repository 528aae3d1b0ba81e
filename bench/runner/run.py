"""The run function that every back end calls: do what a job's folder still lacks."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import torch
from torch import nn

from bench.ops.precision import full_float32
from bench.runner.checkpoints import Checkpoints, checksum, write_tensors
from bench.runner.evaluator import compute_metrics, discriminator_accuracy, extract_references
from bench.runner.hardware import set_up
from bench.runner.job import Job
from bench.runner.pulse import Progress, Pulse
from bench.runner.sampling import NotFinite, Sampler
from bench.runner.sheets import write_sheet
from bench.runner.stopwatch import timed
from bench.runner.training import TrainingRun
from bench.store.protocol import ACCURACY_REVISION, EMA_REVISION
from bench.store.record import UNREACHED, Accuracy, Damaged, Divergence, Snapshot
from bench.store.run_folder import RunFolder
from bench.train.trainer import Trainer

log = logging.getLogger(__name__)


class _Attempt:
    def __init__(self, job: Job, device: torch.device, progress: Progress, stack: ExitStack) -> None:
        self._job, self._device, self._folder, self._stack = job, device, RunFolder(job.folder), stack
        self._record, self._pulse = self._folder.read(), Pulse(self._folder, progress, job.stall_seconds)
        self._run: TrainingRun | None = None
        with timed(device) as self._setup:
            extract_references(job.settings.dataset, job.measures, job.weights, device)

    def complete(self) -> None:
        """A generator that is lost for good fails the job, but only after the other evaluations."""
        job, losses = self._job, []
        if job.trains:
            self._judge_again()
        if job.trains and self._folder.inspect().history_lost:
            self._repeat_for_history()
        for stop in self._open_stops():
            try:
                divergence = self._evaluate(stop)
            except Damaged as error:
                losses.append(error)
                continue
            if divergence:
                log.warning("diverged: %s", divergence.reason)
                sound = {at: snapshot for at, snapshot in self._record.snapshots.items() if at != stop}
                self._update(snapshots=sound, divergence=divergence)
                break
            self._pulse.report(stop, score=self._record.snapshots[stop].headline(job.measures))
        if losses:
            raise losses[0]

    def _open_stops(self) -> Iterator[int]:
        """Only training tells at which update a time is reached."""
        yield from self._record.open_stops(self._job.stops, self._job.measures)
        for seconds in self._job.times:
            if self._record.update_at(seconds) == UNREACHED:
                with self._training() as run:
                    divergence = run.train_for(seconds) or self._record.divergence
                self._update(reached=self._record.reached | {seconds: run.d_steps}, divergence=divergence)
            yield from self._record.open_stops([self._record.update_at(seconds)], self._job.measures)

    def _update(self, **changes: Any) -> None:
        self._record = self._record.model_copy(update=changes)
        self._folder.write(self._record)

    def _keep(self, snapshot: Snapshot, **changes: Any) -> Snapshot:
        snapshot = snapshot.model_copy(update=changes)
        self._update(snapshots=self._record.snapshots | {snapshot.d_steps: snapshot})
        return snapshot

    @contextmanager
    def _training(self) -> Iterator[TrainingRun]:
        """The networks are built on first use, and only ever go forward."""
        with self._pulse.watching():
            if self._run is None:
                self._run = TrainingRun(self._job, self._device, self._pulse, self._setup.seconds)
                self._stack.enter_context(closing(self._run))
            yield self._run

    def _judge_again(self) -> None:
        """Before any training, which would replace the checkpoints."""
        folder, settings, trainer = self._folder, self._job.settings, None
        for stop in folder.to_judge_again(self._record, ACCURACY_REVISION):
            if checkpoint := Checkpoints(folder).at(stop):
                trainer = trainer or Trainer(settings.runnable(folder), settings.dataset.subset("train"), self._device)
                trainer.restore(checkpoint.state)
                accuracy, snapshot = Accuracy(), self._record.snapshots[stop]
                with suppress(NotFinite):
                    accuracy = discriminator_accuracy(trainer, settings.dataset.subset("held_out"))
                self._keep(
                    snapshot,
                    accuracy=accuracy,
                    accuracy_revision=ACCURACY_REVISION,
                    earlier_accuracies=snapshot.accuracies,
                )

    def _repeat_for_history(self) -> None:
        log.warning("%s is lost; training again to rebuild it", self._folder.history)
        self._update(history_lost=True)
        diverged = [stop for stop in self._job.all_stops(self._record) if self._record.diverged_by(stop)]
        with self._training() as run:
            for stop in sorted([*self._record.snapshots, *diverged[:1]]):
                if run.train_to(stop):
                    break
        self._update(history_lost=False)
        run.close()
        self._run = None

    def _generator(self, snapshot: Snapshot) -> nn.Module:
        """A lost one is trained again, and is used only if it comes out the same to the bit."""
        settings, stop = self._job.settings, snapshot.d_steps
        try:
            return settings.generator(self._folder, stop, self._device)
        except Damaged:
            if not (self._job.trains and snapshot.generator_checksum):
                raise
            with self._training() as run:
                if run.train_to(stop) or checksum(weights := run.generator_state()) != snapshot.generator_checksum:
                    raise
            write_tensors(self._folder.generator(stop), weights)
        return settings.generator(self._folder, stop, self._device)

    def _evaluate(self, stop: int) -> Divergence | None:
        snapshot = self._record.snapshots.get(stop)
        if snapshot is None:
            with self._training() as run:
                outcome = run.snapshot_at(stop)
            if isinstance(outcome, Divergence):
                return outcome
            snapshot = self._keep(outcome)
        return self._score(snapshot)

    def _score(self, snapshot: Snapshot) -> Divergence | None:
        """Always from the stored weights, so that a score taken later equals one taken at once."""
        job, settings, taken = self._job, self._job.settings, snapshot.scored
        if measures := snapshot.missing_metrics(job.measures):
            sampler = Sampler(self._generator(snapshot), settings.runnable(self._folder), self._device)
            if settings.spec.training.ema and snapshot.ema_revision < EMA_REVISION:
                with suppress(NotFinite):
                    write_sheet(self._folder.sheet(snapshot.d_steps), sampler, settings.dataset)
            earlier = [each for seen in self._record.snapshots.values() for each in seen.scored]
            for scored in compute_metrics(sampler, settings.dataset, measures, job.weights, earlier):
                if scored.error and snapshot.unfinished:
                    reason = f"{scored.error} at discriminator update {snapshot.d_steps:,}"
                    return Divergence(
                        reason=reason, **{key: getattr(snapshot, key) for key in ("d_steps", "g_steps", "clocks")}
                    )
                log.info(
                    "update %d: %s",
                    snapshot.d_steps,
                    scored.error or {s.metric: round(s.value, 4) for s in scored.scores},
                )
                taken += (scored,)
                if not snapshot.unfinished:
                    self._keep(snapshot, scored=taken)
        self._keep(snapshot, scored=taken, unfinished=False)
        return None


def execute(job: Job, device: torch.device, progress: Progress = lambda d_steps: None) -> None:
    """The caller holds the run's lock."""
    folder = RunFolder(job.folder)
    set_up(job.threads)
    for leftover in [*folder.path.rglob(".partial-*"), folder.stall]:
        if folder.source not in leftover.parents:
            leftover.unlink(missing_ok=True)
    if job.trains:
        folder.failure.unlink(missing_ok=True)
        job.settings.write(folder)
    with ExitStack() as stack, full_float32():
        _Attempt(job, device, progress, stack).complete()
