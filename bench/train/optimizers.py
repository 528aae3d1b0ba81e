"""Optimisers in their fastest form, fused where PyTorch has a kernel and safe to capture, and their rates."""

import math
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn, optim

from bench.plugins.settings import Training


def make_optimizer(
    parameters: Iterable[nn.Parameter], training: Training, network: str, device: torch.device
) -> optim.Optimizer:
    """All of these start from a state of zeros, which `make_state` relies on."""
    cuda, fused = device.type == "cuda", device.type != "meta"
    rate: float | Tensor = training.rate(network)
    if cuda and training.decay != "none":
        # A graph would keep a plain number as it was at capture.
        rate = torch.tensor(rate, device=device)
    match training.optimizer:
        case "adam":
            return optim.Adam(parameters, rate, training.betas, fused=fused, capturable=cuda)
        case "adamax":
            return optim.Adamax(parameters, rate, training.betas, foreach=True, capturable=cuda)
        case "rmsprop":
            return optim.RMSprop(parameters, rate, foreach=True, capturable=cuda)
        case "sgd":
            return optim.SGD(parameters, rate, momentum=training.betas[0], fused=fused)


def make_state(optimizer: optim.Optimizer) -> None:
    """PyTorch makes a weight's state at its first gradient, which may come only after a checkpoint was loaded."""
    weights = [weight for weight in optimizer.param_groups[0]["params"] if weight.requires_grad]
    for weight in weights:
        weight.grad = torch.zeros_like(weight)
    optimizer.step()
    optimizer.zero_grad()
    for state in optimizer.state.values():
        for tensor in state.values():
            tensor.zero_()


def decay_factor(training: Training, g_steps: int) -> float:
    """It depends on the updates done and not on the run's length, so a shorter run is a prefix of a longer one."""
    if training.decay == "none" or training.decay_steps is None:
        return 1.0
    if training.decay == "halving":
        return 0.5 ** (g_steps // training.decay_steps)
    done = min(g_steps / training.decay_steps, 1)
    return 1 - done if training.decay == "linear" else (1 + math.cos(math.pi * done)) / 2


def set_rates(optimizers: Mapping[str, optim.Optimizer], training: Training, g_steps: int) -> None:
    for network, optimizer in optimizers.items():
        rate, group = training.rate(network) * decay_factor(training, g_steps), optimizer.param_groups[0]
        group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate
