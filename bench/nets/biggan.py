"""BigGAN's residual networks with self-attention (Brock et al., arXiv:1809.11096), with one width at every side."""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d, relu

from bench.nets.conditioning import ConditionalBatchNorm, TakesLabels, one_hot
from bench.nets.layers import Norm, ToMaps, conv, normalisation
from bench.nets.resnet import Residual, SumOverPixels
from bench.nets.scaled import Pyramid
from bench.ops.linear import Linear

EMBEDDING, ATTENTION_SIDE = 128, 64


class Attention(nn.Module):
    """Zhang et al.'s (arXiv:1805.08318), which does not divide by the root of the keys' size."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        small, half = max(channels // 8, 1), max(channels // 2, 1)
        self.query, self.key, self.value = (nn.Conv2d(channels, each, 1, bias=False) for each in (small, small, half))
        self.output, self.gamma = nn.Conv2d(half, channels, 1, bias=False), nn.Parameter(torch.zeros(()))

    def forward(self, maps: Tensor) -> Tensor:
        keys, values = (max_pool2d(layer(maps), 2, ceil_mode=True).flatten(2) for layer in (self.key, self.value))
        attended = (self.query(maps).flatten(2).mT @ keys).softmax(2) @ values.mT
        return maps + self.gamma * self.output(attended.mT.unflatten(2, maps.shape[2:]))


class UpBlock(nn.Module):
    """With a condition of this size, or with none for 0. The shortcut's convolution runs on the coarser side."""

    def __init__(self, width: int, size: int, norm: Norm) -> None:
        super().__init__()
        self.norms = nn.ModuleList(
            ConditionalBatchNorm(width, size) if size else nn.Sequential(*normalisation(norm, width)) for _ in range(2)
        )
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.shortcut = nn.Conv2d(width, width, 1)

    def forward(self, maps: Tensor, *condition: Tensor) -> Tensor:
        inner = self.first(interpolate(relu(self.norms[0](maps, *condition)), scale_factor=2))
        return self.second(relu(self.norms[1](inner, *condition))) + interpolate(self.shortcut(maps), scale_factor=2)


class Blocks(nn.Module):
    """The first part of z makes the base. Each block's condition is the label, and any further part that is its own."""

    def __init__(self, design: "BigGAN", parts: list[int], classes: int, shared: bool, norm: Norm) -> None:
        super().__init__()
        width, (base, *sides) = 2 * design.width, design.sides
        self.parts, self.classes = parts, classes
        self.embedding = nn.Parameter(nn.init.orthogonal_(torch.empty(classes, EMBEDDING))) if shared else None
        self.base = nn.Sequential(Linear(parts[0], width * base**2), ToMaps(width, base))
        own = parts[1:] or [0] * len(sides)
        self.blocks = nn.ModuleList(UpBlock(width, (EMBEDDING if shared else classes) + size, norm) for size in own)
        self.attention, self.attends_before = Attention(width), design.sides.index(design.attention_side)
        self.image = nn.Sequential(*normalisation(norm, width), nn.ReLU(), nn.Conv2d(width, design.shape[0], 3, 1, 1))

    def forward(self, z: Tensor, labels: Tensor | None = None) -> Tensor:
        first, *parts = z.split(self.parts, 1)
        label = [one_hot(labels, self.classes, z)] if self.classes and labels is not None else []
        label = label if self.embedding is None else [label[0] @ self.embedding]
        maps = self.base(first)
        for index, block in enumerate(self.blocks):
            maps = self.attention(maps) if index == self.attends_before else maps
            condition = label + parts[index : index + 1]
            maps = block(maps, torch.cat(condition, 1)) if condition else block(maps)
        return self.image(maps)


class ClassBlocks(Blocks, TakesLabels):
    pass


class BigGAN(Pyramid):
    """D has `width` channels and G twice as many. G is spectrally normalised beside its batch norm."""

    default_width = 192
    default_latent = 80
    default_d_norm = "spectral"
    g_norm = "batch"

    shared_embedding: bool = True
    """Otherwise each batch norm has its own, from the one-hot label."""
    hierarchical: bool = True
    """Whether z is cut into a part for the base and one for each block."""

    @property
    def attention_side(self) -> int:
        return max(side for side in self.sides[:-1] if side <= ATTENTION_SIDE)

    def generator(self) -> nn.Module:
        count, classes = len(self.sides), self._given_classes
        part = self.latent // count if self.hierarchical else 0
        parts = [self.latent - part * (count - 1), *[part] * (count - 1)] if part else [self.latent]
        blocks = (ClassBlocks if classes else Blocks)(
            self, parts, classes, bool(classes) and self.shared_embedding, self.g_norm
        )
        return self._network([blocks, nn.Tanh()], "spectral")

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        """The shortcuts start after the ReLU, as in StudioGAN, whose scores are the published ones."""

        def convs(inputs: int) -> list[nn.Module]:
            return [*conv(inputs, width, norm, kernel=3, stride=1), nn.ReLU(), nn.Conv2d(width, width, 3, padding=1)]

        width, layers = self.width, list[nn.Module]()
        for index, side in enumerate(self.sides[-2:0:-1] or self.sides[:1]):
            inputs, before = (width, [*normalisation(norm, width), nn.ReLU()]) if index else (self.shape[0], [])
            shortcut = [nn.AvgPool2d(2), nn.Conv2d(inputs, width, 1)]
            layers += [*before, Residual([*convs(inputs), nn.AvgPool2d(2)], shortcut)]
            layers += [Attention(width)] if side == self.attention_side else []
        for _ in range(2):
            layers += [*normalisation(norm, width), nn.ReLU(), Residual(convs(width), [])]
        return [*layers, nn.ReLU(), SumOverPixels(), Linear(width, outputs)]

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        return [Blocks(self, [inputs], 0, False, norm)]

    def _initialise(self, layer: nn.Linear | nn.Conv2d | nn.ConvTranspose2d) -> None:
        nn.init.orthogonal_(layer.weight)
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)
