"""The relativistic pairing GAN with R1 and R2 penalties: R3GAN's loss (Huang et al., arXiv:2501.05441).

Score: D's output, of which only differences matter. It has the settings of `r1`; `r3gan` has the paper's.
"""

from torch.nn.functional import softplus

from bench import Batch, Loss, Networks, Variant
from bench.settings import NonNegative

from ._slopes import scores_and_slopes


class RpGAN(Variant):
    defaults = {"d_norm": "none"}
    paper = {"optimizer": "adam", "lr": 2e-4, "betas": (0.0, 0.9), "gamma": 0.05, "latent": 64}
    departures = ("γ, the rate and β2 are not annealed",)

    gamma: NonNegative = 0.05

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, real_slopes = scores_and_slopes(nets.d, batch.real)
        fake, fake_slopes = scores_and_slopes(nets.d, batch.fake)
        penalty = real_slopes.square().mean() + fake_slopes.square().mean()
        return Loss(softplus(fake - real).mean() + self.gamma / 2 * penalty, (real, fake), gradient_penalty=penalty)

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, fake = self.scores(nets, batch)
        return Loss(softplus(real.detach() - fake).mean())
