"""Results folders with made-up scores, written through the store as `bench run` would write them."""

import io
import math
import shutil
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from bench.files import digest
from bench.store.plan import Length, Plan, PlannedRun, real_sheet
from bench.store.protocol import STANDARD_WEIGHTS, MetricRequest, Score
from bench.store.record import (
    Accuracy,
    Clocks,
    Collapse,
    Conditions,
    Divergence,
    Histogram,
    MetricResult,
    Record,
    Snapshot,
)
from bench.store.run_folder import RunFolder
from bench.store.tables import write_tables

IMAGES = 3200
"""An epoch is 100 updates at batch 32."""
IN_COLOUR = "cifar10", "celeba"


@dataclass(frozen=True)
class Run:
    variant: str
    seed: int = 0
    scores: tuple[float, ...] = (50.0,)
    """After each epoch. NaN makes the run diverge halfway through that epoch."""
    pace: float = 10.0
    """Seconds an epoch."""
    dataset: str = "mnist"
    batch_size: int = 32
    metric: str = "fid"
    samples: int = 1000
    weights: str = STANDARD_WEIGHTS
    device: str = "cpu: simulated"
    contended: bool = False
    error: str | None = None
    waiting: bool = False
    collapse_step: int | None = None
    """From here on the pixel distances are three times as large."""
    settings: dict = field(default_factory=dict)
    data: str = ""
    training_version: int = 1
    role: str | None = None
    trial: int | None = None
    untrained: float | None = None
    floor: float | None = None

    @property
    def batches(self):
        return IMAGES // self.batch_size

    def g_steps(self, d_steps):
        return d_steps // self.settings.get("d_steps", 1)

    @property
    def measure(self):
        extractor = {"features": "inception", "weights": self.weights} if self.metric == "fid" else {}
        return MetricRequest(metric=self.metric, samples=self.samples, reference="train", **extractor)


def seeds(variant, finals, **keys):
    """A run of one epoch for each score."""
    return [Run(variant, seed, (score,), **keys) for seed, score in enumerate(finals)]


def _planned(run, lengths):
    settings = {"lr": 2e-4, "d_steps": 1, "precision": "float32"} | run.settings
    labels = {"variant": run.variant, "variant_arm": run.variant, "dataset": run.dataset, "dataset_arm": run.dataset}
    epochs = [len(run.scores)] if lengths is None or run.role == "trial" else lengths
    return PlannedRun(
        run_id=digest(run.variant, run.dataset, run.data, run.batch_size, run.seed, settings, run.training_version),
        **labels,
        architecture="dcgan",
        batch_size=run.batch_size,
        seed=run.seed,
        role=run.role,
        trial=run.trial,
        batches_per_epoch=run.batches,
        data_hash=digest(run.dataset, run.data),
        code_hash=digest(run.variant),
        settings=settings,
        swept={},
        lengths=[Length(epochs=epoch, steps=None, d_steps=epoch * run.batches) for epoch in epochs],
        every=[(epoch + 1) * run.batches for epoch in range(len(run.scores))],
        measures=[run.measure],
        protocol=run.measure,
        cost=1,
    )


def _record(run):
    def clocks(epochs):
        conditions = Conditions(device=run.device, threads=1, runs_per_device=1, execution="eager")
        return Clocks(train_seconds=epochs * run.pace, contended=run.contended, conditions=conditions)

    snapshots, measure = {}, run.measure
    bell = np.exp(-(np.linspace(-3, 3, 100) ** 2) / 2)
    for epoch, value in enumerate(run.scores, 1):
        steps = epoch * run.batches
        if math.isnan(value):
            steps -= run.batches // 2
            end = Divergence(d_steps=steps, g_steps=steps, reason="g_loss became NaN", clocks=clocks(epoch - 0.5))
            return Record(snapshots=snapshots, divergence=end)
        counts = {"real_samples": run.samples, "fake_samples": run.samples}
        score = Score(value=value, **counts, **measure.model_dump(include={"metric", "features", "weights"}))
        beside = {f"{run.metric}_{name}": getattr(run, name) for name in ("untrained", "floor")}
        scores = [score, *(score.model_copy(update={"metric": k, "value": v}) for k, v in beside.items() if v)]
        collapsed = run.collapse_step is not None and run.collapse_step <= run.g_steps(steps)
        snapshots[steps] = Snapshot(
            d_steps=steps,
            g_steps=run.g_steps(steps),
            g_parameters=1200,
            d_parameters=3400,
            clocks=clocks(epoch),
            execution_note=None,
            bench_version="0",
            torch_version="0",
            seconds=1,
            accuracy=Accuracy(d_accuracy=0.7, d_accuracy_real=0.8, d_accuracy_fake=0.6, d_auc=0.75),
            collapse=Collapse(collapsed=collapsed, collapse_step=run.collapse_step if collapsed else None),
            d_weights=Histogram(bound=0.05, counts=(1000 * bell).astype(int).tolist()),
            scored=[MetricResult(measure=measure, scores=scores, seconds=1)],
        )
    return Record(snapshots=snapshots)


def _history(run, end, rows, random):
    steps = np.linspace(0, end, rows + 1)[1:].astype(int)
    rise = np.where(run.g_steps(steps) >= (run.collapse_step or math.inf), 3, 1)
    walk = random.normal(0, 0.05, (4, rows)).cumsum(axis=1)
    columns = {"d_steps": steps, "g_steps": run.g_steps(steps)}
    columns |= {"d_loss": 1 + walk[0], "g_loss": 2 + walk[1], "sfd": 0.2 * rise, "emd": 0.1 * rise, "jsd": 0.01 * rise}
    columns |= {"d_accuracy_real": (0.7 + walk[2] / 3).clip(0, 1), "d_accuracy_fake": (0.6 + walk[3] / 3).clip(0, 1)}
    return pa.table(columns | ({"k": np.abs(walk[0]) / 10} if "gamma" in run.settings else {}))


@cache
def _sheet(number, colour):
    """Noise, which is the hardest to compress."""
    pixels = np.random.default_rng(number).integers(256, size=(256, 256, 3) if colour else (224, 224), dtype=np.uint8)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def simulate(folder, runs, lengths=None, history_rows=0, sheets=False):
    """`lengths` are the grid's epochs, by default each run's last."""
    folder, random = Path(folder), np.random.default_rng(0)
    plan = Plan(runs=[_planned(run, lengths) for run in runs], evaluation={})
    plan.write(folder, "simulated", b"")
    for run, planned in zip(runs, plan.runs, strict=True):
        own = RunFolder.of(folder, planned.run_id)
        if run.error:
            _put(own.failure, run.error.encode())
        if run.error or run.waiting:
            continue
        _put(own.record, (record := _record(run)).model_dump_json().encode())
        if history_rows and record.snapshots:
            pq.write_table(_history(run, max(record.snapshots), history_rows, random), own.history)
        for path in [real_sheet(folder, planned.data_hash), *map(own.sheet, record.snapshots)] if sheets else []:
            _put(path, _sheet(int(random.integers(256)), run.dataset in IN_COLOUR))
    write_tables(folder)
    return folder


def edited(folder, table="results", **columns):
    """Only the tables remain, with these columns replaced. A dict gives a column's values by variant."""
    shutil.rmtree(folder / "runs", ignore_errors=True)
    (folder / "plan.json").unlink(missing_ok=True)
    shutil.rmtree(folder / "grids", ignore_errors=True)
    rows = pd.read_parquet(path := folder / f"{table}.parquet")
    columns = {name: rows.variant.map(own) if isinstance(own, dict) else own for name, own in columns.items()}
    rows.assign(**columns).to_parquet(path)
    return folder


def from_elsewhere(folder, variant):
    """That variant's run becomes a row without a seed or any training."""
    unknown = ["seed", "batch_size", "epochs", "d_steps", "g_steps", "images_seen", "train_seconds"]
    for table in ("results", "scores"):
        rows = pd.read_parquet(folder / f"{table}.parquet")
        edited(folder, table, **{name: rows[name].mask(rows.variant == variant) for name in unknown})
    return folder
