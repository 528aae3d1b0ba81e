"""Inception's layers, rewritten for inference. They compute what the plain ones do, up to rounding."""

from collections.abc import Callable
from functools import partial, reduce

import torch
from torch import Tensor, fx, nn
from torch.nn.functional import avg_pool2d, conv2d
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models.inception import BasicConv2d

from bench.ops.convolutions import Packed, fastest
from bench.ops.eager import takes_onednn


class FoldedBlock(nn.Module):
    """A convolution with its batch norm folded in, and the ReLU."""

    def __init__(self, block: BasicConv2d) -> None:
        super().__init__()
        self.conv = fuse_conv_bn_eval(block.conv, block.bn)
        self._on_cpu: Callable[[Tensor], Tensor] | None = None

    def forward(self, maps: Tensor) -> Tensor:
        if not takes_onednn(maps):
            return self.conv(maps).relu_()
        self._on_cpu = self._on_cpu or fastest(self.conv, maps.shape[-1])
        return self._on_cpu(maps)


class PooledBlock(FoldedBlock):
    """An average pool and then a 1x1 block. The two commute, and after the convolution there are fewer channels."""

    def __init__(self, block: BasicConv2d, pool: Callable[[Tensor], Tensor]) -> None:
        super().__init__(block)
        self._pool = pool

    def forward(self, maps: Tensor) -> Tensor:
        weight, bias = self.conv.weight, self.conv.bias
        assert bias is not None
        if not takes_onednn(maps):
            return self._pool(conv2d(maps, weight)).add_(bias[:, None, None]).relu_()
        self._on_cpu = self._on_cpu or Packed(weight, None, (0, 0), (1, 1), 1, relu=False)
        return self._pool(self._on_cpu(maps)).add_(bias[:, None, None]).relu_()


def max_pool(maps: Tensor) -> Tensor:
    """3x3 at stride 2, an axis at a time. PyTorch's own also finds the indices, which takes most of its time."""
    for _ in range(2):
        maps = reduce(torch.maximum, (maps[..., 0:-2:2, :], maps[..., 1:-1:2, :], maps[..., 2::2, :])).mT
    return maps


class _Tracer(fx.Tracer):
    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, BasicConv2d) or super().is_leaf_module(module, name)


def folded(*layers: nn.Module) -> nn.Module:
    plain = nn.Sequential(*layers)
    network, pools = fx.GraphModule(plain, _Tracer().trace(plain)), {}
    for node in network.graph.nodes:
        layer = network.get_submodule(node.target) if node.op == "call_module" else None
        if node.target is avg_pool2d:
            (block,) = node.users
            pools[block] = partial(avg_pool2d, **node.kwargs)
            block.replace_input_with(node, node.args[0])
            network.graph.erase_node(node)
        elif isinstance(layer, BasicConv2d):
            network.set_submodule(node.target, PooledBlock(layer, pools[node]) if node in pools else FoldedBlock(layer))
        elif isinstance(layer, nn.MaxPool2d):
            node.op, node.target = "call_function", max_pool
    network.recompile()
    return network
