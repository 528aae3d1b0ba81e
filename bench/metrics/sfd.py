"""The simplified Fréchet distance of Kim et al. (2020): the Fréchet distance between diagonal Gaussians."""

from torch import Tensor

REVISION = 1
"""Part of the run ids of users' files that import this module."""
Diagonal = tuple[Tensor, Tensor]
"""The mean and the deviation of each value."""


def diagonal_distance(first: Diagonal, second: Diagonal, alpha: float = 1.0, eps: float = 0.0) -> Tensor:
    """Eq. 5."""
    return ((first[0] - second[0]).square().sum() + (first[1] - second[1]).square().sum() / alpha + eps).sqrt()


def simplified_frechet(first: Tensor, second: Tensor, alpha: float = 1.0, eps: float = 0.0) -> Tensor:
    """Between two batches, with moments across the batch axis (Eq. 2). `eps` keeps the gradients finite."""

    def moments(samples: Tensor) -> Diagonal:
        mean = samples.mean(0)
        return mean, ((samples - mean).square().mean(0) + eps).sqrt()

    return diagonal_distance(moments(first.float()), moments(second.float()), alpha, eps)
