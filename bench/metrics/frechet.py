"""The Fréchet distance between Gaussians fitted to features, in float64."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

BLOCK = 4096


def _rounding_level(eigenvalues: np.ndarray) -> float:
    """Below this an eigenvalue is rounding error, which a square root would magnify."""
    return float(eigenvalues.max(initial=0) * np.finfo(np.float64).eps * 16)


@dataclass(frozen=True)
class Moments:
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> "Moments":
        mean = features.mean(0, dtype=np.float64)
        scatter = np.zeros((len(mean), len(mean)))
        for start in range(0, len(features), BLOCK):
            centred = features[start : start + BLOCK] - mean
            scatter += centred.T @ centred
        return cls(mean, scatter / (len(features) - 1))

    @cached_property
    def factor(self) -> np.ndarray:
        """F with F Fᵀ = covariance, with as many columns as the covariance has rank: Cholesky's, with pivots."""
        from scipy.linalg.lapack import dpstrf

        lower, pivots, rank, _ = dpstrf(self.covariance, lower=True)
        return np.tril(lower)[np.argsort(pivots), :rank]


def frechet_distance(real: Moments, fake: Moments) -> float:
    """Squared, as FID is. C₁C₂ has the eigenvalues of the symmetric Fᵀ C₂ F, so no complex root arises."""
    values = np.linalg.eigvalsh(real.factor.T @ fake.covariance @ real.factor)
    shared = np.sqrt(values[values > _rounding_level(values)]).sum()
    traces = real.covariance.trace() + fake.covariance.trace()
    return max(float(np.square(real.mean - fake.mean).sum() + traces - 2 * shared), 0.0)


def frechet_between(real: np.ndarray, fake: np.ndarray) -> float:
    """Of two sets of features. Centred rows factor a covariance, so few samples need no large matrix."""
    if max(len(real), len(fake)) > real.shape[1]:
        return frechet_distance(Moments.of(real), Moments.of(fake))
    means = [side.mean(0, dtype=np.float64) for side in (real, fake)]
    first, second = ((side - mean) / np.sqrt(len(side) - 1) for side, mean in zip((real, fake), means, strict=True))
    squares = sum(np.square(each).sum() for each in (means[0] - means[1], first, second))
    return max(float(squares - 2 * np.linalg.norm(first @ second.T, "nuc")), 0.0)
