"""The histogram of each value of an image set. Pixels have 256 levels, so it gives their distances exactly."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import torch

from bench.errors import InputError
from bench.metrics.sfd import Diagonal

LEVELS, MAX_VALUES = 256, 3 * 256 * 256
BLOCK = 4096
"""Values at a time, since indices take eight times the bytes of pixels."""


class Histograms:
    """`shares[value, level]` is the share of the images in which that value has that level."""

    def __init__(self, batches: Iterable[np.ndarray], device: torch.device) -> None:
        counts, total = None, 0
        for batch in batches:
            self.shape = batch.shape[1:]
            if (values := math.prod(self.shape)) > MAX_VALUES:
                raise InputError("pixel distances take images of up to 256x256; give a smaller size")
            counts = torch.zeros(values, LEVELS, device=device) if counts is None else counts
            columns = torch.tensor(batch, device=device).reshape(len(batch), values).T
            for part, levels in zip(counts.split(BLOCK), columns.split(BLOCK), strict=True):
                part.scatter_add_(1, levels.long(), part.new_ones(()).expand(levels.shape))
            total += len(batch)
        assert counts is not None
        self.shares = counts.div_(total)

    @cached_property
    def moments(self) -> Diagonal:
        levels = torch.linspace(-1, 1, LEVELS, device=self.shares.device)
        mean = (self.shares * levels).sum(1)
        return mean, (levels - mean[:, None]).square_().mul_(self.shares).sum(1).sqrt()

    @property
    def spread(self) -> float:
        """The SFD of the best constant generator, which always gives the mean image."""
        return float(self.moments[1].square().mean().sqrt())
