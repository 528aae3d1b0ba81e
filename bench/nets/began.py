"""BEGAN's networks as Figure 5 of Kim et al. draws them, from a base of 8x8 (7x7 at 28 pixels)."""

from torch import nn

from bench.nets.architecture import Architecture
from bench.nets.layers import Norm, ToMaps, ToVectors, conv, halvings
from bench.ops.elu import ELU
from bench.ops.linear import Linear


def _conv_elu(inputs: int, outputs: int, norm: Norm, stride: int = 1) -> list[nn.Module]:
    return [*conv(inputs, outputs, norm, kernel=3, stride=stride), ELU()]


class BEGAN(Architecture):
    bounded = False

    def _levels(self) -> tuple[int, int]:
        """The number of blocks, and the side of the coarsest."""
        count = halvings(self.shape[-1], smallest=7)
        return count + 1, self.shape[-1] >> count

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        blocks, base = self._levels()
        layers = _conv_elu(self.shape[0], self.width, "none")
        for block in range(1, blocks + 1):
            channels = block * self.width
            layers += _conv_elu(max(block - 1, 1) * self.width, channels, norm)
            layers += _conv_elu(channels, channels, norm)
            if block < blocks:
                layers += _conv_elu(channels, channels, norm, stride=2)
        return [*layers, ToVectors(), Linear(blocks * self.width * base**2, outputs)]

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        blocks, base = self._levels()
        layers: list[nn.Module] = [Linear(inputs, self.width * base**2), ToMaps(self.width, base)]
        for block in range(1, blocks + 1):
            layers += _conv_elu(self.width, self.width, norm) + _conv_elu(self.width, self.width, norm)
            if block < blocks:
                layers.append(nn.Upsample(scale_factor=2, mode="nearest"))
        return [*layers, nn.Conv2d(self.width, self.shape[0], 3, padding=1)]
