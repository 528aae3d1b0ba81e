"""What the networks from ProGAN on share: a pyramid of sides, the equalised rate, and smooth resampling."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrize import is_parametrized

from bench.nets.architecture import Architecture
from bench.nets.layers import halvings
from bench.ops.filters import filtered

MOST_CHANNELS = 512


class Pyramid(Architecture):
    """Networks that double a base of 4 to 7 pixels up to the image's side."""

    @classmethod
    def objection(cls, shape: tuple[int, ...]) -> str | None:
        side = shape[-1]
        if side >= 8 and side >> halvings(side, smallest=4) < 8:
            return None
        return (
            f"needs a side of 4, 5, 6 or 7 times a power of two, not {side}; set the data set's size to one of "
            "8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 112, 128, or these times 2, 4 or 8"
        )

    @property
    def sides(self) -> list[int]:
        """From the base to the image's."""
        return [self.shape[-1] >> count for count in range(halvings(self.shape[-1], smallest=4), -1, -1)]


def _scaled_weight(layer: "EqualisedLinear | EqualisedConv") -> Tensor:
    """Spectral norm sets the weight's scale itself."""
    weight = layer.weight
    return weight * (layer.gain if is_parametrized(layer) else layer.gain / math.sqrt(weight[0].numel()))


class EqualisedLinear(nn.Linear):
    """Stored as N(0, 1) and scaled in each pass, so that Adam moves all layers alike. `rate` slows it further."""

    def __init__(
        self, inputs: int, outputs: int, gain: float = 1.0, rate: float = 1.0, bias: float | None = 0.0
    ) -> None:
        super().__init__(inputs, outputs, bias is not None)
        self.gain, self.rate = gain * rate, rate
        nn.init.normal_(self.weight, std=1 / rate)
        if bias is not None:
            nn.init.constant_(self.bias, bias)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, _scaled_weight(self), self.bias if self.rate == 1 else self.bias * self.rate)


class EqualisedConv(nn.Conv2d):
    """As `EqualisedLinear`. It keeps the side, or with a stride takes maps that are padded already."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, gain: float = 1.0, stride: int = 1, bias: bool = True
    ) -> None:
        super().__init__(inputs, outputs, kernel, stride, kernel // 2 if stride == 1 else 0, bias=bias)
        self.gain = gain
        nn.init.normal_(self.weight)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, _scaled_weight(self), self.bias)


class Equalised(Pyramid):
    """All its layers have the equalised rate, and its images are unbounded."""

    bounded = False

    def _channels(self, anchor: int) -> list[int]:
        """`width` at the image's side, or at `anchor` if that is smaller, and twice as many at half the side."""
        most, total = max(MOST_CHANNELS, self.width), self.width * min(anchor, self.shape[-1])
        return [max(min(total // side, most), 1) for side in self.sides]

    def linear(self, inputs: int, outputs: int, bias: bool = True) -> nn.Module:
        return self._prepared(EqualisedLinear(inputs, outputs, bias=0.0 if bias else None), self.d_norm)


class PixelNorm(nn.Module):
    """To a root mean square of 1 over the channels."""

    def forward(self, values: Tensor) -> Tensor:
        return values * (values.square().mean(1, keepdim=True) + 1e-8).rsqrt()


class MinibatchDeviation(nn.Module):
    """Appends a channel with the mean deviation within each group. The first samples fill up a short last group."""

    def __init__(self, group: int) -> None:
        super().__init__()
        self.group = group

    def forward(self, maps: Tensor) -> Tensor:
        count, group = len(maps), min(self.group, len(maps))
        pixels = maps.permute(0, 2, 3, 1)
        groups = torch.cat([pixels, pixels[: -count % group]]).float().unflatten(0, (-1, group))
        variance = (groups - groups.mean(1, keepdim=True)).square().mean(1)
        deviation = (variance + 1e-8).sqrt().mean((1, 2, 3))[:, None].expand(-1, group).flatten()[:count]
        plane = deviation.to(maps.dtype)[:, None, None, None].expand(-1, *pixels.shape[1:3], 1)
        return torch.cat([pixels, plane], 3).permute(0, 3, 1, 2)


class Smooth(nn.Module):
    """The filter [1, 3, 3, 1] along rows and columns."""

    taps: Tensor

    def __init__(self, padding: int, stride: int = 1, gain: float = 1.0, transposed: bool = False) -> None:
        super().__init__()
        self.padding, self.stride, self.transposed = padding, stride, transposed
        row = torch.tensor([1.0, 3.0, 3.0, 1.0]) / 8
        self.register_buffer("taps", gain * torch.outer(row, row))

    def forward(self, maps: Tensor) -> Tensor:
        return filtered(maps, self.taps, self.stride, self.padding, self.transposed)


def smooth_up() -> nn.Module:
    """Doubles the side, as bilinear interpolation does."""
    return Smooth(padding=1, stride=2, gain=4, transposed=True)


def smooth_down() -> nn.Module:
    return Smooth(padding=1, stride=2)
