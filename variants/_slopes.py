"""The discriminator's slope at its inputs, for gradient penalties.

No variant that uses it has batch norm in D by default. That would make one sample's score depend on the others,
and a penalty is per sample.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from bench import Batch
from bench.errors import Refused


def slopes_at(samples: Tensor, scores: Tensor) -> Tensor | None:
    """The norm of the scores' gradient over all of each sample's values, if they were computed from these samples."""
    if not scores.requires_grad:
        return None
    (gradient,) = torch.autograd.grad(scores.sum(), samples, create_graph=True, allow_unused=True)
    return None if gradient is None else gradient.flatten(1).norm(dim=1)


def scores_and_slopes(critic: Callable[[Tensor], Tensor], samples: Tensor) -> tuple[Tensor, Tensor]:
    samples = samples.detach().requires_grad_()
    if (slopes := slopes_at(samples, scores := critic(samples))) is None:
        raise Refused("D's scores have no gradient for the samples, so no slope; look for a detach() too many")
    return scores, slopes


def unit_slope_penalty(critic: Callable[[Tensor], Tensor], samples: Tensor) -> Tensor:
    return (scores_and_slopes(critic, samples)[1] - 1).square().mean()


def between(batch: Batch) -> Tensor:
    """A point on the line from each fake to its real sample."""
    return torch.lerp(batch.fake, batch.real, uniform_per_sample(batch.real))


def uniform_per_sample(samples: Tensor) -> Tensor:
    return samples.new_empty(len(samples), *[1] * (samples.ndim - 1)).uniform_()
