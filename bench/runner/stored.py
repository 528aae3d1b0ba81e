"""A run's stored generator, as users take it out of a results folder."""

import copy
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.data.dataset import DatasetInfo
from bench.data.selection import class_numbers
from bench.data.source import listing
from bench.errors import InputError
from bench.nets.stylegan2 import Mapping
from bench.runner.job import read_settings
from bench.runner.sampling import BATCH, EVALUATION_SEED, Sampler, evaluating, in_range
from bench.store.choosing import Only, find_run


@dataclass(frozen=True, repr=False)
class StoredGenerator:
    """The weight average, if the run had one."""

    sampler: Sampler
    data: DatasetInfo
    d_steps: int
    folder: Path

    @classmethod
    def load(cls, run: Path, only: Only | None, d_steps: int | None, device: torch.device) -> "StoredGenerator":
        folder, of_row = find_run(run, only)
        stored = sorted(folder.read().snapshots)
        if not stored or d_steps not in (None, *stored):
            raise InputError(f"{run}: has no such generator; it has those of discriminator updates {stored}")
        settings, d_steps = read_settings(folder), d_steps or of_row or stored[-1]
        sampler = Sampler(settings.generator(folder, d_steps, device).eval(), settings.runnable(folder), device)
        return cls(sampler, settings.dataset, d_steps, folder.path)

    def __repr__(self) -> str:
        return f"<generator of {self.folder} after {self.d_steps:,} discriminator updates>"

    @property
    def network(self) -> nn.Module:
        return self.sampler.generator

    @property
    def classes(self) -> tuple[str, ...]:
        """In the order of the network's labels; none unless the run was conditional."""
        return tuple(self.data.classes[each] for each in self.data.kept_classes) if self.sampler.spec.classes else ()

    def labels(self, count: int, classes: Any) -> np.ndarray | None:
        """From one class, or one for each sample, named as the data key `classes` names them."""
        if classes is None:
            return self.sampler.labels(count)
        if not self.classes:
            raise InputError(f"{self.folder}: was trained without labels, so it has no classes; see `conditioning`")
        wanted = np.ravel(classes.tolist() if isinstance(classes, Tensor) else classes).tolist()
        if len(wanted) not in (1, count):
            raise InputError(f"{len(wanted):,} labels for {count:,} samples; give one class, or one for each sample")
        places = {number: place for place, number in enumerate(self.data.kept_classes)}
        numbers = class_numbers(wanted, self.data.classes)
        if absent := [self.data.classes[number] for number in numbers if number not in places]:
            raise InputError(f"the run left out the class '{absent[0]}'; it has {listing(self.classes, 20)}")
        return np.resize([places[number] for number in numbers], count)

    def _truncating(self, bound: float) -> Sampler:
        """StyleGAN2's is ψ, of its styles; that of all others is a bound on the noise."""
        if any(isinstance(module, Mapping) for module in self.network.modules()):
            for module in (network := copy.deepcopy(self.network)).modules():
                if isinstance(module, Mapping):
                    module.psi = bound
            return replace(self.sampler, generator=network)
        sampler, samples = self.sampler, []
        labels = None if (own := sampler.labels(BATCH)) is None else torch.from_numpy(own).to(sampler.device)
        for scale in (1, 0.5):
            with evaluating(sampler.device, self.network):
                samples.append(sampler.generate(scale * sampler.noise(BATCH), labels))
        if (samples[0] - samples[1]).abs().max() < 1e-3 * samples[0].std(0).max():
            raise InputError(f"{self.folder}: its generator scales the noise to one length, which undoes truncation")
        return replace(sampler, truncation=bound)

    def tensors(
        self, count: int, seed: int | None, labels: np.ndarray | None, truncation: float | None
    ) -> Iterator[Tensor]:
        """The request is checked at once, and the samples are drawn as they are read."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"the number of samples must be a whole number of 1 or more, not {count!r}")
        if truncation is not None and not 0 <= truncation < math.inf:
            raise InputError(f"truncation must be a finite number of 0 or more, not {truncation}")
        sampler = self.sampler if truncation is None else self._truncating(truncation)

        def drawn() -> Iterator[Tensor]:
            with closing(sampler.tensors(count, EVALUATION_SEED if seed is None else seed, labels)) as batches:
                for batch in batches:
                    if not batch.isfinite().all():
                        raise InputError(f"{self.folder}: some of this generator's samples are NaN or infinite")
                    yield in_range(batch)

        return drawn()

    def sample(self, n: int, seed: int | None = 0, labels: Any = None, truncation: float | None = None) -> Tensor:
        """On the CPU: images in [-1, 1] as (n, channels, side, side), or points as (n, 2).

        `labels` is a class, or one for each sample; without it, classes come in the data's shares. With
        `seed=None`, these are the samples that the run was scored on. The global random state is left alone.
        """
        asked = self.labels(n, labels) if isinstance(n, int | np.integer) and n > 0 else None
        return torch.cat([batch.cpu() for batch in self.tensors(n, seed, asked, truncation)]).contiguous()
