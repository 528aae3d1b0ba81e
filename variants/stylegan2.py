"""StyleGAN2, by Karras et al. (arXiv:1912.04958): `nsgan` with lazy R1 and path length penalties. Score: the logit.

γ, the rate and the average follow the authors' advice for new data (arXiv:2006.06676). On networks without a mapping
network, the path length is that of z.
"""

import math
from functools import partial

import torch
from torch import Tensor, distributed

from bench import Batch, Loss, Networks, Phase
from bench.nets.stylegan2 import StyleGenerator
from bench.settings import Average, Count, NonNegative

from ._slopes import scores_and_slopes
from .nsgan import NSGAN

TRACKING = 0.01


class StyleGAN2(NSGAN):
    revision = 1
    defaults = {"betas": (0.0, 0.99), "d_norm": "none", "ema": Average(half_life=500_000)}
    point_defaults = {"gamma": 0.1}
    default_architecture = "stylegan2"
    rate_exponent = 0.4
    architecture_defaults = {"lr": 0.0025}
    paper = {"lr": 0.002, "betas": (0.0, 0.99), "latent": 512, "gamma": 10.0, "path_weight": 2.0, "mapping_layers": 8}

    gamma: NonNegative | None = None
    """None for 0.0002 side² over the batch size, of all replicas together."""
    r1_interval: Count = 16
    path_weight: NonNegative = 2.0
    path_interval: Count = 4

    mean_length: Tensor

    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        self.register_buffer("mean_length", torch.zeros(()))

    def phases(self, d_steps: int) -> list[Phase]:
        lazy = partial(Phase, kind="penalty", fakes=False)
        r1 = lazy(self.r1, ("d",), name="r1", interval=self.r1_interval)
        path = lazy(self.path, ("g",), after=self.track, name="path", interval=self.path_interval)
        return [*super().phases(d_steps), *[r1] * (self.gamma != 0), *[path] * (self.path_weight != 0)]

    def r1(self, nets: Networks, batch: Batch) -> Loss:
        whole_batch = len(batch.real) * (distributed.get_world_size() if distributed.is_initialized() else 1)
        gamma = 0.0002 * batch.real.shape[-1] ** 2 / whole_batch if self.gamma is None else self.gamma
        penalty = scores_and_slopes(nets.d, batch.real)[1].square().mean()
        return Loss(gamma / 2 * penalty, gradient_penalty=penalty)

    def path(self, nets: Networks, batch: Batch) -> Loss:
        if isinstance(nets.g, StyleGenerator):
            styles = nets.g.mapping(batch.z)[: (len(batch.z) + 1) // 2]
            fake = nets.g.synthesis(styles)
        else:
            styles = batch.z[:, None].detach().requires_grad_()
            fake = nets.g(styles[:, 0])
        direction = torch.randn_like(fake) / math.sqrt(math.prod(fake.shape[2:]))
        (slopes,) = torch.autograd.grad((fake * direction).sum(), styles, create_graph=True)
        lengths = (slopes.float().square().sum(2).mean(1) + 1e-12).sqrt()
        target = self.mean_length.lerp(lengths.detach().mean(), TRACKING)
        return Loss(self.path_weight * (lengths - target).square().mean(), path_length=lengths.mean())

    def track(self, nets: Networks, loss: Loss) -> None:
        self.mean_length.lerp_(loss.stats["path_length"], TRACKING)
