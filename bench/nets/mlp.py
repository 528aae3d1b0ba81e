"""Fully connected networks, for images and for points."""

import math
from itertools import pairwise

from torch import nn

from bench.nets.architecture import Architecture
from bench.nets.layers import Norm, dense, leaky
from bench.ops.linear import Linear


def _stack(sizes: list[int], norm: Norm) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise(sizes[:-1])):
        layers += [*dense(inputs, outputs, norm if index else "none"), leaky()]
    return [*layers, Linear(sizes[-2], sizes[-1])]


class ImageMLP(Architecture):
    """G: latent, 256, 512, 1024, pixels. D: pixels, 512, 256, 1."""

    default_width = 256

    @classmethod
    def objection(cls, shape: tuple[int, ...]) -> str | None:
        return None

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        return [nn.Flatten(), *_stack([math.prod(self.shape), 2 * self.width, self.width, outputs], norm)]

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        sizes = [inputs, self.width, 2 * self.width, 4 * self.width, math.prod(self.shape)]
        return [*_stack(sizes, norm), nn.Unflatten(1, self.shape)]


class PointMLP(ImageMLP):
    """Three hidden layers of 128 each way, and a linear output."""

    takes = "points"
    default_width = 128
    bounded = False

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        return _stack([self.shape[0], *[self.width] * 3, outputs], norm)

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        return _stack([inputs, *[self.width] * 3, self.shape[0]], norm)
