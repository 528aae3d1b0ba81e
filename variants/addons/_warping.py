"""Affine maps of images that alias little: up by 2 with the sym6 wavelet, bilinear sampling, and down again."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import grid_sample

REVISION = 1
SYM6 = (
    *(0.015404109327027373, 0.0034907120842174702, -0.11799011114819057, -0.048311742585633),
    *(0.4910559419267466, 0.787641141030194, 0.3379294217276218, -0.07263752278646252),
    *(-0.021060292512300564, 0.04472490177066578, 0.0017677118642428036, -0.007800708325034148),
)
"""Daubechies's least asymmetric low-pass filter with six vanishing moments."""
MARGIN = len(SYM6) // 2 - 1
DELAY = sum(index * tap for index, tap in enumerate(SYM6)) / sum(SYM6) - (len(SYM6) - 1) / 2
"""How far the filter's weight lies from its middle, in fine pixels."""
BILINEAR, REFLECTION = 0, 2


class _Sample(torch.autograd.Function):
    """`grid_sample` has no second derivative, which R1 needs. It is linear, so that of its adjoint is itself."""

    @staticmethod
    def forward(context: Any, images: Tensor, grid: Tensor) -> Tensor:
        context.grid, context.shape = grid, images.shape
        return grid_sample(images, grid, "bilinear", "reflection", align_corners=False)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return _Adjoint.apply(gradient, context.grid, context.shape), None


class _Adjoint(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, gradient: Tensor, grid: Tensor, shape: torch.Size) -> Tensor:
        context.grid, images = grid, gradient.new_zeros(shape)
        backward = torch.ops.aten.grid_sampler_2d_backward
        return backward(gradient, images, grid, BILINEAR, REFLECTION, False, [True, False])[0]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return _Sample.apply(gradient, context.grid), None, None


def mirrored(positions: Tensor, side: int) -> Tensor:
    """Indices beyond the edges, reflected at them."""
    folded = positions % (2 * side)
    return folded.minimum(2 * side - 1 - folded)


class Warp(nn.Module):
    taps: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("taps", torch.tensor([0, *SYM6, 0]), persistent=False)

    def _filter(self, coarse: Tensor, fine: Tensor) -> Tensor:
        """The weight of each fine pixel in each coarse one."""
        return self.taps[(fine - 2 * coarse[:, None] + MARGIN + 1).clamp(0, len(SYM6) + 1)]

    def forward(self, images: Tensor, linear: Tensor, shift: Tensor) -> Tensor:
        """The point (x, y) of the result, from -1 to 1, shows the image at `linear` (x, y) + `shift`."""
        side = images.shape[-1]
        coarse = torch.arange(-MARGIN, side + MARGIN, device=images.device)
        fine, inner = torch.arange(-MARGIN, 2 * side + MARGIN, device=images.device), slice(MARGIN, -MARGIN)
        padding = (mirrored(coarse, side)[:, None] == coarse[inner]).to(images.dtype)
        up = self._filter(coarse, fine[inner]).T.to(images.dtype) @ padding * math.sqrt(2)
        down = self._filter(coarse[inner], fine).to(images.dtype) / math.sqrt(2)
        places = (fine.to(images.dtype) + 0.5 - DELAY) / side - 1
        rows = places[:, None] * linear[:, None, :, 1] + (shift[:, None] + DELAY / side)
        grid = rows[:, :, None] + (places[:, None] * linear[:, None, :, 0])[:, None]
        return down @ _Sample.apply(up @ (images @ up.T), grid) @ down.T
