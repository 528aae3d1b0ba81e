"""The minimax GAN of Goodfellow et al. (arXiv:1406.2661). Score: the logit.

It has the settings of `nsgan`, so that the two differ in G's loss alone. That loss saturates when D wins early, as a
D with batch norm may; `d_norm: none` holds D back.
"""

from torch import Tensor
from torch.nn.functional import softplus

from bench import Batch, Loss, Networks, Variant


def logistic(real: Tensor, fake: Tensor) -> Tensor:
    return softplus(-real).mean() + softplus(fake).mean()


class GAN(Variant):
    threshold = 0.0
    paper = {"optimizer": "sgd", "d_steps": 1, "d_norm": "none"}

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, fake = self.scores(nets, batch)
        return Loss(logistic(real, fake), scores=(real, fake))

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        return Loss(-softplus(nets.d(batch.fake)).mean())
