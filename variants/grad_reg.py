"""The gradient-regularised GAN of Nagarajan and Kolter (arXiv:1706.04156). Score: the logit.

G plays the minimax loss, and also keeps small the gradient that it gives D's parameters.
Departures: a smaller η and a faster G. With the settings of the authors' 2-D code, D wins and G stalls.
"""

import torch

from bench import Batch, Loss, Networks
from bench.settings import NonNegative

from .gan import GAN, logistic


class GradReg(GAN):
    per_sample = False
    defaults = {"g_lr": 5e-4, "d_lr": 1e-4, "d_norm": "none"}
    paper = {"lr": 1e-4, "eta": 0.5, "latent": 256}
    paper_on_points = paper

    eta: NonNegative = 0.005

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        d_loss = logistic(*self.scores(nets, batch))
        gradients = torch.autograd.grad(d_loss, list(nets.d.parameters()), create_graph=True, materialize_grads=True)
        squared_norm = torch.stack([gradient.square().sum() for gradient in gradients]).sum()
        return Loss(self.eta * squared_norm - d_loss, d_gradient_norm=squared_norm.sqrt())
