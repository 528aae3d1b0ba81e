"""Qi's loss-sensitive GAN (arXiv:1701.06264), after the author's code. Score: minus the learnt loss L.

The margin is stated on the mean absolute difference, so that it holds at any image size: the code's
2e-4 on the summed difference of 64x64x3 values is 2.46.
Departures: twice its rate, at which thin strokes are learnt much sooner; and softplus keeps L above 0, where the
code has a ReLU. Without batch norm that ReLU dies for all inputs, and neither player gets a gradient again.
"""

from torch import Tensor, nn
from torch.nn.functional import relu

from bench import Architecture, Batch, Loss, Networks, Variant
from bench.settings import NonNegative, Positive


class LossSensitive(Variant):
    paper = {"optimizer": "adam", "lr": 1e-4, "latent": 100, "noise": "uniform", "margin": 2.46, "real_weight": 0.0}
    departures = ("softplus for the ReLU on D's output",)

    margin: Positive = 2.46
    real_weight: NonNegative = 0.0

    def networks(self, architecture: Architecture) -> Networks:
        return Networks(architecture.generator(), nn.Sequential(architecture.critic(), nn.Softplus()))

    def scores(self, nets: Networks, batch: Batch) -> tuple[Tensor, Tensor]:
        return -nets.d(batch.real), -nets.d(batch.fake)

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, fake = nets.d(batch.real), nets.d(batch.fake)
        distance = (batch.real - batch.fake).abs().flatten(1).mean(1)
        hinge = relu(self.margin * distance + real - fake).mean()
        return Loss(self.real_weight * real.mean() + hinge, scores=(-real, -fake))

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        return Loss(nets.d(batch.fake).mean())
