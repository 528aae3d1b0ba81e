"""Distances between all pairs of a batch, for kernels."""

import torch
from torch import Tensor

from bench.ops.precision import full_float32


def squared_distances(real: Tensor, fake: Tensor) -> Tensor:
    """Over the real samples and then the fake ones. Centred and in float32, since the terms nearly cancel."""
    with full_float32():
        points = torch.cat([real, fake]).flatten(1).float()
        points = points - points.mean(0)
        products = points @ points.T
        return (products.diagonal()[:, None] + products.diagonal() - 2 * products).clamp(min=0)
