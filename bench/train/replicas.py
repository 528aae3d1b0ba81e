"""One run in several processes. Each takes a slice of the same batch, and they average once per phase."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, distributed

from bench.errors import InputError


class Replicas:
    """This process's place in the default process group.

    The noise comes from one stream that all share, and that goes on where a single process's would. Every other draw
    comes from a stream that the seed, the rank and the tick give. So all hold the same state, and any one's checkpoint
    serves all.
    """

    def __init__(self, count: int, batch_size: int, seed: int, device: torch.device) -> None:
        if not distributed.is_initialized() or distributed.get_world_size() != count:
            raise InputError(f"`replicas: {count}` needs a process group of that size; start it with `bench run`")
        self._count, self._rank, self._seed, self._device = count, distributed.get_rank(), seed, device
        size = batch_size // count
        self.share = slice(self._rank * size, (self._rank + 1) * size)
        self.noise = torch.Generator(device)
        self.noise.set_state(torch.cuda.get_rng_state(device) if device.type == "cuda" else torch.get_rng_state())

    def begin_tick(self, d_steps: int) -> None:
        seed = int(np.random.SeedSequence([self._seed, self._rank, d_steps]).generate_state(1, np.uint64)[0])
        torch.default_generator.manual_seed(seed)
        if self._device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, so that gradients keep their weights' strides: fused Adam on a CPU steps wrongly on others."""
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors]).div_(self._count)
        distributed.all_reduce(flat)
        parts = flat.split([tensor.numel() for tensor in tensors])
        torch._foreach_copy_(list(tensors), [part.view(each.shape) for part, each in zip(parts, tensors, strict=True)])
