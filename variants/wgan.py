"""The Wasserstein GAN of Arjovsky, Chintala and Bottou (arXiv:1701.07875). Score: the critic's output."""

from bench import Loss, Networks
from bench.settings import Positive

from ._wasserstein import Wasserstein


class WGAN(Wasserstein):
    defaults = {"optimizer": "rmsprop", "lr": 5e-5, "d_steps": 5}
    paper = {**defaults, "clip": 0.01, "latent": 100, "noise": "normal"}
    departures = ("no bursts of 100 critic steps",)

    clip: Positive = 0.01

    def after_d_step(self, nets: Networks, loss: Loss) -> None:
        for parameter in nets.d.parameters():
            parameter.clamp_(-self.clip, self.clip)
