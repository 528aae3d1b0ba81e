"""Real batches from one array, in an order that depends only on the seed and the epoch."""

import numpy as np
import torch
from torch import Tensor

from bench.data.dataset import Subset

DEVICE_SHARE = 0.5
"""The data moves to a GPU if it takes less than this share of the free memory."""
FLIP_STREAM = 1
"""Sets the draws for `flip` apart from those for the order, which stays as it is without it."""


def to_float(samples: Tensor) -> Tensor:
    """Images from 0..255 to [-1, 1]; points as they are."""
    return samples / 127.5 - 1 if samples.dtype == torch.uint8 else samples


class Feed:
    """Fills `batch` in place, so that a captured graph always reads the current samples."""

    def __init__(self, data: Subset, batch_size: int, seed: int, device: torch.device) -> None:
        self.batches_per_epoch = len(data) // batch_size
        self._batch_size, self._seed = batch_size, seed
        self._array, self._rows, self._flip = data.array, data.rows, data.flip
        self._samples: Tensor | None = None
        if device.type == "cuda" and data.array[0].nbytes * len(data) < DEVICE_SHARE * torch.cuda.mem_get_info()[0]:
            self._samples, self._rows = torch.from_numpy(data[:]).to(device), np.arange(len(data))
        dtype = torch.from_numpy(data[:1]).dtype
        self.batch = torch.zeros((batch_size, *data.array.shape[1:]), dtype=dtype, device=device)
        self._epoch, self._order, self._mirrored = -1, torch.empty(0), torch.empty(0)

    def _begin(self, epoch: int) -> None:
        order = torch.from_numpy(np.random.default_rng([self._seed, epoch]).permutation(self._rows))
        self._epoch, self._order = epoch, order if self._samples is None else order.to(self._samples.device)
        if self._flip:
            mirrored = np.random.default_rng([self._seed, epoch, FLIP_STREAM]).random((len(order), 1, 1, 1)) < 0.5
            self._mirrored = torch.from_numpy(mirrored).to(self.batch.device)

    def load(self, step: int) -> None:
        """Load the batch of the discriminator update with this index."""
        epoch, index = divmod(step, self.batches_per_epoch)
        if epoch != self._epoch:
            self._begin(epoch)
        places = slice(index * self._batch_size, (index + 1) * self._batch_size)
        if self._samples is None:
            self.batch.copy_(torch.from_numpy(self._array[self._order[places].numpy()]))
        else:
            torch.index_select(self._samples, 0, self._order[places], out=self.batch)
        if self._flip:
            torch.where(self._mirrored[places], self.batch.flip(-1), self.batch, out=self.batch)
