"""PacGAN, by Lin et al. (arXiv:1712.04086): D judges packs of samples, all real or all fake. Score: a pack's logit.

Departure: the batch size counts samples, so that an epoch is what it is for every variant. Theirs counts packs.
"""

from dataclasses import replace

from torch import Tensor, nn

from bench import Architecture, Networks
from bench.plugins.settings import Training
from bench.settings import Count

from .nsgan import NSGAN


class Pack(nn.Module):
    """Joins neighbours on the channel axis. What an evaluation's batch leaves over is dropped."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, samples: Tensor) -> Tensor:
        packs = len(samples) // self.size
        return samples[: packs * self.size].unflatten(0, (packs, self.size)).flatten(1, 2)


class PacGAN(NSGAN):
    conditionings = ("none",)
    paper = {"lr": 2e-4, "latent": 100, "noise": "uniform"}
    paper_on_points = {"lr": 1e-4, "betas": (0.8, 0.999), "latent": 2}
    departures = ("the batch size counts samples, not packs",)

    pack: Count = 2

    def objection(self, training: Training, batch_size: int) -> str | None:
        whole = batch_size % self.pack == 0 and batch_size > self.pack
        return None if whole else f"needs a batch of two or more whole packs of {self.pack}, not {batch_size}"

    def networks(self, architecture: Architecture) -> Networks:
        channels, *rest = architecture.shape
        packed = replace(architecture, shape=(self.pack * channels, *rest))
        return Networks(architecture.generator(), nn.Sequential(Pack(self.pack), packed.critic()))
