"""SAGAN's networks (Zhang et al., arXiv:1805.08318): BigGAN's, narrower, with one-hot labels and z in one piece."""

from bench.nets.biggan import BigGAN


class SAGAN(BigGAN):
    default_width = 128
    default_latent = 128

    shared_embedding: bool = False
    hierarchical: bool = False
