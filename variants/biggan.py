"""BigGAN, by Brock et al. (arXiv:1809.11096): `sngan`'s loss with projection and a weight average. Score: D's output.

The published settings are those of StudioGAN's recipe for CIFAR-10. By default a faster D stands in for its five steps;
with one step at G's rate, the samples of a class hardly vary.
"""

from bench.settings import Average

from ._heads import STUDIO
from .sngan import SNGAN


class BigGAN(SNGAN):
    revision = 1
    defaults = {"g_lr": 1e-4, "d_lr": 4e-4, "betas": (0.0, 0.999), "d_norm": "spectral", "conditioning": "projection"}
    defaults |= {"ema": Average(decay=0.9999)}
    default_architecture = "biggan"
    rate_exponent = 0.5
    paper = STUDIO | {"latent": 80, "conditioning": "projection"}
    departures = ("no orthogonal penalty",)
