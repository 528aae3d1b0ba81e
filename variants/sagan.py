"""The self-attention GAN of Zhang et al. (arXiv:1805.08318): `sngan`'s loss, with a faster D in place of more steps.

Score: D's output.
"""

from .sngan import SNGAN


class SAGAN(SNGAN):
    revision = 1
    defaults = {"g_lr": 1e-4, "d_lr": 4e-4, "betas": (0.0, 0.9), "d_norm": "spectral", "conditioning": "projection"}
    default_architecture = "sagan"
    rate_exponent = 0.5
    paper = {"g_lr": 1e-4, "d_lr": 4e-4, "d_steps": 1, "latent": 128, "conditioning": "projection"}
