"""One pass over a real and a fake batch together, wherever that gives what two passes give."""

import torch
from torch import Tensor, nn

from bench.nets.layers import ToMaps, ToVectors
from bench.nets.resnet import Residual, SumOverPixels
from bench.ops.elu import ELU
from bench.ops.linear import Linear

PER_SAMPLE = {
    *(nn.Sequential, Residual, nn.Flatten, ToMaps, ToVectors, SumOverPixels, nn.AvgPool2d),
    *(Linear, nn.Linear, nn.Conv2d, nn.GroupNorm, nn.LayerNorm, ELU, nn.LeakyReLU, nn.ReLU),
}
"""Layers without state that treat each sample alone. Batch norm, spectral norm and any subclass are not among them."""


def _per_sample(layer: nn.Module) -> bool:
    """A hook can do anything; `torch.nn.utils.spectral_norm` is one."""
    return type(layer) in PER_SAMPLE and not (layer._forward_pre_hooks or layer._forward_hooks)


def joint_forward(network: nn.Module, real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
    """Apart if either needs a gradient, which a joint pass would compute for both."""
    if real.requires_grad or fake.requires_grad or not all(map(_per_sample, network.modules())):
        return network(real), network(fake)
    first, second = network(torch.cat([real, fake])).tensor_split([len(real)])
    return first, second
