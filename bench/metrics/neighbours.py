"""Distances between two sets of vectors, a block at a time, so that memory does not grow with their product."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

BLOCK = 2048


def squared_distances(
    first: np.ndarray, second: np.ndarray, device: torch.device
) -> Iterator[tuple[slice, slice, Tensor]]:
    """Blocks of the matrix, with their rows and columns. Of a set against itself, only the upper half."""
    # Centring spares float32 the cancellation in |a|² + |b|² - 2ab. Whole-numbered centres keep bytes exact.
    centre = torch.from_numpy(second[:BLOCK].mean(0, dtype=np.float64)).float().to(device)
    centre = centre.round() if second.dtype == np.uint8 else centre

    def blocks(vectors: np.ndarray, start: int) -> Iterator[tuple[slice, Tensor]]:
        for at in range(start, len(vectors), BLOCK):
            yield slice(at, at + BLOCK), torch.tensor(vectors[at : at + BLOCK], device=device) - centre

    for rows, left in blocks(first, 0):
        left_norms = left.square().sum(1, keepdim=True)
        for columns, right in blocks(second, rows.start if first is second else 0):
            block = torch.addmm(right.square().sum(1), left, right.T, alpha=-2)
            yield rows, columns, block.add_(left_norms).clamp_(min=0)


def nearest(first: np.ndarray, second: np.ndarray, count: int, device: torch.device) -> Tensor:
    """For each vector of `first`, the `count` smallest squared distances to `second`, in rising order."""
    best = torch.full((len(first), count), torch.inf, device=device)

    def merge(rows: slice, block: Tensor) -> None:
        candidates = block.topk(min(count, block.shape[1]), largest=False).values
        best[rows] = torch.cat([best[rows], candidates], 1).topk(count, largest=False).values

    for rows, columns, block in squared_distances(first, second, device):
        merge(rows, block)
        if first is second and rows != columns:
            merge(columns, block.T)
    return best
