"""The InfoGAN-style networks of Lucic et al. (arXiv:1711.10337), with tanh in place of their sigmoid."""

from torch import nn

from bench.nets.architecture import Architecture
from bench.nets.layers import Norm, ToMaps, ToVectors, conv, deconv, dense, leaky
from bench.ops.linear import Linear


class InfoGAN(Architecture):
    default_d_norm = "batch"
    g_norm = "batch"
    init_std = 0.02

    def down(self, outputs: int, norm: Norm) -> list[nn.Module]:
        width, base = self.width, self.shape[-1] // 4
        return [
            *conv(self.shape[0], width, "none"),
            leaky(),
            *conv(width, 2 * width, norm),
            leaky(),
            ToVectors(),
            *dense(2 * width * base**2, 16 * width, norm),
            leaky(),
            Linear(16 * width, outputs),
        ]

    def up(self, inputs: int, norm: Norm) -> list[nn.Module]:
        width, base = self.width, self.shape[-1] // 4
        return [
            *dense(inputs, 16 * width, norm),
            leaky(),
            *dense(16 * width, 2 * width * base**2, norm),
            leaky(),
            ToMaps(2 * width, base),
            *deconv(2 * width, width, norm),
            leaky(),
            *deconv(width, self.shape[0], "none"),
        ]
