"""Where our own operators may stand in for PyTorch's."""

import torch
from torch import Tensor
from torch.autograd import forward_ad


def is_eager_on_cpu(tensor: Tensor) -> bool:
    """They have no rules for `torch.func` or for forward-mode gradients."""
    return tensor.is_cpu and not torch._C._are_functorch_transforms_active() and forward_ad._current_level < 0
