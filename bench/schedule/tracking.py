"""`--track tensorboard`: a mirror of each run's curves, scores and sample sheets. The run's files stay the record."""

import importlib.util
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from bench.errors import InputError, unknown
from bench.store.plan import PlannedRun
from bench.store.protocol import metric_title
from bench.store.run_folder import RunFolder

NO_CURVES = "d_steps", "d_accuracy_revision", "ema_revision"
Point = tuple[str, int]
"""A tag, and the number of discriminator updates."""


def check_tracker(name: str) -> None:
    if name.lower() != "tensorboard":
        raise InputError(unknown("tracker", name, ["tensorboard"]))
    if not importlib.util.find_spec("tensorboard"):
        raise InputError(
            "--track tensorboard needs TensorBoard; run `pip install '.[tensorboard]'` in gan-bench's folder"
        )


def _values(folder: RunFolder) -> Iterator[tuple[Point, float | Path]]:
    history = folder.read_history()
    for row in [] if history is None else history.to_pylist():
        yield from (((f"training/{name}", row["d_steps"]), row[name]) for name in row if name not in NO_CURVES)
    for d_steps, snapshot in sorted(folder.read().snapshots.items()):
        for scored in snapshot.scored:
            protocol = f"{scored.measure.samples} samples, against {scored.measure.reference}"
            for score in scored.scores:
                title = metric_title(score.metric, score.features, score.weights)
                yield (f"scores/{title}, {protocol}", d_steps), score.value
        if folder.sheet(d_steps).exists():
            yield ("samples", d_steps), folder.sheet(d_steps)


class TensorBoard:
    def __init__(self, results: Path) -> None:
        self._results = results
        self._seen: dict[str, tuple[tuple[float, ...], set[Point]]] = {}

    def place(self, run: PlannedRun) -> Path:
        parts = run.dataset_arm, run.variant_arm, f"batch {run.batch_size}, seed {run.seed}, {run.run_id}"
        names = (re.sub(r"^\.|[^\w .,=()+-]", "_", part).encode()[:200].decode(errors="ignore") for part in parts)
        return self._results.joinpath("tensorboard", *names)

    def mirror(self, run: PlannedRun) -> None:
        """Add what the run has stored since the last call. The first call replaces an earlier command's mirror."""
        from torch.utils.tensorboard import SummaryWriter

        folder, place = RunFolder.of(self._results, run.run_id), self.place(run)
        stamps = tuple(path.stat().st_mtime for path in (folder.history, folder.record) if path.exists())
        before, written = self._seen.get(run.run_id, ((), set()))
        if stamps == before:
            return
        for earlier in [] if written else place.glob("events.out.tfevents.*"):
            earlier.unlink()
        with SummaryWriter(str(place)) as writer:
            for (tag, d_steps), value in (each for each in _values(folder) if each[0] not in written):
                if isinstance(value, Path):
                    writer.add_image(tag, np.array(Image.open(value).convert("RGB")), d_steps, dataformats="HWC")
                elif value is not None and math.isfinite(value):
                    writer.add_scalar(tag, value, d_steps)
                written.add((tag, d_steps))
        self._seen[run.run_id] = stamps, written
