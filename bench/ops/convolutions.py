"""Inception's convolutions in their fastest forms for a CPU. Each computes what the plain one does, up to rounding."""

import math

import torch
from torch import Tensor, nn

LONG_KERNEL = 7
"""From this length the frequency domain is faster."""


class Packed:
    """A convolution and perhaps a ReLU as one oneDNN call, on weights that are laid out once for each input shape.

    PyTorch's own dispatch would lay them out in each call, and on one thread it gives the 1x1 convolutions to a kernel
    of half the speed.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor | None, padding: tuple, stride: tuple, groups: int, relu: bool
    ) -> None:
        self._weight, self._bias, self._activation = weight, bias, "relu" if relu else "none"
        self._geometry, self._packed = (padding, stride, (1, 1), groups), dict[torch.Size, Tensor]()

    def __call__(self, maps: Tensor) -> Tensor:
        mkldnn = torch.ops.mkldnn
        if (weight := self._packed.get(maps.shape)) is None:
            weight = mkldnn._reorder_convolution_weight(self._weight, *self._geometry, maps.shape)
            self._packed = {maps.shape: weight}
        return mkldnn._convolution_pointwise(maps, weight, self._bias, *self._geometry, self._activation, [], "")


def fourier_factors(side: int, kernel: int) -> tuple[Tensor, Tensor, Tensor]:
    """B, G and A, such that A(Gw ⊙ Bx) is x correlated with w, at the padding that keeps its length.

    They are a real Fourier transform. A complex product takes three real ones, since over the phases 0, π/3 and 2π/3
    the sum of cos(a + φ) cos(b + φ) cos(c − 2φ) is ¾ cos(a + b + c).
    """
    period, terms = side + kernel // 2, []
    for frequency in range(period // 2 + 1):
        phases, weight = ([0.0], 1.0) if 2 * frequency % period == 0 else ([0, math.pi / 3, 2 * math.pi / 3], 8 / 3)
        terms += [(2 * math.pi * frequency / period, phase, weight / period) for phase in phases]
    omega, phase, scale = torch.tensor(terms, dtype=torch.float64).T[..., None]
    places, taps = torch.arange(side), torch.arange(kernel) - kernel // 2
    return (phase - omega * places).cos(), (phase + omega * taps).cos(), (scale * (omega * places - 2 * phase).cos()).T


class FourierConv:
    """A convolution of stride 1 and a ReLU, with the kernel's long axis done in the frequency domain.

    A row of 17 takes 29 products for each pair of channels, where a kernel of 7 takes 119.
    """

    def __init__(self, conv: nn.Conv2d, side: int) -> None:
        assert conv.bias is not None
        self._upright, self._bias = conv.kernel_size[0] > conv.kernel_size[1], conv.bias
        weight = conv.weight.mT if self._upright else conv.weight
        into, taps, back = fourier_factors(side, weight.shape[-1])
        self._into, self._back = into.float(), back.float().contiguous()
        grouped = torch.einsum("ft,oiht->foih", taps, weight.double()).flatten(0, 1)[..., None].float().contiguous()
        self._products = Packed(grouped, None, (weight.shape[2] // 2, 0), (1, 1), len(into), relu=False)

    def __call__(self, maps: Tensor) -> Tensor:
        rows = (maps.mT if self._upright else maps).permute(0, 2, 3, 1)
        count, height, width, channels = rows.shape
        spectra = torch.bmm(self._into.expand(count * height, -1, -1), rows.reshape(-1, width, channels))
        products = self._products(spectra.view(count, height, 1, -1).permute(0, 3, 1, 2))
        spectra = products.permute(0, 2, 3, 1).reshape(count * height, len(self._into), -1)
        rows = torch.bmm(self._back.expand(count * height, -1, -1), spectra).add_(self._bias).relu_()
        maps = rows.view(count, height, width, -1).permute(0, 3, 1, 2)
        return (maps.mT if self._upright else maps).contiguous(memory_format=torch.channels_last)


def fastest(conv: nn.Conv2d, side: int) -> Packed | FourierConv:
    """The convolution and a ReLU, for square maps of this side. All of Inception's long kernels keep the side."""
    if max(conv.kernel_size) >= LONG_KERNEL:
        return FourierConv(conv, side)
    return Packed(conv.weight, conv.bias, tuple(conv.padding), conv.stride, 1, relu=True)
