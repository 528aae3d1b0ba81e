"""MMD GAN, by Li et al. (arXiv:1705.08584): the maximum mean discrepancy between an autoencoder's codes.

Score: the witness, a sample's mean kernel with the batch's other real samples less that with its other fake ones.
Departures: no bursts of 100 critic steps; and 2 critic steps, with ten times the rate and the clipping bound of the
authors' code, under whose settings the codes stay too small for the kernels and G hardly moves.
Points are unbounded, and G could raise the one-sided term without end, so it is off for them.
"""

import torch
from torch import Tensor
from torch.nn.functional import relu

from bench import Batch, Loss, Networks
from bench.settings import NonNegative, Positive

from ._autoencoding import Autoencoding, encode_and_rebuild
from ._distances import squared_distances

BANDWIDTHS = 1, 2, 4, 8, 16


def _kernel_blocks(real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Real with real, fake with fake, and real with fake."""
    distances, count = squared_distances(real, fake), len(real)
    kernel = torch.stack([(distances / (-2 * width**2)).exp() for width in BANDWIDTHS]).sum(0)
    return kernel[:count, :count], kernel[count:, count:], kernel[:count, count:]


def _witness(reals: Tensor, fakes: Tensor, across: Tensor) -> tuple[Tensor, Tensor]:
    def others(block: Tensor) -> Tensor:
        return (block.sum(1) - block.diagonal()) / (len(block) - 1)

    return others(reals) - across.mean(1), across.mean(0) - others(fakes)


class MMDGAN(Autoencoding):
    per_sample = False
    defaults = {"optimizer": "rmsprop", "lr": 5e-4, "d_steps": 2}
    point_defaults = {"lr": 1e-4, "one_sided": 0.0}
    paper = {"optimizer": "rmsprop", "lr": 5e-5, "d_steps": 5, "clip": 0.01, "reconstruction": 8.0, "one_sided": 16.0}
    departures = ("no bursts of 100 critic steps",)

    clip: Positive = 0.1
    reconstruction: NonNegative = 8.0
    one_sided: NonNegative = 16.0

    def discrepancy(self, real_codes: Tensor, fake_codes: Tensor) -> Loss:
        reals, fakes, across = blocks = _kernel_blocks(real_codes, fake_codes)
        mmd = (relu(reals.mean() + fakes.mean() - 2 * across.mean()) + 1e-12).sqrt()
        wrong_side = relu(fake_codes.mean(0) - real_codes.mean(0)).mean()
        return Loss(mmd - self.one_sided * wrong_side, _witness(*blocks), mmd=mmd)

    def scores(self, nets: Networks, batch: Batch) -> tuple[Tensor, Tensor]:
        return _witness(*_kernel_blocks(nets["d.encoder"](batch.real), nets["d.encoder"](batch.fake)))

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        (real, rebuilt_real), (fake, rebuilt_fake) = (encode_and_rebuild(nets, x) for x in (batch.real, batch.fake))
        error = self.energy(batch.real, rebuilt_real).mean() + self.energy(batch.fake, rebuilt_fake).mean()
        gap = self.discrepancy(real, fake)
        return Loss(self.reconstruction * error - gap.value, gap.scores, **gap.stats)

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        return Loss(self.discrepancy(nets["d.encoder"](batch.real).detach(), nets["d.encoder"](batch.fake)).value)

    def after_d_step(self, nets: Networks, loss: Loss) -> None:
        for parameter in nets["d.encoder"].parameters():
            parameter.clamp_(-self.clip, self.clip)
