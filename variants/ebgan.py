"""The energy-based GAN of Zhao, Mathieu and LeCun (arXiv:1609.03126). Score: minus the energy.

Departure: the energy is the mean squared error per value, so that one margin serves every image size.
"""

from torch.nn.functional import normalize, relu

from bench import Batch, Loss, Networks
from bench.settings import NonNegative, Positive

from ._autoencoding import Autoencoding, encode_and_rebuild


class EBGAN(Autoencoding):
    paper = {"pull_away": 0.1}
    departures = ("the energy is a mean over the values, and the margin to match",)

    margin: Positive = 0.1
    pull_away: NonNegative = 0.1

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        real, fake = self.scores(nets, batch)
        return Loss(-real.mean() + relu(self.margin + fake).mean(), scores=(real, fake))

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        codes, rebuilt = encode_and_rebuild(nets, batch.fake)
        directions, count = normalize(codes.float()), len(codes)
        similarity = 2 * (directions @ directions.T).square().triu(1).sum() / (count * (count - 1))
        return Loss(self.energy(batch.fake, rebuilt).mean() + self.pull_away * similarity, code_similarity=similarity)
