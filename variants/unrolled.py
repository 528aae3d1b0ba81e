"""The unrolled GAN of Metz et al. (arXiv:1611.02163). Score: the logit.

G plays the minimax loss against D as it would be after `unroll` more steps of its own optimiser on the same
batch, and is differentiated through those steps.
"""

from bench import Batch, Loss, Networks
from bench.settings import Count
from bench.train.lookahead import Lookahead

from .gan import GAN, logistic


class Unrolled(GAN):
    per_sample = False
    defaults = {"d_norm": "none"}
    point_defaults = {"g_lr": 1e-3, "d_lr": 1e-4}
    paper_on_points = {**point_defaults, "unroll": 5, "latent": 256}

    unroll: Count = 5

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        future = Lookahead(nets, "d")
        for _ in range(self.unroll):
            future.step(logistic(future(batch.real), future(batch.fake)))
        return Loss(-logistic(future(batch.real), future(batch.fake)))
