"""The average of the generator's weights, which is scored in its place."""

import copy

import torch
from torch import Tensor, nn

from bench.settings import Average


class WeightAverage:
    def __init__(self, live: nn.Module, setting: float | Average, per_update: float, device: torch.device) -> None:
        self.network = copy.deepcopy(live).requires_grad_(False)
        self._live, self._setting, self._per_update = live, setting, per_update
        self._share = torch.zeros((), device=device)

    def follow_schedule(self, images: int) -> None:
        if isinstance(self._setting, Average):
            self._share.fill_(1 - self._setting.kept(images, self._per_update))

    def update(self) -> None:
        """The buffers are copied, and each evaluation then estimates them anew for the averaged weights."""
        averaged, live = list[Tensor](self.network.parameters()), list[Tensor](self._live.parameters())
        if isinstance(self._setting, Average):
            gaps = torch._foreach_sub(live, averaged)
            torch._foreach_mul_(gaps, self._share)
            torch._foreach_add_(averaged, gaps)
        else:
            torch._foreach_lerp_(averaged, live, 1 - self._setting)
        for own, other in zip(self.network.buffers(), self._live.buffers(), strict=True):
            own.copy_(other)
