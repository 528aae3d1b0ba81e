"""A GPU without a GPU: tensors that have no values, and that tell Python code that they are on `cuda:0`.

They are meta tensors, so our code and torch.optim take their CUDA branches, while shapes and devices are checked by
torch. Its own FakeTensor cannot go backward on CUDA without a driver. No kernel runs, and autocast casts nothing.
"""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

CUDA, META, aten = torch.device("cuda", 0), torch.device("meta"), torch.ops.aten
ANSWERS = {Tensor.device.__get__: CUDA, Tensor.is_cuda.__get__: True, Tensor.is_meta.__get__: False}
FROM_HOST = torch.tensor, torch.as_tensor, Tensor.new_tensor
MAY_MIX = aten.copy_.default, aten.index.Tensor, aten.index_put_.default
DRIVER = {
    "mem_get_info": lambda *_: (2**30, 2**30),
    "get_rng_state": lambda *_: torch.zeros(16, dtype=torch.uint8),
    "set_rng_state": lambda *_: None,
    "is_current_stream_capturing": lambda: False,
    "is_bf16_supported": lambda *_, **__: True,
}


class DeviceFault(AssertionError):
    pass


def _placed(value):
    names_a_device = isinstance(value, str | torch.device) and str(value).partition(":")[0] == "cuda"
    return META if names_a_device else value


class _Devices(TorchFunctionMode):
    def __init__(self, rules):
        super().__init__()
        self.rules = rules

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = options or {}
        if function in ANSWERS and arguments[0].is_meta:
            return ANSWERS[function]
        if function is torch.device:
            return function(*arguments, **options)
        if function is Tensor.cuda:
            return arguments[0].to(META)
        if function in FROM_HOST and self.rules.in_step and not isinstance(arguments[-1], Tensor):
            raise DeviceFault(f"a tensor on the CPU: {function.__name__} makes one of Python's numbers")
        # An optimiser's constructor checks the sign of a rate that is on the device.
        if function.__name__ in ("ge", "lt") and hasattr(arguments[0], "first_value") and not self.rules.in_step:
            return function(torch.tensor(arguments[0].first_value), *arguments[1:])
        result = function(*map(_placed, arguments), **{name: _placed(value) for name, value in options.items()})
        if function is torch.tensor and isinstance(arguments[0], float):
            result.first_value = arguments[0]
        return result


class _Rules(TorchDispatchMode):
    """Nothing reads the device. A step, which a graph will replay, does not touch the CPU at all."""

    in_step = False
    operations = 0
    """On the device, in steps."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options = options or {}
        tensors = [each for each in tree_leaves((arguments, options)) if isinstance(each, Tensor)]
        on_host = [each for each in tensors if not each.is_meta]
        if len(on_host) < len(tensors):
            self.operations += self.in_step
            to_host = options.get("device", META) not in (META, None) or (
                function is aten.copy_.default and not arguments[0].is_meta
            )
            if to_host or torch.Tag.data_dependent_output in function.tags:
                raise DeviceFault(f"a read to the host: {function}")
            if function not in MAY_MIX and any(each.ndim for each in on_host):
                raise DeviceFault(f"a tensor on the CPU meets one on the device: {function}")
        # Fused optimisers work in place, and not all have a meta kernel.
        result = None if str(function).startswith("aten._fused_") else function(*arguments, **options)
        if self.in_step and (on_host or (isinstance(result, Tensor) and not result.is_meta)):
            raise DeviceFault(f"a tensor on the CPU: {function}")
        return result

    def watching(self, step):
        def watched():
            with patch.object(self, "in_step", True):
                return step()

        return watched


@contextmanager
def fake_cuda():
    rules = _Rules()
    with (
        patch.multiple(torch.cuda, **DRIVER),
        patch("torch.cuda.amp.common.amp_definitely_not_available", lambda: False),
        _Devices(rules),
        rules,
    ):
        yield rules
