"""Everything that is measured of a run's networks. None of it changes a buffer or a training stream."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import cast

import numpy as np
import torch
from torch import nn

from bench.data.dataset import Dataset, Subset
from bench.metrics import collapse
from bench.metrics.catalog import applies, compute_metric, read_for
from bench.metrics.discriminator import held_out_accuracy
from bench.metrics.features.extractor import Extractor
from bench.metrics.features.weights import Weights, load_extractor
from bench.metrics.inputs import MetricInputs, RealSamples
from bench.metrics.samples import SampleSet
from bench.plugins.labels import labelled
from bench.plugins.variant import Batch
from bench.runner.sampling import NotFinite, Sampler, Samples, estimate_statistics, evaluating, unchanged
from bench.runner.stopwatch import timed
from bench.store.metrics import METRICS, UNTRAINED, Metric
from bench.store.protocol import EMA_REVISION, MetricRequest, Reference
from bench.store.record import Accuracy, Collapse, Histogram, MetricResult
from bench.store.schema import Row
from bench.train.feed import to_float
from bench.train.trainer import Trainer, draw_noise

HELD_OUT, WEIGHT_BINS = 2048, 61
MONITOR_SAMPLES = {"images": 256, "points": 2500}


@lru_cache(maxsize=4)
def real_samples_of(dataset: Dataset, samples: int, reference: Reference) -> RealSamples:
    """Kept between a worker's runs, with its features and moments."""
    return RealSamples.of(dataset, samples, reference)


def discriminator_accuracy(trainer: Trainer, held_out: Subset) -> Accuracy:
    """On held-out real samples and fresh fakes, with both networks as they train: batch norm sees the run's batches."""
    labels = held_out.labels if trainer.spec.classes else None
    held_out = held_out if labels is None else replace(held_out, rows=held_out.rows[labels[held_out.rows] >= 0])
    rows, device, size, pairs = held_out.rows[:HELD_OUT], trainer.device, trainer.spec.batch_size, []
    if len(rows) < 4 or not trainer.nets.adversarial:
        return Accuracy()
    with evaluating(device, trainer.variant), unchanged(trainer.nets):
        for start in range(0, len(rows), size):
            # A short last batch is filled up with the first samples, whose scores are then left out.
            batch = rows[np.arange(start, start + size) % len(rows)]
            real = trainer.prepared(to_float(torch.from_numpy(held_out.array[batch]).to(device)))
            own = None if labels is None else torch.from_numpy(labels[batch]).to(device)
            z = draw_noise(trainer.spec.training, size, device, trainer.noise_shape)
            with labelled(trainer.nets, own):
                scores = trainer.variant.scores(trainer.nets, Batch(real, trainer.nets.g(z), z, own))
            pairs.append([side[: len(side) * (len(rows) - start) // size] for side in scores])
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


def weight_histogram(network: nn.Module | None) -> Histogram | None:
    """Of kernels and matrices. Biases, the scales of norms and the largest thousandth would squeeze the rest."""
    parameters = [] if network is None else list(network.parameters())
    matrices = [weight for weight in parameters if weight.ndim > 1] or parameters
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
            fake = SampleSet.of(Sampler(generator, trainer.spec, self._device).few(self._count))
        inputs = MetricInputs(self._real, fake, self._device)
        row = {score.metric: score.value for metric in self._metrics for score in compute_metric(metric, inputs)}
        row |= {"ema_revision": EMA_REVISION} if trainer.spec.training.ema else {}
        return row | ({"pixel_spread": fake.histograms(self._device).spread} if "sfd" in row else {})

    def collapse(self, history: Sequence[Row], d_steps: int, averaged: bool = False) -> Collapse:
        rows = [row for row in history if row["d_steps"] <= d_steps and row.get("sfd") is not None]
        rows = [row for row in rows if not averaged or row.get("ema_revision") == EMA_REVISION]
        if not rows:
            return Collapse()
        g_steps, sfd = ([row[name] for row in rows] for name in ("g_steps", "sfd"))
        return collapse.detect(g_steps, sfd, [row.get("pixel_spread") for row in rows], self.spread)

    @property
    def spread(self) -> float:
        return self._real.reference.histograms(self._device).spread


def compute_metrics(
    sampler: Samples,
    dataset: Dataset,
    measures: Sequence[MetricRequest],
    weights: dict[str, Weights],
    earlier: Iterable[MetricResult] = (),
) -> Iterator[MetricResult]:
    """Metrics of the same samples share a pass over them, whose time goes to the first.

    A score of the untrained generator is taken over from the run's `earlier` results, if they have it.
    """
    device, fakes = sampler.device, dict[tuple[int, int], SampleSet]()
    known = {each.measure: each for each in earlier if each.measure.metric in UNTRAINED}
    for measure in measures:
        if measure in known:
            yield known[measure].model_copy(update={"seconds": 0.0})
            continue
        metric, draw, scores, error = METRICS[measure.metric], _draw(measure), [], None
        with timed(device) as span:
            sharing = [METRICS[each.metric] for each in measures if _draw(each) == draw]
            networks: dict[str, Extractor] = {
                m.needs: load_extractor(weights[m.needs], device) for m in sharing if m.needs in weights
            }
            try:
                if draw not in fakes:
                    source = cast(Sampler, sampler).untrained() if metric.untrained else sampler
                    fakes[draw] = _drawn(source, dataset, min(filter(None, draw)), sharing, networks)
                real = real_samples_of(dataset, measure.samples, measure.reference)
                scores = compute_metric(metric, MetricInputs(real, fakes[draw], device, networks.get(metric.needs)))
            except NotFinite:
                error = None if metric.untrained else "some samples were NaN or infinite"
        yield MetricResult(measure=measure, scores=tuple(scores), seconds=span.seconds, error=error)


def _draw(measure: MetricRequest) -> tuple[int, int]:
    return measure.samples, METRICS[measure.metric].untrained


def _drawn(
    sampler: Samples, dataset: Dataset, count: int, metrics: list[Metric], networks: Mapping[str, Extractor]
) -> SampleSet:
    if dataset.kind == "points":
        return sampler.stream(count).held()
    read_for(metrics, fake := sampler.stream(count), networks, sampler.device)
    return fake


def extract_references(
    dataset: Dataset, measures: Sequence[MetricRequest], weights: dict[str, Weights], device: torch.device
) -> None:
    """Put the real images' features in the cache, so that no run's evaluation clock pays for them."""
    for measure in measures:
        if (metric := METRICS[measure.metric]).needs in weights:
            real = real_samples_of(dataset, measure.samples, measure.reference)
            splits = filter(None, (getattr(real, name) for name in metric.real_splits))
            for samples in (*(real.floor or [real.reference])[: metric.real_sets], *splits):
                samples.features(load_extractor(weights[metric.needs], device))
