"""A network's next optimiser steps, taken on copies, so that a loss can be differentiated through them."""

from typing import Any

import torch
from torch import Tensor, optim
from torch.func import functional_call

from bench.plugins.variant import Networks

REVISION = 1
"""Part of the run ids of users' files that import this module."""
TINY = 1e-20
"""Under each square root, whose slope at 0 is infinite."""


class Lookahead:
    """Call it like the network. `step` moves the copy as the real optimiser would, and changes nothing real."""

    def __init__(self, nets: Networks, name: str) -> None:
        self._network, self._optimizer = nets[name], nets.optimizers[name]
        self._buffers = {key: buffer.clone() for key, buffer in self._network.named_buffers()}
        self.weights: dict[str, Tensor] = dict(self._network.named_parameters())
        self._states = {key: dict(self._optimizer.state.get(weight, {})) for key, weight in self.weights.items()}

    def __call__(self, *inputs: Tensor) -> Tensor:
        return functional_call(self._network, (self.weights, self._buffers), inputs)

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, list(self.weights.values()), create_graph=True, materialize_grads=True)
        rate = self._optimizer.param_groups[0]["lr"]
        self.weights = {
            key: weight - rate * self._direction(gradient, self._states[key])
            for (key, weight), gradient in zip(self.weights.items(), gradients, strict=True)
        }

    def _direction(self, gradient: Tensor, state: dict[str, Any]) -> Tensor:
        """The update rules of torch.optim, without any operation in place."""
        settings = self._optimizer.param_groups[0]

        def average(name: str, value: Tensor, keep: float) -> Tensor:
            state[name] = keep * state.get(name, 0) + (1 - keep) * value
            return state[name]

        if isinstance(self._optimizer, optim.SGD):
            state["momentum_buffer"] = settings["momentum"] * state.get("momentum_buffer", 0) + gradient
            return state["momentum_buffer"]
        if isinstance(self._optimizer, optim.RMSprop):
            squares = average("square_avg", gradient.square(), settings["alpha"])
            return gradient / ((squares + TINY).sqrt() + settings["eps"])
        (first, second), step = settings["betas"], state.get("step", 0) + 1
        state["step"] = step
        mean = average("exp_avg", gradient, first) / (1 - first**step)
        if isinstance(self._optimizer, optim.Adamax):
            state["exp_inf"] = (gradient.abs() + settings["eps"]).clamp(min=second * state.get("exp_inf", 0))
            return mean / state["exp_inf"]
        squares = average("exp_avg_sq", gradient.square(), second) / (1 - second**step)
        return mean / ((squares + TINY).sqrt() + settings["eps"])
