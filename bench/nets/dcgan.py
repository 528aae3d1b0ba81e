"""Radford, Metz and Chintala's strided networks (arXiv:1511.06434), from a base of 4x4."""

from torch import nn

from bench.nets.architecture import Architecture
from bench.nets.layers import Norm, ToMaps, ToVectors, conv, deconv, leaky, normalisation
from bench.ops.linear import Linear


class DCGAN(Architecture):
    default_d_norm = "batch"
    g_norm = "batch"
    init_std = 0.02

    @classmethod
    def objection(cls, shape: tuple[int, ...]) -> str | None:
        return None if shape[-1] > 4 else "needs a side above 4; set the data set's size"

    def _levels(self) -> tuple[list[tuple[int, int, int]], int]:
        """From fine to coarse, each halving's channels before and after, and its kernel; then the last side.

        An odd side, as in 28, 14, 7, 4, takes a kernel of 3.
        """
        levels, channels, side = list[tuple[int, int, int]](), self.shape[0], self.shape[-1]
        while side > 4:
            levels.append((channels, self.width * min(2 ** len(levels), 8), 4 - side % 2))
            channels, side = levels[-1][1], (side + 1) // 2
        return levels, side

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        levels, base = self._levels()
        layers: list[nn.Module] = []
        for fine, coarse, kernel in levels:
            layers += [*conv(fine, coarse, norm if layers else "none", kernel), leaky()]
        return [*layers, ToVectors(), Linear(levels[-1][1] * base**2, outputs)]

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        levels, base = self._levels()
        top = levels[-1][1]
        layers = [Linear(inputs, top * base**2, bias=norm != "batch"), ToMaps(top, base), *normalisation(norm, top)]
        for index, (fine, coarse, kernel) in reversed(list(enumerate(levels))):
            layers += [nn.ReLU(inplace=True), *deconv(coarse, fine, norm if index else "none", kernel)]
        return layers
