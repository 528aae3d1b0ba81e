"""BEGAN with a constrained space, by Chang et al. (arXiv:1808.07258): D's code of G(z) is drawn towards z.

Score: minus the mean reconstruction error. As in the authors' code, the distance is one norm over the whole batch.
Departures: BEGAN's, and the chosen architecture in place of their own.
"""

from torch import Tensor

from bench import Batch, Loss, Networks
from bench.plugins.settings import Training
from bench.settings import NonNegative

from ._autoencoding import encode_and_rebuild
from .began import BEGAN


class BEGANCS(BEGAN):
    per_sample = False
    paper = {**BEGAN.paper, "constraint": 0.1}
    paper_on_points = BEGAN.paper_on_points
    departures = ("fresh noise for G's step", "k follows D's step, with no further pass")

    lambda_k: NonNegative = 0.001
    constraint: NonNegative = 0.1

    def objection(self, training: Training, batch_size: int) -> str | None:
        return None if self.code in (None, training.latent) else "compares codes with noise; remove `code`"

    def distance(self, samples: Tensor, rebuilt: Tensor) -> Tensor:
        return (samples - rebuilt).norm() / len(samples)

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        rebuilt_real, (codes, rebuilt_fake) = nets.d(batch.real), encode_and_rebuild(nets, batch.fake)
        plain, error = self.balanced(batch, rebuilt_real, rebuilt_fake), (codes - batch.z).abs().mean()
        return Loss(plain.value + self.constraint * error, plain.scores, **plain.stats, noise_error=error)
