"""A user's own generator and critic, which may be any modules: tried once, and fitted to what the losses expect."""

import copy
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.nn.utils import parametrize
from torch.nn.utils.parametrizations import spectral_norm

from bench.errors import Refused, first_line
from bench.nets import Architecture
from bench.nets.architecture import RESHAPING
from bench.nets.layers import WEIGHTED
from bench.plugins.labels import labelled

ROWS = 8
KEEPS_LAYOUT = "_bench_keeps_layout"
"""Marks a module that cannot take the channels-last layout, as one that calls `view` may not."""


class OtherShape(Refused):
    """A generator's samples have this shape, which is not the data's."""

    def __init__(self, message: str, shape: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.shape = shape


def to_channels_last(network: nn.Module) -> None:
    """Only tensors of four axes have that layout."""
    if not getattr(network, KEEPS_LAYOUT, False):
        for tensor in (*network.parameters(recurse=False), *network.buffers(recurse=False)):
            if tensor.ndim == 4:
                tensor.data = tensor.data.to(memory_format=torch.channels_last)
        for child in network.children():
            to_channels_last(child)


def _contiguous(network: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(each.contiguous() if isinstance(each, Tensor) else each for each in inputs)


def _flattened(critic: nn.Module, inputs: tuple[Any, ...], scores: Tensor) -> Tensor:
    return scores.flatten()


def _passed(design: Architecture, network: nn.Module, inputs: Tensor) -> Any:
    with labelled(network, torch.arange(ROWS) % design.classes if design.classes else None), torch.enable_grad():
        return network(inputs)


def _tried(design: Architecture, place: str, network: object, inputs: Tensor) -> Tensor:
    """What a copy gives. This also settles the network's layout."""
    if not isinstance(network, nn.Module):
        raise Refused(f"{place} returns a {type(network).__name__}; return an nn.Module")
    try:
        if any(map(is_lazy, network.parameters())):
            _passed(design, network, inputs)
        outputs = _passed(design, trial := copy.deepcopy(network), inputs)
    except Exception as error:
        remedy = "; take the noise's size from `self.latent`, or set `default_latent`"
        raise Refused(
            f"{place} fails on an input of shape {tuple(inputs.shape)}, for samples of shape {design.shape}: "
            f"{first_line(error)}{remedy * place.startswith('`generator`')}"
        ) from error
    if not isinstance(outputs, Tensor):
        raise Refused(f"{place} gives a {type(outputs).__name__}; give one tensor")
    try:
        to_channels_last(trial)
        _passed(design, trial, inputs.contiguous(memory_format=torch.channels_last) if inputs.ndim == 4 else inputs)
    except RuntimeError:
        setattr(network, KEEPS_LAYOUT, True)
        network.register_forward_pre_hook(_contiguous)
    return outputs


def _ends_in(outputs: Tensor, name: str) -> bool:
    node = outputs.grad_fn
    while node and node.name().startswith(RESHAPING):
        node = node.next_functions[0][0]
    return bool(node and node.name().startswith(name))


def _reach(design: Architecture, generator: nn.Module, z: Tensor) -> tuple[float, float]:
    """The least and the most that it gives with large random weights, which drive it to its limits."""
    trial, found = copy.deepcopy(generator), []
    for _ in range(4):
        for weight in trial.parameters():
            nn.init.normal_(weight)
        found.append(_passed(design, trial, z).detach().nan_to_num())
    return torch.stack(found).min().item(), torch.stack(found).max().item()


def _fit_generator(design: Architecture, place: str, generator: nn.Module) -> None:
    samples = _tried(design, place, generator, z := torch.randn(ROWS, design.latent))
    if samples.shape[1:] != design.shape or len(samples) != ROWS:
        raise OtherShape(
            f"{place} gives samples of shape {tuple(samples.shape)}, where a batch of the data has the shape "
            f"{(ROWS, *design.shape)}; build it from `self.shape`, or set the data's `size` and `channels`",
            tuple(samples.shape[1:]),
        )
    if design.takes == "points" or _ends_in(samples, "Tanh"):
        return
    if _ends_in(samples, "Sigmoid"):
        raise Refused(f"{place} ends in a sigmoid, and images are in [-1, 1]; end it in tanh")
    least, most = _reach(design, generator, z)
    if least >= 0 or (design.bounded and max(-least, most) > 1.001):
        raise Refused(
            f"{place} can give values from {least:.3g} to {most:.3g}, and images are in [-1, 1]; end it in tanh"
            + ", or set `bounded = False` for a linear output" * (least < 0)
        )


def _has_spectral_norm(layer: nn.Module) -> bool:
    return parametrize.is_parametrized(layer, "weight") or hasattr(layer, "weight_orig")


def _fit_critic(design: Architecture, place: str, critic: nn.Module) -> None:
    scores = _tried(design, place, critic, torch.rand(ROWS, *design.shape) * 2 - 1)
    if scores.shape[:1] != (ROWS,) or scores.numel() != ROWS:
        raise Refused(
            f"{place} gives scores of shape {tuple(scores.shape)} for {ROWS} samples; give one for each, "
            "as `scores.flatten(1).mean(1)` does"
        )
    if _ends_in(scores, "Sigmoid"):
        raise Refused(f"{place} ends in a sigmoid, and the losses take a raw score; remove it")
    if scores.ndim > 1:
        critic.register_forward_hook(_flattened)


def _normalise(critic: nn.Module) -> None:
    """Unless it has seen to that itself."""
    layers = [layer for layer in critic.modules() if isinstance(layer, WEIGHTED)]
    for layer in () if any(map(_has_spectral_norm, layers)) else layers:
        spectral_norm(layer)


def _check_norm(family: type[Architecture], design: Architecture) -> None:
    """Tables would name a norm that the critic does not have. One that reads it cannot be built without it."""
    if design.d_norm in (family.default_d_norm, "spectral"):
        return
    del vars(without := copy.copy(design))["d_norm"]
    with suppress(AttributeError):
        family.critic(without)
        raise Refused(
            f"`critic` of {family.__name__} never reads `self.d_norm`, so it cannot have `d_norm: {design.d_norm}`; "
            f"build its layers from that, or set `d_norm: {family.default_d_norm}` in the variant's entry"
        )


def _fitted(family: type[Architecture], method: str) -> Callable[[Architecture], nn.Module]:
    def build(design: Architecture) -> nn.Module:
        network, fit = getattr(family, method)(design), _fit_critic if method == "critic" else _fit_generator
        with torch.random.fork_rng([]):
            fit(design, f"`{method}` of {family.__name__}", network)
            if method == "critic":
                _check_norm(family, design)
        if method == "critic" and design.d_norm == "spectral":
            _normalise(network)
        return network

    return build


def _adopted(family: type[Architecture]) -> type[Architecture]:
    own = [name for name in ("generator", "critic") if not getattr(family, name).__module__.startswith("bench.")]
    methods = {name: _fitted(family, name) for name in own}
    return type(family.__name__, (family,), methods | {"__module__": family.__module__}) if own else family


adopted = cast(Callable[[type[Architecture]], type[Architecture]], cache(_adopted))
"""The family, with those of its networks fitted that the user builds whole."""
