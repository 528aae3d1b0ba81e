from bench.variants.wgan_gp import WGANGP
from terms import drift

from bench import Loss


class Mine(WGANGP):
    defaults = {**WGANGP.defaults, "d_steps": 2}

    weight: float = 0.1

    def d_loss(self, nets, batch):
        plain, term = super().d_loss(nets, batch), drift(nets.d(batch.real))
        return Loss(plain.value + self.weight * term, plain.scores, drift=term)
