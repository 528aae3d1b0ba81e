"""Adaptive pseudo augmentation, by Jiang et al. (arXiv:2111.06849): D is told that some fakes are real.

Each takes the place of the real sample whose label it was made for.
"""

from dataclasses import replace

from bench import Batch

from .._slopes import uniform_per_sample
from ._steering import Steered


class APA(Steered):
    revision = 1

    def d_batch(self, batch: Batch) -> Batch:
        swapped = uniform_per_sample(batch.real) < self.probability
        return replace(batch, real=batch.fake.detach().where(swapped, batch.real))
