"""SFD, JSD and EMD between the pixels of two image sets, on the scale [-1, 1], for sets of any two sizes."""

import math

import torch
from torch import Tensor

from bench.errors import InputError
from bench.metrics.histograms import LEVELS, Histograms
from bench.metrics.inputs import MetricInputs
from bench.metrics.sfd import diagonal_distance
from bench.store.metrics import Metric
from bench.store.protocol import Score


def simplified_frechet_distance(real: Histograms, fake: Histograms) -> float:
    """With α = 1, and divided by √d so that it does not depend on the resolution."""
    return float(diagonal_distance(real.moments, fake.moments)) / math.sqrt(len(real.shares))


def earth_movers_distance(real: Histograms, fake: Histograms) -> float:
    """The mean over values of the exact one-dimensional distance: the area between the distribution functions."""
    return float((real.shares - fake.shares).cumsum_(1)[:, :-1].abs_().sum(1).mean()) * 2 / (LEVELS - 1)


def jensen_shannon(first: Tensor, second: Tensor) -> float:
    """In nats, averaged over the rows."""
    entropy = torch.special.entr
    return max(float((entropy((first + second) / 2) - (entropy(first) + entropy(second)) / 2).sum(-1).mean()), 0.0)


def _both(inputs: MetricInputs) -> tuple[Histograms, Histograms]:
    real, fake = (side.histograms(inputs.device) for side in (inputs.real.reference, inputs.fake))
    if real.shape != fake.shape:
        raise InputError(f"pixel distances need one shape, not {real.shape} and {fake.shape}; give size and channels")
    return real, fake


@Metric(
    "sfd",
    "simplified Fréchet distance of pixels, with its floor",
    gives={"sfd": "lower", "sfd_floor": None},
    needs="histograms",
    applies_to=("small images",),
    monitored=True,
    order=30,
)
def sfd(inputs: MetricInputs) -> list[Score]:
    scores = [inputs.score("sfd", simplified_frechet_distance(*_both(inputs)))]
    if pair := inputs.real.floor:
        floor = simplified_frechet_distance(*(side.histograms(inputs.device) for side in pair))
        scores.append(inputs.score("sfd_floor", floor, (pair[0].count, pair[1].count)))
    return scores


@Metric(
    "emd",
    "earth mover's distance, pixel by pixel",
    gives={"emd": "lower"},
    needs="histograms",
    applies_to=("small images",),
    monitored=True,
    order=31,
)
def emd(inputs: MetricInputs) -> list[Score]:
    return [inputs.score("emd", earth_movers_distance(*_both(inputs)))]


@Metric(
    "jsd",
    "Jensen-Shannon divergence of pooled intensities",
    gives={"jsd": "lower"},
    needs="histograms",
    applies_to=("small images",),
    monitored=True,
    order=32,
)
def jsd(inputs: MetricInputs) -> list[Score]:
    """Between the intensities of all pixels together."""
    return [inputs.score("jsd", jensen_shannon(*(side.shares.mean(0).double() for side in _both(inputs))))]


@Metric(
    "jsd_pixel",
    "the same, pixel by pixel",
    gives={"jsd_pixel": "lower"},
    needs="histograms",
    applies_to=("small images",),
    monitored=True,
    order=33,
)
def jsd_pixel(inputs: MetricInputs) -> list[Score]:
    return [inputs.score("jsd_pixel", jensen_shannon(*(side.shares for side in _both(inputs))))]
