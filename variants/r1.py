"""The R1 penalty of Mescheder, Geiger and Nowozin (arXiv:1801.04406): γ/2 E‖∇D(real)‖². Score: the logit.

It has the optimiser of `nsgan`, and the γ of `rpgan`. D has no batch norm, as the penalty is per sample. The paper's
γ = 10 is for large images. The authors' code has no ½: its 10 is γ = 20.
"""

from bench import Batch, Loss, Networks
from bench.settings import NonNegative

from ._slopes import scores_and_slopes
from .gan import logistic
from .nsgan import NSGAN


class R1(NSGAN):
    defaults = {"d_norm": "none"}
    paper = {"optimizer": "rmsprop", "lr": 1e-4, "d_steps": 1, "gamma": 10.0, "ema": 0.999}
    paper_on_points = {"gamma": 10.0}

    gamma: NonNegative = 0.05

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        (real, slopes), fake = scores_and_slopes(nets.d, batch.real), nets.d(batch.fake)
        penalty = slopes.square().mean()
        return Loss(logistic(real, fake) + self.gamma / 2 * penalty, (real, fake), gradient_penalty=penalty)
