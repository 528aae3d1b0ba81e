"""R3GAN's networks (Huang et al., arXiv:2501.05441): inverted bottlenecks with no normalisation; D mirrors G."""

import math

import torch
from torch import Tensor, nn

from bench.nets.conditioning import Labelled, TakesLabels, of_class, one_hot
from bench.nets.layers import Norm, leaky, normalisation
from bench.nets.resnet import Residual
from bench.nets.scaled import Pyramid, smooth_down, smooth_up

BLOCKS, GROUP, EMBEDDING = 2, 16, 64
"""Blocks per side, channels per group, and values in G's class embedding."""


def _drawn(layer: nn.Linear | nn.Conv2d, gain: float = 1.0) -> nn.Module:
    nn.init.normal_(layer.weight, std=gain / math.sqrt(layer.weight[0].numel()))
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def _pointwise(inputs: int, outputs: int, gain: float = 1.0) -> nn.Module:
    return _drawn(nn.Conv2d(inputs, outputs, 1, bias=False), gain)


class Basis(nn.Module):
    """Learnt maps, each scaled by one input."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.maps = nn.Parameter(torch.randn(1, channels, side, side))

    def forward(self, scales: Tensor) -> Tensor:
        return self.maps * scales[:, :, None, None]


class WholeDepthwise(nn.Conv2d):
    """A depthwise convolution as large as its maps, as the product that it is."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__(channels, channels, side, groups=channels, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        return (input * self.weight[:, 0]).sum((2, 3))


class JoinEmbedding(TakesLabels):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes, self.embedding = classes, _drawn(nn.Linear(classes, EMBEDDING, bias=False), math.sqrt(classes))

    def forward(self, z: Tensor, labels: Tensor) -> Tensor:
        return torch.cat([z, self.embedding(one_hot(labels, self.classes, z))], 1)


class OfClass(TakesLabels):
    def forward(self, scores: Tensor, labels: Tensor) -> Tensor:
        return of_class(scores, labels)


class R3GAN(Pyramid):
    default_width = 768
    default_latent = 64
    bounded = False

    def critic(self) -> nn.Module:
        """Under projection, the last layer's rows are the class embeddings."""
        if self.conditioning != "projection":
            return super().critic()
        layers = [*self.down(self.width, self.d_norm), _drawn(nn.Linear(self.width, self.classes, bias=False))]
        return Labelled(self._network(layers, self.d_norm), OfClass())

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        channels = self._channels()[::-1]
        layers = [_pointwise(self.shape[0], channels[0]), *self._blocks(channels, norm, up=False)]
        last = nn.Linear(self.width, outputs, bias=False)
        return [*layers, _drawn(WholeDepthwise(self.width, self.sides[0])), _drawn(last)]

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        channels = self._channels()
        layers = [_drawn(nn.Linear(inputs, self.width, bias=False)), Basis(self.width, self.sides[0])]
        return [*layers, *self._blocks(channels, norm, up=True), _pointwise(channels[-1], self.shape[0])]

    def _labelled_up(self) -> list[nn.Module]:
        return [JoinEmbedding(self.classes), *self.up(self.latent + EMBEDDING, self.g_norm)]

    def _channels(self) -> list[int]:
        """For each side: `width` up to 32 pixels, and half as many with each doubling beyond."""
        return [max(self.width * 32 // max(side, 32), 1) for side in self.sides]

    def _blocks(self, channels: list[int], norm: Norm, up: bool) -> list[nn.Module]:
        layers: list[nn.Module] = []
        for index, width in enumerate(channels):
            if index:
                before = channels[index - 1]
                change = [_pointwise(before, width)] if before != width else []
                layers += [*change, smooth_up()] if up else [smooth_down(), *change]
            layers += [self._block(width, norm) for _ in range(BLOCKS)]
        return layers

    def _block(self, width: int, norm: Norm) -> nn.Module:
        """It starts as the identity, except under spectral norm, which cannot scale a weight of zeros."""
        gain, inner = math.sqrt(2 / 1.04) * (BLOCKS * len(self.sides)) ** -0.25, 2 * width
        groups, bias = (inner // GROUP if inner % GROUP == 0 else 1), norm != "batch"
        body: list[nn.Module] = []
        for conv in (
            nn.Conv2d(width, inner, 1, bias=bias),
            nn.Conv2d(inner, inner, 3, padding=1, groups=groups, bias=bias),
        ):
            body += [_drawn(conv, gain), *normalisation(norm, inner), leaky()]
        return Residual([*body, _pointwise(inner, width, gain=float(norm == "spectral"))], [])
