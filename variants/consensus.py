"""Consensus optimisation, by Mescheder, Nowozin and Geiger (arXiv:1705.10461). Score: the logit.

Both players step at once along v + γ ∇½‖v‖², where v holds their non-saturating gradients.
Departure: γ is 1 on images, where the paper's 10 learns several times more slowly.
"""

import torch
from torch.nn.functional import softplus

from bench import Batch, Loss, Networks, Phase
from bench.plugins.settings import Training
from bench.settings import NonNegative

from .gan import logistic
from .nsgan import NSGAN


class Consensus(NSGAN):
    per_sample = False
    defaults = {"optimizer": "rmsprop", "lr": 1e-4, "d_norm": "none"}
    point_defaults = {"gamma": 10.0}
    paper = {**defaults, "gamma": 10.0, "latent": 256}
    paper_on_points = paper | {"latent": 16}

    gamma: NonNegative = 1.0

    def objection(self, training: Training, batch_size: int) -> str | None:
        own = [
            name for name in ("d_loss", "joint_loss", "phases") if getattr(type(self), name) != getattr(Consensus, name)
        ]
        return (
            "overrides `d_loss`, which the joint step never calls; override `joint_loss`" if own == ["d_loss"] else None
        )

    def phases(self, d_steps: int) -> list[Phase]:
        """Critic steps beyond the first are plain ones, ahead of the joint step."""
        return [Phase(self.d_loss, ("d",), d_steps - 1), Phase(self.joint_loss, ("d", "g"))]

    def joint_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, fake = self.scores(nets, batch)
        d_loss, g_loss = logistic(real, fake), softplus(-fake).mean()
        d_weights, g_weights = list(nets.d.parameters()), list(nets.g.parameters())
        field = torch.autograd.grad(d_loss, d_weights, create_graph=True, materialize_grads=True)
        field += torch.autograd.grad(g_loss, g_weights, create_graph=True, materialize_grads=True)
        # v is the gradient of no single loss, so it enters through a term that is linear in the weights.
        linear = [(v.detach() * weight).sum() for v, weight in zip(field, d_weights + g_weights, strict=True)]
        half_norm = torch.stack([v.square().sum() for v in field]).sum() / 2
        value = torch.stack(linear).sum() + self.gamma * half_norm
        return Loss(value, (real, fake), d_loss=d_loss, g_loss=g_loss, field_norm=(2 * half_norm).sqrt())
