"""A linear layer whose large products go to oneDNN on a CPU, where MKL's can be half as fast.

The choice depends on sizes alone, never on a timing, so that a resumed run computes the same.
"""

from typing import Any

import torch
from torch import Tensor, nn

from bench.ops.eager import takes_onednn

SMALLEST = 2**16
"""Weights in the smallest layer that gains."""


def _product(inputs: Tensor, weight: Tensor) -> Tensor:
    """inputs @ weight.T, differentiable to any order."""
    if torch.is_grad_enabled() and (inputs.requires_grad or weight.requires_grad):
        return _OnlyInputs.apply(inputs, [weight]) + _OnlyWeight.apply(weight, [inputs])
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, None, "none", [], "")


class _OnlyInputs(torch.autograd.Function):
    """The product, with its gradient for the inputs alone. In a list, the other factor is hidden from autograd."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: list[Tensor]) -> Tensor:
        ctx.save_for_backward(*weight)
        return _product(inputs, *weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _product(gradient, ctx.saved_tensors[0].T), None


class _OnlyWeight(torch.autograd.Function):
    """Zeros, with the product's gradient for the weight. As a node of its own, it is skipped for the idle player."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, inputs: list[Tensor]) -> Tensor:
        ctx.save_for_backward(*inputs)
        return weight.new_zeros(()).expand(len(inputs[0]), len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _product(gradient.T, ctx.saved_tensors[0].T), None


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight
        large = weight.numel() >= SMALLEST and input.dtype == torch.float32 and input.ndim == 2 and len(input) > 0
        if not (large and takes_onednn(input)) or torch.is_autocast_enabled("cpu"):
            return nn.functional.linear(input, weight, self.bias)
        product = _product(input, weight)
        return product if self.bias is None else product.add_(self.bias)
