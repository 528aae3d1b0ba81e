"""Fully connected networks, for images and for points."""

import math
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn

from bench.nets.architecture import Architecture
from bench.nets.conditioning import JoinLabel, in_a_row
from bench.nets.layers import Norm, dense, leaky
from bench.ops.elu import ELU
from bench.ops.linear import Linear


def _stack(sizes: list[int], norm: Norm) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise(sizes[:-1])):
        layers += [*dense(inputs, outputs, norm if index else "none"), leaky()]
    return [*layers, Linear(sizes[-2], sizes[-1])]


class Velocity(nn.Module):
    """Three ELU layers on [t, x]. Where they are narrower than x, a learnt multiple of x goes around them."""

    def __init__(self, values: int, width: int, classes: int) -> None:
        super().__init__()
        self.skip = width < values
        layers: list[nn.Module] = [JoinLabel(classes)] if classes else []
        for inputs in (1 + values + classes, width, width):
            layers += [Linear(inputs, width), ELU()]
        self.layers = in_a_row(*layers, Linear(width, values + self.skip))

    def forward(self, samples: Tensor, time: Tensor, labels: Tensor | None = None) -> Tensor:
        values = samples.flatten(1)
        inputs = torch.cat([time[:, None], values], 1)
        outputs = self.layers(inputs) if labels is None else self.layers(inputs, labels=labels)
        return (outputs[:, 1:] + outputs[:, :1] * values if self.skip else outputs).reshape(samples.shape)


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

    def denoiser(self) -> nn.Module:
        return Velocity(math.prod(self.shape), self.width, self._given_classes)

    def _labelled_down(self, outputs: int) -> list[nn.Module]:
        """One value per class, where a plane would repeat it for each pixel."""
        joined = replace(self, shape=(math.prod(self.shape) + self.classes,))
        return [nn.Flatten(), JoinLabel(self.classes), *joined.down(outputs, self.d_norm)]


class PointMLP(ImageMLP):
    """Three hidden layers of 128 each way, and a linear output."""

    takes = "points"
    default_width = 128
    bounded = False

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        return _stack([self.shape[0], *[self.width] * 3, outputs], norm)

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        return _stack([inputs, *[self.width] * 3, self.shape[0]], norm)
