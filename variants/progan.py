"""The progressive GAN of Karras et al. (arXiv:1710.10196): `wgan-gp` with a drift term, on networks that grow.

Score: the critic's output. The base is held for half of `per_stage` images. Each doubling then fades in over one half
and is held for the other, and Adam starts afresh each time. Networks that cannot grow get only the loss.
"""

from torch import Tensor, nn

from bench import Architecture, Batch, Loss, Networks
from bench.nets.progan import Growing, enlarged, shrunk
from bench.nets.progan import ProGAN as GrowingNetworks
from bench.settings import Average, Count, NonNegative

from .wgan_gp import WGANGP


def _growing(network: nn.Module) -> list[Growing]:
    return [module for module in network.modules() if isinstance(module, Growing)]


class ProGAN(WGANGP):
    revision = 1
    defaults = {"lr": 1e-3, "betas": (0.0, 0.99), "d_norm": "none", "ema": Average(decay=0.999)}
    default_architecture = "progan"
    rate_exponent = 0.4
    fresh_optimizers = True
    paper = {"lr": 1e-3, "betas": (0.0, 0.99), "d_steps": 1, "latent": 512, "penalty": 10.0, "per_stage": 1_200_000}
    departures = ("one batch size for all sides",)

    per_stage: Count = 30_000
    drift: NonNegative = 0.001

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        loss = super().d_loss(nets, batch)
        assert loss.scores
        return Loss(loss.value + self.drift * loss.scores.attached[0].square().mean(), loss.scores, **loss.stats)

    def stages(self, architecture: Architecture) -> list[int]:
        """The odd ones are the fades."""
        doublings = len(architecture.sides) - 1 if isinstance(architecture, GrowingNetworks) else 0
        return [index * self._half for index in range(2 * doublings + 1)]

    def enter(self, network: nn.Module, stage: int) -> None:
        for part in _growing(network):
            part.level, part.fading = (stage + 1) // 2, stage % 2 == 1

    def prepare(self, nets: Networks, real: Tensor, images: Tensor) -> Tensor:
        """Real images are as coarse as the generated ones, and fade in with them."""
        if not (parts := _growing(nets)):
            return real
        for part in parts:
            part.fade.copy_((images / self._half).clamp(max=1))
        real = shrunk(real, part.factor)
        return enlarged(part.blend(enlarged(shrunk(real, 2), 2), real) if part.fading else real, part.factor)

    @property
    def _half(self) -> int:
        return (self.per_stage + 1) // 2
