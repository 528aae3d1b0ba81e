"""The networks of Karras et al.'s progressive GAN (arXiv:1710.10196), which can grow side by side.

Images enter and leave at the data's size at every stage, so that scores, sheets and augmentations need no special case.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from bench.nets.conditioning import JoinLabel
from bench.nets.layers import Norm, ToMaps, ToVectors, leaky, normalisation
from bench.nets.scaled import Equalised, EqualisedConv, EqualisedLinear, MinibatchDeviation, PixelNorm

GAIN = math.sqrt(2)
GROUP = 4


def shrunk(images: Tensor, factor: int) -> Tensor:
    return images if factor == 1 else avg_pool2d(images, factor)


def enlarged(images: Tensor, factor: int) -> Tensor:
    return images if factor == 1 else interpolate(images, scale_factor=factor)


class Growing(nn.Module):
    """A block for each doubling, and a 1x1 convolution to or from the image for each side. It starts fully grown."""

    fade: Tensor
    """The newest block's share, α, while `fading`."""

    def __init__(self, blocks: list[nn.Module], colours: list[nn.Module]) -> None:
        super().__init__()
        self.blocks, self.colours = nn.ModuleList(blocks), nn.ModuleList(colours)
        self.level, self.fading = len(blocks), False
        self.register_buffer("fade", torch.ones(()))

    @property
    def factor(self) -> int:
        """The data's side over the side in use."""
        return 2 ** (len(self.blocks) - self.level)

    def blend(self, old: Tensor, new: Tensor) -> Tensor:
        return old + self.fade * (new - old)


class GrowingUp(Growing):
    def forward(self, maps: Tensor) -> Tensor:
        for level in range(self.level):
            old, maps = maps, self.blocks[level](maps)
        images = self.colours[self.level](maps)
        if self.fading:
            images = self.blend(enlarged(self.colours[self.level - 1](old), 2), images)
        return enlarged(images, self.factor)


class GrowingDown(Growing):
    def forward(self, images: Tensor) -> Tensor:
        images = shrunk(images, self.factor)
        maps = self.colours[self.level](images)
        for level in reversed(range(self.level)):
            maps = self.blocks[level](maps)
            if self.fading and level == self.level - 1:
                maps = self.blend(self.colours[level](shrunk(images, 2)), maps)
        return maps


def _conv(inputs: int, outputs: int, norm: Norm) -> list[nn.Module]:
    return [EqualisedConv(inputs, outputs, 3, GAIN, bias=norm != "batch"), *normalisation(norm, outputs), leaky()]


class ProGAN(Equalised):
    default_width = 512
    default_latent = 512

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        channels = self._channels(anchor=32)
        blocks: list[nn.Module] = [
            nn.Sequential(*_conv(fine, fine, norm), *_conv(fine, coarse, norm), nn.AvgPool2d(2))
            for coarse, fine in pairwise(channels)
        ]
        colours: list[nn.Module] = [
            nn.Sequential(EqualisedConv(self.shape[0], each, 1, GAIN), leaky()) for each in channels
        ]
        top = channels[0]
        return [
            *(GrowingDown(blocks, colours), MinibatchDeviation(GROUP), *_conv(top + 1, top, norm), ToVectors()),
            *(EqualisedLinear(top * self.sides[0] ** 2, top, GAIN), leaky(), EqualisedLinear(top, outputs)),
        ]

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        def conv(inputs: int, outputs: int) -> list[nn.Module]:
            return [*_conv(inputs, outputs, norm), PixelNorm()]

        channels, base = self._channels(anchor=32), self.sides[0]
        blocks: list[nn.Module] = [
            nn.Sequential(nn.Upsample(scale_factor=2), *conv(coarse, fine), *conv(fine, fine))
            for coarse, fine in pairwise(channels)
        ]
        colours: list[nn.Module] = [EqualisedConv(each, self.shape[0], 1) for each in channels]
        top = channels[0]
        return [
            *(PixelNorm(), EqualisedLinear(inputs, top * base**2, GAIN / 4), leaky(), ToMaps(top, base), PixelNorm()),
            *(*conv(top, top), GrowingUp(blocks, colours)),
        ]

    def _labelled_up(self) -> list[nn.Module]:
        """The label is scaled to the noise's length, as a single 1 among 512 values would hardly count."""
        return [JoinLabel(self.classes, math.sqrt(self.latent)), *self.up(self.latent + self.classes, self.g_norm)]
