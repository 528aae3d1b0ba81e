"""An ELU from `exp`. PyTorch's takes `expm1`, which on a CPU can cost more than the convolution before it."""

from typing import Any

import torch
from torch import Tensor, nn

from bench.ops.eager import is_eager_on_cpu


class _FromExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor) -> Tensor:
        exact = torch.promote_types(inputs.dtype, torch.float32)
        outputs = inputs.clamp(max=0).to(exact).exp_().sub_(1).to(inputs.dtype).clamp_min_(inputs)
        ctx.save_for_backward(outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return torch.ops.aten.elu_backward(gradient, 1, 1, 1, True, *ctx.saved_tensors)


class ELU(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return _FromExp.apply(inputs) if is_eager_on_cpu(inputs) else nn.functional.elu_(inputs)
