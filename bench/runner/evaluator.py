"""Everything that is measured of a run's networks. None of it changes a buffer or a training stream."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import torch
from torch import nn

from bench.data.dataset import Dataset, Subset
from bench.metrics import collapse
from bench.metrics.catalog import applies, compute_metric
from bench.metrics.discriminator import held_out_accuracy
from bench.metrics.features.weights import Weights, load_extractor
from bench.metrics.inputs import MetricInputs, RealSamples
from bench.metrics.samples import SampleSet
from bench.metrics.scores.pixel_distances import histograms
from bench.plugins.variant import Batch
from bench.runner.sampling import NotFinite, estimate_statistics, evaluating, generate, unchanged
from bench.runner.stopwatch import timed
from bench.store.metrics import METRICS
from bench.store.protocol import EMA_REVISION, MetricRequest, Reference
from bench.store.record import Accuracy, Collapse, Histogram, MetricResult
from bench.store.schema import Row
from bench.train.feed import to_float
from bench.train.settings import RunSpec
from bench.train.trainer import Trainer, draw_noise

HELD_OUT, WEIGHT_BINS = 2048, 61
MONITOR_SAMPLES = {"images": 256, "points": 2500}


@lru_cache(maxsize=4)
def real_samples_of(dataset: Dataset, samples: int, reference: Reference) -> RealSamples:
    """Kept between a worker's runs, with its features and moments."""
    return RealSamples.of(dataset, samples, reference)


def discriminator_accuracy(trainer: Trainer, held_out: Subset) -> Accuracy:
    """On held-out real samples and fresh fakes, with both networks as they train: batch norm sees the run's batches."""
    held_out, device, size = held_out.part(0, HELD_OUT), trainer.device, trainer.spec.batch_size
    if len(held_out) < 4:
        return Accuracy()
    samples, pairs = torch.from_numpy(held_out[:]).to(device), []
    with evaluating(device, trainer.variant), unchanged(trainer.nets):
        for start in range(0, len(samples), size):
            # A short last batch is filled up with the first samples, whose scores are then left out.
            real, z = (
                samples[torch.arange(start, start + size) % len(samples)],
                draw_noise(trainer.spec.training, size, device),
            )
            scores = trainer.variant.scores(trainer.nets, Batch(to_float(real), trainer.nets.g(z), z))
            pairs.append([side[: len(side) * (len(samples) - start) // size] for side in scores])
    real_scores, fake_scores = (torch.cat(side).flatten().cpu().numpy() for side in zip(*pairs, strict=True))
    if not (np.isfinite(real_scores).all() and np.isfinite(fake_scores).all()):
        raise NotFinite
    enough = min(len(real_scores), len(fake_scores)) >= 4
    return held_out_accuracy(real_scores, fake_scores, trainer.variant.threshold) if enough else Accuracy()


@contextmanager
def scored_generator(trainer: Trainer) -> Iterator[nn.Module]:
    """The weight average with statistics of its own, if there is one. The trainer's state is the same afterwards."""
    if not trainer.spec.training.ema:
        yield trainer.generator
        return
    with torch.no_grad(), unchanged(trainer.generator):
        estimate_statistics(trainer.generator, trainer.spec, trainer.device)
        yield trainer.generator


def weight_histogram(network: nn.Module) -> Histogram | None:
    """Of kernels and matrices. Biases, the scales of norms and the largest thousandth would squeeze the rest."""
    matrices = [weight for weight in network.parameters() if weight.ndim > 1] or list(network.parameters())
    if not matrices:
        return None
    weights = torch.cat([weight.detach().flatten() for weight in matrices]).cpu().numpy()
    if not np.isfinite(weights).all():
        raise NotFinite
    bound = float(np.quantile(np.abs(weights), 0.999, method="higher")) or 1.0
    return Histogram(bound=bound, counts=tuple(np.histogram(weights, WEIGHT_BINS, (-bound, bound))[0].tolist()))


class Monitor:
    """The distances that are cheap enough for every row of the history, and what they say of collapse."""

    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        self._device, self._count = device, MONITOR_SAMPLES[dataset.kind]
        self._real = real_samples_of(dataset, self._count, "train")
        metrics = [metric for metric in METRICS.values() if metric.monitored and applies(metric, dataset)]
        self._metrics = [metric for metric in metrics if not metric.needs_network or dataset.kind == "points"]

    def check(self, trainer: Trainer) -> Row:
        with scored_generator(trainer) as generator:
            fake = SampleSet.of(generate(generator, trainer.spec, self._count, self._device))
        inputs = MetricInputs(self._real, fake, self._device)
        row = {score.metric: score.value for metric in self._metrics for score in compute_metric(metric, inputs)}
        row |= {"ema_revision": EMA_REVISION} if trainer.spec.training.ema else {}
        return row | ({"pixel_spread": histograms(fake, self._device).spread} if "sfd" in row else {})

    def collapse(self, history: Sequence[Row], d_steps: int, averaged: bool = False) -> Collapse:
        rows = [row for row in history if row["d_steps"] <= d_steps and row.get("sfd") is not None]
        rows = [row for row in rows if not averaged or row.get("ema_revision") == EMA_REVISION]
        if not rows:
            return Collapse()
        g_steps, sfd = ([row[name] for row in rows] for name in ("g_steps", "sfd"))
        return collapse.detect(g_steps, sfd, [row.get("pixel_spread") for row in rows], self.spread)

    @property
    def spread(self) -> float:
        return histograms(self._real.reference, self._device).spread


def compute_metrics(
    generator: nn.Module,
    spec: RunSpec,
    dataset: Dataset,
    measures: Sequence[MetricRequest],
    weights: dict[str, Weights],
    device: torch.device,
) -> Iterator[MetricResult]:
    fakes: dict[int, SampleSet] = {}
    for measure in measures:
        metric = METRICS[measure.metric]
        scores, error = [], None
        with timed(device) as span:
            try:
                if measure.samples not in fakes:
                    fakes[measure.samples] = SampleSet.of(generate(generator, spec, measure.samples, device))
            except NotFinite:
                error = "some samples were NaN or infinite"
            else:
                extractor = load_extractor(weights[metric.needs], device) if metric.needs in weights else None
                real = real_samples_of(dataset, measure.samples, measure.reference)
                scores = compute_metric(metric, MetricInputs(real, fakes[measure.samples], device, extractor))
        yield MetricResult(measure=measure, scores=tuple(scores), seconds=span.seconds, error=error)


def extract_references(
    dataset: Dataset, measures: Sequence[MetricRequest], weights: dict[str, Weights], device: torch.device
) -> None:
    """Put the real images' features in the cache, so that no run's evaluation clock pays for them."""
    for measure in measures:
        if (metric := METRICS[measure.metric]).needs in weights and metric.real_sets:
            real = real_samples_of(dataset, measure.samples, measure.reference)
            for samples in (real.floor or [real.reference])[: metric.real_sets]:
                samples.features(load_extractor(weights[metric.needs], device))
