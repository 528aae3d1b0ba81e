"""The non-saturating GAN with the settings of Radford, Metz and Chintala (arXiv:1511.06434)."""

from .nsgan import NSGAN


class DCGAN(NSGAN):
    defaults = {"lr": 2e-4, "betas": (0.5, 0.999), "latent": 100, "noise": "uniform"}
    paper = {**defaults, "optimizer": "adam", "d_norm": "batch"}
