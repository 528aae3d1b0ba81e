"""What a worker is told about a run, and what a run's folder says about itself."""

from pathlib import Path

import torch
from torch import nn

from bench.data.dataset import Dataset
from bench.data.spec import DataSpec
from bench.errors import InputError
from bench.metrics.features.weights import Weights
from bench.settings import Frozen
from bench.store.code import code_hash, is_file
from bench.store.protocol import Measure
from bench.store.record import RunFolder
from bench.train.catalog import variant_class
from bench.train.checkpoints import read_tensors
from bench.train.settings import Recipe
from bench.train.trainer import place

CHECKPOINT_SECONDS = 60.0


class RunSettings(Frozen):
    """A run's `settings.json`."""

    recipe: Recipe
    code_hash: str
    data: DataSpec
    dataset: Dataset

    def check_code(self) -> None:
        names = self.recipe.variant, self.recipe.architecture
        if (files := " or ".join(filter(is_file, names))) and code_hash(*names) != self.code_hash:
            raise InputError(f"{files}: edited since this run was planned; restore it, or run the grid again")

    def generator(self, folder: RunFolder, d_steps: int, device: torch.device) -> nn.Module:
        self.check_code()
        if (state := read_tensors(folder.generator(d_steps))) is None:
            raise InputError(f"{folder.generator(d_steps)}: missing or damaged; delete {folder.path} to train it again")
        with torch.random.fork_rng([]):
            variant = variant_class(self.recipe.variant)(**self.recipe.options)
            generator = variant.networks(self.recipe.build_architecture()).g
        generator.load_state_dict(state)
        place(generator, device)
        return generator


class Job(Frozen):
    """Bring a run to each of `stops`, and take each of `measures` there."""

    folder: Path
    settings: RunSettings
    stops: tuple[int, ...]
    measures: tuple[Measure, ...]
    weights: dict[str, Weights]
    threads: int
    runs_per_device: int
    checkpoint_seconds: float = CHECKPOINT_SECONDS
