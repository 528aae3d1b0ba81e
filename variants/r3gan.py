"""R3GAN, by Huang et al. (arXiv:2501.05441): `rpgan` on its own networks, with its schedules for CIFAR-10.

Score: D's output, of which only differences matter. Departure: no augmentation, unless the add-on `ada` is given.
"""

from bench.settings import Average, Schedule, Scheduled

from .rpgan import RpGAN


def _annealed(start: float, end: float) -> Schedule:
    return Schedule(start, end, 20_000_000, "cosine")


class R3GAN(RpGAN):
    revision = 1
    defaults = {
        "lr": _annealed(2e-4, 5e-5),
        "betas": (0.0, _annealed(0.9, 0.99)),
        "d_norm": "none",
        "ema": Average(half_life=_annealed(0, 5e6), warmup=None),
    }
    default_architecture = "r3gan"
    rate_exponent = 0.5
    paper = {**defaults, "gamma": _annealed(0.05, 0.005), "latent": 64}
    departures = ("no augmentation of its own",)

    gamma: Scheduled = _annealed(0.05, 0.005)
