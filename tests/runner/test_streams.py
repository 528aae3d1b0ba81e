"""Samples pass once through all that metrics need of them, and are never all held."""

import tracemalloc

import pytest
from support import CPU, trainer

from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.metrics import samples
from bench.metrics.catalog import compute_metric
from bench.metrics.evaluation import Evaluation
from bench.metrics.features.weights import load_extractor
from bench.metrics.inputs import MetricInputs
from bench.runner.evaluator import compute_metrics, real_samples_of
from bench.runner.sampling import Sampler
from bench.store.metrics import METRICS


@pytest.fixture
def scored(monkeypatch):
    monkeypatch.setattr(samples, "BLOCK_BYTES", 300_000)
    dataset, run = prepare(DataSpec(name="fashion-mini", limit=300)), trainer("nsgan", "mlp", (1, 28, 28))
    sampler = Sampler(run.generator, run.spec, CPU)

    def score(count, metrics):
        evaluation = Evaluation(features="classifier", samples=count, metrics=metrics)
        weights = evaluation.obtain_weights(dataset)
        return list(compute_metrics(sampler, dataset, evaluation.measures(dataset), weights)), weights

    return score, sampler, dataset


def test_one_pass_gives_every_metric_what_the_whole_array_gives(scored):
    (score, sampler, dataset), passes = scored, []
    sampler.generator.register_forward_hook(lambda *_: passes.append(1))
    results, weights = score(1100, "copies,kid,sfd,emd,class_coverage")
    assert len(passes) == 9
    whole = samples.SampleSet.of(sampler.few(1100))
    for result in results:
        metric = METRICS[result.measure.metric]
        extractor = load_extractor(weights[metric.needs], CPU) if metric.needs_network else None
        inputs = MetricInputs(real_samples_of(dataset, 1100, "train"), whole, CPU, extractor)
        assert list(result.scores) == compute_metric(metric, inputs)


def test_memory_for_images_does_not_grow_with_their_count(scored):
    scored[0](20_000, "emd")
    tracemalloc.start()
    scored[0](20_000, "emd")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 28 * 28 / 5
