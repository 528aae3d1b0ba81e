"""The spectrally normalised GAN of Miyato et al. (arXiv:1802.05957), with the hinge loss. Score: D's output."""

from bench import Batch, Loss, Networks
from bench.plugins.settings import Training

from ._heads import hinge
from ._wasserstein import Wasserstein


class SNGAN(Wasserstein):
    defaults = {"betas": (0.0, 0.9), "d_steps": 5, "d_norm": "spectral"}
    threshold = 0.0
    paper = {**defaults, "optimizer": "adam", "lr": 2e-4, "decay": "linear", "latent": 128}
    departures = ("G's batch is not doubled",)

    def objection(self, training: Training, batch_size: int) -> str | None:
        if training.d_norm != "spectral":
            return f"is defined by `d_norm: spectral`, not {training.d_norm}; set that in its entry"
        return None

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, fake = self.scores(nets, batch)
        return Loss(hinge(real, fake), scores=(real, fake))
