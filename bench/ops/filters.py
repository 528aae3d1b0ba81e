"""A fixed filter on each channel, for networks under a gradient penalty.

PyTorch takes a depthwise convolution's second derivative one channel at a time. Here every derivative is the filter
again, or its transpose.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv2d, conv_transpose2d


class _Filter(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(maps: Tensor, taps: Tensor, stride: int, padding: int, transposed: bool) -> Tensor:
        kernel = taps.to(maps.dtype).repeat(maps.shape[1], 1, 1, 1)
        return (conv_transpose2d if transposed else conv2d)(maps, kernel, None, stride, padding, groups=len(kernel))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        _, taps, ctx.stride, ctx.padding, ctx.transposed = inputs
        ctx.save_for_backward(taps)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return filtered(gradient, ctx.saved_tensors[0], ctx.stride, ctx.padding, not ctx.transposed), *[None] * 4


def filtered(maps: Tensor, taps: Tensor, stride: int, padding: int, transposed: bool) -> Tensor:
    """Each channel under one fixed filter. The stride must leave no row over."""
    return _Filter.apply(maps, taps, stride, padding, transposed)
