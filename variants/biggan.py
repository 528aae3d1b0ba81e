"""BigGAN, by Brock et al. (arXiv:1809.11096): `sngan`'s loss with projection and a weight average. Score: D's output.

The published settings are those of StudioGAN's recipe for CIFAR-10.
"""

from bench.settings import Average

from ._heads import STUDIO
from .sngan import SNGAN


class BigGAN(SNGAN):
    revision = 1
    defaults = {"lr": 2e-4, "d_norm": "spectral", "conditioning": "projection", "ema": Average(decay=0.9999)}
    default_architecture = "biggan"
    rate_exponent = 0.5
    paper = STUDIO | {"latent": 80, "conditioning": "projection"}
    departures = ("no orthogonal penalty",)
