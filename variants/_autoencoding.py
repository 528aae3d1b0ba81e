"""What the variants share whose discriminator is an autoencoder."""

from torch import Tensor

from bench import Architecture, Batch, Networks, Variant
from bench.nets import Autoencoder
from bench.settings import Count


def encode_and_rebuild(nets: Networks, samples: Tensor) -> tuple[Tensor, Tensor]:
    assert isinstance(nets.d, Autoencoder)
    codes = nets.d.encoder(samples)
    return codes, nets.d.decoder(codes)


class Autoencoding(Variant):
    autoencodes = True

    code: Count | None = None
    """The size of the code; None for that of the noise."""

    def networks(self, architecture: Architecture) -> Networks:
        return Networks(architecture.generator(), architecture.autoencoder(self.code or architecture.latent))

    def energy(self, samples: Tensor, rebuilt: Tensor) -> Tensor:
        """Each sample's reconstruction error."""
        return (samples - rebuilt).square().flatten(1).mean(1)

    def scores(self, nets: Networks, batch: Batch) -> tuple[Tensor, Tensor]:
        return -self.energy(batch.real, nets.d(batch.real)), -self.energy(batch.fake, nets.d(batch.fake))
