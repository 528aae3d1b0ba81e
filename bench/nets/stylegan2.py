"""StyleGAN2's skip generator and residual discriminator (Karras et al., arXiv:1912.04958)."""

import math
from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import conv2d, conv_transpose2d, leaky_relu

from bench.nets.conditioning import Labelled, TakesLabels, one_hot
from bench.nets.layers import Norm, ToVectors, normalisation
from bench.nets.resnet import Residual
from bench.nets.scaled import (
    Equalised,
    EqualisedConv,
    EqualisedLinear,
    MinibatchDeviation,
    PixelNorm,
    Smooth,
    smooth_down,
    smooth_up,
)
from bench.settings import NUMBER, Count

MAPPING_RATE, MEAN_DECAY, LABEL_LAYERS = 0.01, 0.995, 8
SMALLEST_STYLE = 64
"""The size of w is `width`, but no less than this."""


class Activation(nn.Module):
    def __init__(self, gain: float = math.sqrt(2)) -> None:
        super().__init__()
        self.gain = gain

    def forward(self, values: Tensor) -> Tensor:
        return leaky_relu(values, 0.2) if self.gain == 1 else leaky_relu(values, 0.2) * self.gain


def _mapping_layers(inputs: int, size: int, count: int) -> list[nn.Module]:
    sizes = [inputs, *[size] * (count - 1)]
    return [layer for each in sizes for layer in (EqualisedLinear(each, size, rate=MAPPING_RATE), Activation())]


class Mapping(nn.Module):
    """From noise to a w for each layer, of shape (n, layers, size)."""

    mean: Tensor

    def __init__(self, latent: int, classes: int, size: int, depth: int, layers: int, mixing: float) -> None:
        super().__init__()
        self.classes, self.count, self.mixing = classes, layers, mixing
        self.psi = 1.0
        """Truncation, for sampling."""
        self.norm = PixelNorm()
        self.embedding = EqualisedLinear(classes, size) if classes else nn.Identity()
        self.layers = nn.Sequential(*_mapping_layers(latent + (size if classes else 0), size, depth))
        self.register_buffer("mean", torch.zeros(size))

    def forward(self, z: Tensor, labels: Tensor | None = None) -> Tensor:
        styles = self._map(z, labels)
        if self.training:
            self.mean.lerp_(styles.detach().float().mean((0, 1)), 1 - MEAN_DECAY)
        if self.training and self.mixing:
            cut = torch.randint(1, self.count, (), device=z.device)
            mixed = torch.rand((), device=z.device) < self.mixing
            later = mixed & (torch.arange(self.count, device=z.device) >= cut)
            return torch.where(later[:, None], self._map(torch.randn_like(z), labels), styles)
        return (styles if self.psi == 1 else self.mean + self.psi * (styles - self.mean)).expand(-1, self.count, -1)

    def _map(self, z: Tensor, labels: Tensor | None) -> Tensor:
        parts = [z] if labels is None or not self.classes else [z, self.embedding(one_hot(labels, self.classes, z))]
        return self.layers(torch.cat([self.norm(part) for part in parts], 1))[:, None]


class Modulated(nn.Module):
    """Scales the input by the style and each output channel back, so that the batch shares one weight."""

    def __init__(self, inputs: int, outputs: int, size: int, kernel: int, up: bool = False) -> None:
        super().__init__()
        self.up, self.affine = Smooth(padding=1, gain=4) if up else None, EqualisedLinear(size, inputs, bias=1.0)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def convolve(self, maps: Tensor, scales: Tensor, weight: Tensor) -> Tensor:
        maps = maps * scales[:, :, None, None]
        if self.up:
            return self.up(conv_transpose2d(maps, weight.transpose(0, 1), stride=2))
        return conv2d(maps, weight, padding=weight.shape[-1] // 2)

    def scaled_weight(self) -> Tensor:
        return self.weight / math.sqrt(self.weight[0].numel())


class ToImage(Modulated):
    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__(inputs, outputs, size, kernel=1)

    def forward(self, maps: Tensor, style: Tensor) -> Tensor:
        return self.convolve(maps, self.affine(style), self.scaled_weight()) + self.bias[:, None, None]


class StyledConv(Modulated):
    def __init__(self, inputs: int, outputs: int, size: int, up: bool = False) -> None:
        super().__init__(inputs, outputs, size, kernel=3, up=up)
        self.noise, self.activation = nn.Parameter(torch.zeros(())), Activation()

    def forward(self, maps: Tensor, style: Tensor) -> Tensor:
        scales, weight = self.affine(style), self.scaled_weight()
        lengths = (scales.square() @ weight.square().sum((2, 3)).T + 1e-8).sqrt()
        maps = self.convolve(maps, scales, weight) / lengths[:, :, None, None]
        noise = torch.randn(len(maps), 1, *maps.shape[2:], device=maps.device, dtype=maps.dtype)
        return self.activation(maps + self.noise * noise + self.bias.to(maps.dtype)[:, None, None])


class Synthesis(nn.Module):
    """Each side's image takes the w of the next side's first convolution."""

    def __init__(self, channels: list[int], base: int, colours: int, size: int) -> None:
        super().__init__()
        self.constant = nn.Parameter(torch.randn(1, channels[0], base, base))
        self.convs = nn.ModuleList([StyledConv(channels[0], channels[0], size)])
        for coarse, fine in pairwise(channels):
            self.convs.extend([StyledConv(coarse, fine, size, up=True), StyledConv(fine, fine, size)])
        self.images, self.up = nn.ModuleList(ToImage(each, colours, size) for each in channels), smooth_up()

    def forward(self, styles: Tensor) -> Tensor:
        maps, layers = self.constant, styles.unbind(1)
        for index, conv in enumerate(self.convs):
            maps = conv(maps, layers[index])
            if index == 0:
                images = self.images[0](maps, layers[1])
            elif index % 2 == 0:
                images = self.up(images) + self.images[index // 2](maps, layers[index + 1])
        return images


class StyleGenerator(nn.Module):
    def __init__(self, mapping: Mapping, synthesis: Synthesis) -> None:
        super().__init__()
        self.mapping, self.synthesis = mapping, synthesis

    def forward(self, z: Tensor, labels: Tensor | None = None) -> Tensor:
        return self.synthesis(self.mapping(z, labels=labels))


class MappedProjection(TakesLabels):
    """The product of D's outputs with a mapping of the label."""

    def __init__(self, classes: int, size: int) -> None:
        super().__init__()
        self.classes = classes
        layers = _mapping_layers(size, size, LABEL_LAYERS)
        self.mapping = nn.Sequential(EqualisedLinear(classes, size), PixelNorm(), *layers)

    def forward(self, values: Tensor, labels: Tensor) -> Tensor:
        return (values * self.mapping(one_hot(labels, self.classes, values))).sum(1) / math.sqrt(values.shape[1])


class StyleGAN2(Equalised):
    default_width = 512
    default_latent = 512

    mapping_layers: Count = 2
    mixing: Annotated[float, Field(ge=0, le=1), NUMBER] = 0.9
    """The share of training batches whose later layers take the w of a second z."""
    shortcuts: bool = True
    """In the discriminator."""
    group: Count = 4
    """Of the minibatch deviation."""

    def generator(self) -> nn.Module:
        return self._generator(self.latent, self._given_classes, self.mixing)

    def critic(self) -> nn.Module:
        if self.conditioning != "projection":
            return super().critic()
        return Labelled(
            self._network(self.down(self.width, self.d_norm), self.d_norm), MappedProjection(self.classes, self.width)
        )

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        def conv(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
            layer = EqualisedConv(inputs, outputs, 3, stride=stride, bias=norm != "batch")
            return [layer, *normalisation(norm, outputs)]

        channels = self._channels(anchor=64)
        layers: list[nn.Module] = [EqualisedConv(self.shape[0], channels[-1], 1), Activation()]
        for fine, coarse in pairwise(reversed(channels)):
            body = [*conv(fine, fine), Activation(), Smooth(padding=2), *conv(fine, coarse, stride=2)]
            if self.shortcuts:
                # The two branches' gains hold the division of their sum by √2.
                shortcut = [smooth_down(), EqualisedConv(fine, coarse, 1, math.sqrt(0.5), bias=False)]
                layers.append(Residual([*body, Activation(gain=1)], shortcut))
            else:
                layers += [*body, Activation()]
        top = channels[0]
        return [
            *(*layers, MinibatchDeviation(self.group), *conv(top + 1, top), Activation(), ToVectors()),
            *(EqualisedLinear(top * self.sides[0] ** 2, top), Activation(), EqualisedLinear(top, outputs)),
        ]

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        return [self._generator(inputs, classes=0, mixing=0.0)]

    def _generator(self, latent: int, classes: int, mixing: float) -> StyleGenerator:
        size, channels = max(self.width, SMALLEST_STYLE), self._channels(anchor=64)
        mapping = Mapping(latent, classes, size, self.mapping_layers, 2 * len(channels), mixing)
        return StyleGenerator(mapping, Synthesis(channels, self.sides[0], self.shape[0], size))
