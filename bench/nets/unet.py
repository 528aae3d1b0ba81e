"""The U-Net of diffusion and flow models (Dhariwal and Nichol, arXiv:2105.05233). It is only a denoiser."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from bench.nets.architecture import Architecture
from bench.nets.conditioning import one_hot
from bench.nets.layers import halvings
from bench.settings import Count, Fraction

ATTENTION_SIDE, HEAD = 16, 64
TIME_SCALE = 1000
"""The sines are made for diffusion's step numbers."""


def _norm(channels: int) -> nn.Module:
    """32 groups, or fewer of four channels: a group of one would cancel what the time adds."""
    return nn.GroupNorm(math.gcd(32, max(channels // 4, 1), channels), channels)


def _zeroed(layer: nn.Module) -> nn.Module:
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


class Attention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads, self.norm = channels // HEAD if channels % HEAD == 0 else 1, _norm(channels)
        self.inputs, self.output = nn.Linear(channels, 3 * channels), _zeroed(nn.Linear(channels, channels))

    def forward(self, maps: Tensor) -> Tensor:
        pixels = self.inputs(self.norm(maps).flatten(2).mT)
        queries, keys, values = pixels.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = (queries / math.sqrt(keys.shape[-1]) @ keys.mT).softmax(3) @ values
        return maps + self.output(attended.transpose(1, 2).flatten(2)).mT.unflatten(2, maps.shape[2:])


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, size: int, dropout: float, attends: bool) -> None:
        super().__init__()
        self.first = nn.Sequential(_norm(inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1))
        self.time = nn.Linear(size, outputs)
        last = _zeroed(nn.Conv2d(outputs, outputs, 3, padding=1))
        self.second = nn.Sequential(_norm(outputs), nn.SiLU(), nn.Dropout(dropout), last)
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)
        self.attention = Attention(outputs) if attends else nn.Identity()

    def forward(self, maps: Tensor, condition: Tensor) -> Tensor:
        inner = self.first(maps) + self.time(condition)[:, :, None, None]
        return self.attention(self.shortcut(maps) + self.second(inner))


class Denoiser(nn.Module):
    """The class's embedding is added to the time's."""

    def __init__(self, design: "UNet", classes: int) -> None:
        super().__init__()
        width, colours, size = design.width, design.shape[0], 4 * design.width
        sides = [design.shape[-1] >> count for count in range(halvings(design.shape[-1], smallest=4) + 1)]
        self.classes, self.frequencies = classes, math.ceil(width / 2)
        self.time = nn.Sequential(nn.Linear(2 * self.frequencies, size), nn.SiLU(), nn.Linear(size, size))
        self.embedding = nn.Parameter(torch.randn(classes, size)) if classes else None

        def block(inputs: int, side: int, attends: bool | None = None) -> Block:
            attends = ATTENTION_SIDE // 2 < side <= min(ATTENTION_SIDE, sides[1]) if attends is None else attends
            return Block(inputs, channels[side], size, design.dropout, attends)

        channels, skips = dict.fromkeys(sides, 2 * width) | {sides[0]: width}, [width]
        self.down = nn.ModuleList([nn.Conv2d(colours, width, 3, padding=1)])
        for side in sides:
            for _ in range(design.blocks):
                self.down.append(block(skips[-1], side))
                skips.append(channels[side])
            if side != sides[-1]:
                self.down.append(nn.Conv2d(channels[side], channels[side], 3, 2, 1))
                skips.append(channels[side])
        inputs, self.up = skips[-1], nn.ModuleList()
        self.middle = nn.ModuleList(block(inputs, sides[-1], attends) for attends in (True, False))
        for side in reversed(sides):
            for _ in range(design.blocks + 1):
                self.up.append(block(inputs + skips.pop(), side))
                inputs = channels[side]
            if side != sides[0]:
                self.up.append(nn.Sequential(nn.Upsample(scale_factor=2), nn.Conv2d(inputs, inputs, 3, padding=1)))
        self.up.append(nn.Sequential(_norm(width), nn.SiLU(), _zeroed(nn.Conv2d(width, colours, 3, padding=1))))

    def forward(self, samples: Tensor, time: Tensor, labels: Tensor | None = None) -> Tensor:
        exponents = torch.arange(self.frequencies, device=time.device) / self.frequencies
        angles = TIME_SCALE * time[:, None] * (-math.log(10_000) * exponents).exp()
        condition = self.time(torch.cat([angles.cos(), angles.sin()], 1))
        if self.embedding is not None and labels is not None:
            condition = condition + one_hot(labels, self.classes, condition) @ self.embedding
        condition, skips = silu(condition), [samples]
        for layer in self.down:
            skips.append(layer(skips[-1], condition) if isinstance(layer, Block) else layer(skips[-1]))
        maps = skips[-1]
        for layer in self.middle:
            maps = layer(maps, condition)
        for layer in self.up:
            maps = layer(torch.cat([maps, skips.pop()], 1), condition) if isinstance(layer, Block) else layer(maps)
        return maps


class UNet(Architecture):
    """`width` channels at the image's side, and twice as many at each coarser one."""

    default_width = 128

    blocks: Count = 2
    """For each side."""
    dropout: Fraction = 0.1

    def denoiser(self) -> nn.Module:
        return Denoiser(self, self._given_classes)
