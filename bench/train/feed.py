"""Real batches from one array, in an order that depends only on the seed and the epoch."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from bench.data.dataset import Subset

DEVICE_SHARE = 0.5
"""The data moves to a GPU if it takes less than this share of the free memory."""
CHUNK_BYTES = 2**26
"""It moves in parts of this size. An array on the host that is larger than one part is read ahead."""
AHEAD = 4
"""Batches."""
FLIP_STREAM = 1
"""Sets the draws for `flip` apart from those for the order, which stays as it is without it."""


def to_float(samples: Tensor) -> Tensor:
    """Images from 0..255 to [-1, 1]; points as they are."""
    return samples / 127.5 - 1 if samples.dtype == torch.uint8 else samples


def _moved(data: Subset, like: Tensor) -> Tensor:
    samples, rows = like.new_empty(len(data), *like.shape[1:]), max(CHUNK_BYTES // data.array[0].nbytes, 1)
    for start in range(0, len(data), rows):
        samples[start : start + rows].copy_(torch.from_numpy(data[start : start + rows]))
    return samples


class _Reader:
    """Reads the next batches on a thread, so that training never waits for the disk. It ends with this object."""

    def __init__(self, array: np.ndarray, like: Tensor) -> None:
        self._array, self._like, self._thread = array, like, ThreadPoolExecutor(1, "feed")
        self._waiting: dict[bytes, tuple[Tensor, Future[np.ndarray]]] = {}

    def _start(self, rows: np.ndarray) -> tuple[Tensor, Future[np.ndarray]]:
        # Pinned here, as a call to CUDA from another thread would spoil a capture.
        batch = torch.empty(self._like.shape, dtype=self._like.dtype, pin_memory=self._like.is_cuda)
        # With this mode, `take` writes straight into `out`, and lets go of the interpreter while it does.
        return batch, self._thread.submit(np.take, self._array, rows, 0, batch.numpy(), "clip")

    def read(self, batches: list[np.ndarray]) -> Tensor:
        """The first of these batches. The others are begun."""
        self._waiting = {rows.tobytes(): self._waiting.get(rows.tobytes()) or self._start(rows) for rows in batches}
        batch, reading = self._waiting[batches[0].tobytes()]
        reading.result()
        return batch


class Feed:
    """Fills `batch` and `labels` in place, so that a captured graph always reads the current samples."""

    def __init__(
        self,
        data: Subset,
        batch_size: int,
        seed: int,
        device: torch.device,
        labelled: bool = False,
        share: slice = slice(None),
    ) -> None:
        """`share` is this replica's part of each batch."""
        self.batches_per_epoch = len(data) // batch_size
        self._batch_size, self._seed, self._share, self._data = batch_size, seed, range(batch_size)[share], data
        shape, dtype = (len(self._share), *data.array.shape[1:]), torch.from_numpy(data[:1]).dtype
        self.batch = torch.zeros(shape, dtype=dtype, device=device)
        self.labels = torch.zeros(len(self._share), dtype=torch.int64, device=device) if labelled else None
        size = data.array[0].nbytes * len(data)
        fits = device.type == "cuda" and size < DEVICE_SHARE * torch.cuda.mem_get_info()[0]
        self._samples = _moved(data, self.batch) if fits else None
        streams = not fits and size > CHUNK_BYTES and data.array.flags.c_contiguous
        self._reader = _Reader(data.array, self.batch) if streams else None
        self._epoch, self._rows = -1, data.rows
        self._order = self._mirrored = self._labels = torch.empty(0)

    def _begin(self, epoch: int) -> None:
        order, device = np.random.default_rng([self._seed, epoch]).permutation(len(self._data)), self.batch.device
        self._epoch, self._rows = epoch, self._data.rows[order]
        if self._samples is not None:
            self._order = torch.from_numpy(order).to(device)
        if self.labels is not None:
            assert self._data.labels is not None
            self._labels = torch.from_numpy(self._data.labels[self._rows].astype(np.int64)).to(device)
        if self._data.flip:
            mirrored = np.random.default_rng([self._seed, epoch, FLIP_STREAM]).random((len(order), 1, 1, 1)) < 0.5
            self._mirrored = torch.from_numpy(mirrored).to(device)

    def _places(self, index: int) -> slice:
        return slice(index * self._batch_size + self._share.start, index * self._batch_size + self._share.stop)

    def load(self, step: int) -> None:
        """Load the batch of the discriminator update with this index."""
        epoch, index = divmod(step, self.batches_per_epoch)
        if epoch != self._epoch:
            self._begin(epoch)
        places = self._places(index)
        if self._samples is not None:
            torch.index_select(self._samples, 0, self._order[places], out=self.batch)
        elif self._reader:
            coming = range(index, min(index + 1 + AHEAD, self.batches_per_epoch))
            self.batch.copy_(self._reader.read([self._rows[self._places(each)] for each in coming]), non_blocking=True)
        else:
            self.batch.copy_(torch.from_numpy(self._data.array[self._rows[places]]))
        if self.labels is not None:
            self.labels.copy_(self._labels[places])
        if self._data.flip:
            torch.where(self._mirrored[places], self.batch.flip(-1), self.batch, out=self.batch)
