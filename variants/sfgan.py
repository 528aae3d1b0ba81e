"""SFGAN, by Kim et al. (2020): BEGAN with the simplified Fréchet distance as its reconstruction loss.

The moments are per value across the batch (Eq. 2), so the objective depends on the batch size.
Score: minus the mean reconstruction error, as for BEGAN, because the distance has no per-sample form.
"""

from torch import Tensor

from bench.metrics.sfd import simplified_frechet
from bench.settings import NonNegative, Positive

from .began import BEGAN


class SFGAN(BEGAN):
    per_sample = False
    paper = {**BEGAN.paper, "lr": 1e-3, "alpha": 12_288.0}
    paper_on_points = BEGAN.paper_on_points

    alpha: Positive = 12_288.0
    lambda_k: NonNegative = 0.001
    """The paper's. This distance is summed over the values, so it moves k faster than BEGAN's does."""

    def distance(self, samples: Tensor, rebuilt: Tensor) -> Tensor:
        return simplified_frechet(samples, rebuilt, self.alpha, eps=1e-8)
