"""Building blocks that several architectures share."""

from typing import Literal

import torch
from torch import Tensor, nn

from bench.ops.deconvolution import ThinDeconv
from bench.ops.linear import Linear

REVISION = 1
"""Part of the run ids of users' files that import this module."""
Norm = Literal["none", "batch", "layer", "spectral"]
WEIGHTED = (nn.Linear, nn.Conv2d, nn.ConvTranspose2d)


class ToMaps(nn.Module):
    """Vectors as square feature maps, in the channels-last layout in which convolutions are fastest."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.channels, self.side = channels, side

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(1, (self.side, self.side, self.channels)).permute(0, 3, 1, 2)


class ToVectors(nn.Module):
    """The inverse of `ToMaps`; it copies nothing when the maps are channels-last."""

    def forward(self, maps: Tensor) -> Tensor:
        return torch.flatten(maps.permute(0, 2, 3, 1), 1)


def normalisation(norm: Norm, channels: int, maps: bool = True) -> list[nn.Module]:
    """The layer that normalises activations, if `norm` has one: spectral norm acts on the weights."""
    if norm == "batch":
        return [nn.BatchNorm2d(channels) if maps else nn.BatchNorm1d(channels)]
    if norm == "layer":
        return [nn.GroupNorm(1, channels) if maps else nn.LayerNorm(channels)]
    return []


def dense(inputs: int, outputs: int, norm: Norm) -> list[nn.Module]:
    return [Linear(inputs, outputs, bias=norm != "batch"), *normalisation(norm, outputs, maps=False)]


def conv(inputs: int, outputs: int, norm: Norm, kernel: int = 4, stride: int = 2) -> list[nn.Module]:
    """By default, halves the side."""
    return [nn.Conv2d(inputs, outputs, kernel, stride, 1, bias=norm != "batch"), *normalisation(norm, outputs)]


def deconv(inputs: int, outputs: int, norm: Norm, kernel: int = 4) -> list[nn.Module]:
    """Doubles the side; less one, with a kernel of 3."""
    kind = ThinDeconv if outputs == 1 else nn.ConvTranspose2d
    return [kind(inputs, outputs, kernel, 2, 1, bias=norm != "batch"), *normalisation(norm, outputs)]


def leaky() -> nn.Module:
    return nn.LeakyReLU(0.2, inplace=True)


def halvings(side: int, smallest: int) -> int:
    """How often `side` can be halved exactly without falling below `smallest`."""
    count = 0
    while side % 2 == 0 and side // 2 >= smallest:
        side, count = side // 2, count + 1
    return count
