"""What a worker is told about a run, and what a run's folder says about itself."""

from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import torch
from pydantic import ConfigDict, Field
from torch import nn

from bench.data.dataset import Dataset
from bench.data.spec import DataSpec
from bench.errors import InputError
from bench.files import atomic, write_text
from bench.metrics.features.weights import Weights
from bench.runner.checkpoints import Checkpoints, read_tensors
from bench.runner.sampling import estimate_statistics
from bench.settings import Frozen
from bench.store.code import code_hash, is_file, users_code
from bench.store.protocol import ACCURACY_REVISION, EMA_REVISION, MetricRequest
from bench.store.record import Damaged, Record, readable
from bench.store.run_folder import RunFolder
from bench.train.settings import RunSpec
from bench.train.trainer import to_device

CHECKPOINT_SECONDS, STALL_SECONDS = 60.0, 1800.0


class RunSettings(Frozen):
    """A run's `settings.json`, where the spec has the key `recipe`."""

    model_config = ConfigDict(populate_by_name=True)

    format: int = 1
    spec: RunSpec = Field(alias="recipe")
    code_hash: str
    data: DataSpec
    dataset: Dataset

    def write(self, folder: RunFolder) -> None:
        write_text(folder.settings, self.model_dump_json(indent=2, by_alias=True))

    def _is_own_code(self, files: dict[str, str]) -> bool:
        with suppress(InputError):
            return not any(map(is_file, files.values())) or code_hash(*files.values()) == self.code_hash
        return False

    def _copies(self, folder: RunFolder) -> dict[str, str]:
        place = folder.source.resolve()
        return {
            role: str(place / role / Path(name).name) if is_file(name) else name
            for role, name in self.spec.code.items()
        }

    def keep_source(self, folder: RunFolder) -> None:
        """Copy the user's files into the run's folder, unless they are there or have changed."""
        if self._is_own_code(self._copies(folder)) or not self._is_own_code(self.spec.code):
            return
        for role, name in self.spec.code.items():
            for file, content in (item for code in users_code(name) for item in code.files.items()):
                if file.is_relative_to(root := Path(name).parent):
                    with atomic(folder.source / role / file.relative_to(root)) as partial:
                        partial.write_bytes(content)

    def runnable(self, folder: RunFolder) -> RunSpec:
        """With the user's files while they are unchanged, as they may open others beside them; else the copies."""
        for files in (self.spec.code, self._copies(folder)):
            if self._is_own_code(files):
                return self.spec.with_code(files)
        names = " or ".join(filter(is_file, self.spec.code.values()))
        raise InputError(f"{names}: edited or gone, and {folder.source} has no copy as this run had it; restore it")

    def generator(self, folder: RunFolder, d_steps: int, device: torch.device) -> nn.Module:
        """From its own file, or else from a checkpoint at that update."""
        spec, path = self.runnable(folder), folder.generator(d_steps)
        has_statistics = folder.read().snapshots[d_steps].ema_revision == EMA_REVISION
        if (state := read_tensors(path)) is None:
            if (checkpoint := Checkpoints(folder).at(d_steps)) is None:
                raise Damaged(f"{path}: missing or damaged; delete {folder.path} and run the grid to train it again")
            state, has_statistics = checkpoint.generator(), False
        architecture = spec.build_architecture()
        if self.format == 1:
            # These were trained with a tanh of ours, even after one of their own.
            as_trained = type("AsTrained", (type(architecture),), {"ends_in_tanh": lambda self: False})
            architecture = as_trained(**{each.name: getattr(architecture, each.name) for each in fields(architecture)})
        with torch.random.fork_rng([]):
            generator = (variant := spec.build_variant()).networks(architecture).g
        with torch.no_grad():
            spec.enter(variant, generator, d_steps)
        generator.load_state_dict(state)
        to_device(generator, device)
        if spec.training.ema and not has_statistics:
            estimate_statistics(generator, spec, device)
        return generator


def read_settings(folder: RunFolder) -> RunSettings:
    if settings := readable(RunSettings, folder.settings):
        return settings
    raise Damaged(f"{folder.settings}: missing or damaged; run the grid again, which rebuilds it")


class Job(Frozen):
    """Bring a run to each of `stops`, in updates, or of `times`, in seconds, and take each of `measures` there."""

    folder: Path
    settings: RunSettings
    stops: tuple[int, ...]
    times: tuple[float, ...] = ()
    measures: tuple[MetricRequest, ...]
    weights: dict[str, Weights]
    threads: int
    runs_per_device: int
    checkpoint_seconds: float = CHECKPOINT_SECONDS
    stall_seconds: float = STALL_SECONDS
    compiles: bool = False
    """Whether `execution: auto` does on a CPU."""
    trains: bool = True
    """A job of `bench rescore` does not. It leaves the run's outcome as it is, even if it fails."""

    def all_stops(self, record: Record) -> list[int]:
        return [*self.stops, *map(record.update_at, self.times)]

    def record_failure(self, error: str) -> None:
        if self.trains:
            RunFolder(self.folder).record_failure(error)

    def is_done(self) -> bool:
        found = (folder := RunFolder(self.folder)).inspect()
        repair = self.trains and folder.needs_repair(found, ACCURACY_REVISION)
        return not repair and not found.record.open_stops(self.all_stops(found.record), self.measures)
