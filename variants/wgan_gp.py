"""WGAN with the gradient penalty of Gulrajani et al. (arXiv:1704.00028). Score: the critic's output.

On points, λ and the betas are those of the authors' 2-D code. Departure there: five times its rate.
"""

from bench import Batch, Loss, Networks
from bench.settings import NonNegative

from ._slopes import between, unit_slope_penalty
from ._wasserstein import Wasserstein


class WGANGP(Wasserstein):
    defaults = {"lr": 1e-4, "betas": (0.0, 0.9), "d_steps": 5, "d_norm": "none"}
    point_defaults = {"penalty": 0.1, "lr": 5e-4, "betas": (0.5, 0.9)}
    paper = {**defaults, "optimizer": "adam", "penalty": 10.0}
    paper_on_points = paper | {"penalty": 0.1, "betas": (0.5, 0.9), "latent": 2}

    penalty: NonNegative = 10.0

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        critic = super().d_loss(nets, batch)
        penalty = unit_slope_penalty(nets.d, between(batch))
        return Loss(critic.value + self.penalty * penalty, critic.scores, gradient_penalty=penalty)
