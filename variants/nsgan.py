"""The non-saturating GAN of Goodfellow et al. (arXiv:1406.2661), which Hickey and Elsheimer ran."""

from torch.nn.functional import softplus

from bench import Batch, Loss, Networks

from .gan import GAN


class NSGAN(GAN):
    paper = {"optimizer": "sgd", "d_steps": 1, "d_norm": "none"}

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        return Loss(softplus(-nets.d(batch.fake)).mean())
