"""Where our own operators may stand in for PyTorch's."""

from functools import cache

import torch
from torch import Tensor
from torch.autograd import forward_ad

PRIVATE = "_linear_pointwise", "_convolution_pointwise", "_reorder_convolution_weight"


def is_eager_on_cpu(tensor: Tensor) -> bool:
    """They have no rules for `torch.func`, for forward-mode gradients or for a compiler's trace."""
    if not tensor.is_cpu or torch.compiler.is_compiling():
        return False
    return not torch._C._are_functorch_transforms_active() and forward_ad._current_level < 0


@cache
def _has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and all(hasattr(torch.ops.mkldnn, name) for name in PRIVATE)


def takes_onednn(tensor: Tensor) -> bool:
    return is_eager_on_cpu(tensor) and _has_onednn()
