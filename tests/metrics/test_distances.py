"""Each metric against an independent library or a closed form."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from prdc import compute_prdc
from scipy import linalg, stats
from scipy.spatial.distance import jensenshannon
from support import CPU
from torch_fidelity.metric_isc import isc_features_to_metric
from torch_fidelity.metric_kid import kid_features_to_metric
from torch_fidelity.metric_prc import calculate_precision_recall_full

import bench
from bench.metrics import neighbours
from bench.metrics.discriminator import area_under_curve, held_out_accuracy, training_accuracy
from bench.metrics.frechet import Moments, frechet_distance
from bench.metrics.scores.inception_score import split_scores
from bench.metrics.scores.kid import kernel_distance
from bench.metrics.scores.manifold import manifold_metrics
from bench.metrics.sfd import simplified_frechet

RANDOM = np.random.default_rng(0)
REAL = RANDOM.normal(size=(1100, 12)).astype(np.float32)
FAKE = (0.3 + RANDOM.normal(size=(1200, 12)) @ RANDOM.normal(size=(12, 12)) / 3).astype(np.float32)
VECTORS = arrays(np.float64, st.tuples(st.integers(2, 9), st.just(4)), elements=st.integers(-50, 50))
IMAGES = arrays(
    np.uint8, st.tuples(st.integers(2, 6), st.just(1), st.just(4), st.just(4)), elements=st.integers(2, 255)
)
SCORES = arrays(np.float64, st.integers(4, 20), elements=st.integers(-8, 8))


def distance(first, second):
    return frechet_distance(Moments.of(first), Moments.of(second))


def test_frechet_distance_equals_the_matrix_root_formula():
    real, fake = np.cov(REAL.T), np.cov(FAKE.T)
    expected = np.square(REAL.mean(0) - FAKE.mean(0)).sum() + np.trace(real + fake - 2 * linalg.sqrtm(real @ fake).real)
    assert distance(REAL, FAKE) == pytest.approx(expected, rel=1e-6)


@given(VECTORS, VECTORS, st.integers(-9, 9))
def test_frechet_distance_is_symmetric_and_sees_a_shift(first, second, shift):
    assert distance(first, second) == pytest.approx(distance(second, first), abs=1e-3)
    assert distance(first, first + shift) == pytest.approx(4 * shift**2, abs=1e-3)


def test_few_samples_and_a_constant_generator_give_finite_distances():
    few = np.random.default_rng(1).random((100, 2048), np.float32)
    moments = Moments.of(few)
    assert 0 <= frechet_distance(moments, moments) < 1e-8
    expected = np.square(moments.mean).sum() + few.var(0, ddof=1, dtype=float).sum()
    assert frechet_distance(moments, Moments.of(0 * few)) == pytest.approx(expected)
    assert frechet_distance(Moments.of(0 * few[:, :9]), Moments.of(0 * few[:, :9])) == 0


def test_kid_equals_torch_fidelity():
    expected = kid_features_to_metric(torch.from_numpy(FAKE), torch.from_numpy(REAL), verbose=False)
    estimates = kernel_distance(REAL, FAKE, CPU)
    assert [estimates.mean(), estimates.std()] == pytest.approx(list(expected.values()), rel=1e-4)


def test_inception_score_equals_torch_fidelity():
    logits = torch.from_numpy(3 * FAKE[:1195])
    scores = split_scores(logits)
    assert [scores.mean(), scores.std()] == pytest.approx(list(isc_features_to_metric(logits).values()), rel=1e-9)


def test_manifold_metrics_equal_torch_fidelity_and_prdc(monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK", 256)
    ours = manifold_metrics(REAL, FAKE, CPU)
    expected = calculate_precision_recall_full(torch.from_numpy(FAKE), torch.from_numpy(REAL), 3)
    assert (ours["precision"], ours["recall"]) == pytest.approx(expected)
    for k, names in ((3, ("precision", "recall")), (5, ("density", "coverage"))):
        theirs = compute_prdc(REAL, FAKE, k)
        assert [ours[name] for name in names] == pytest.approx([theirs[name] for name in names])


@given(IMAGES, IMAGES)
def test_pixel_distances_equal_their_definitions(real, fake):
    ours = bench.score(real, fake, metrics=["sfd", "emd", "jsd", "jsd_pixel"])
    first, second = (side.reshape(len(side), 16) for side in (real, fake))
    scaled = [side / 127.5 - 1 for side in (first, second)]

    def divergence(left, right):
        return jensenshannon(*(np.bincount(side.ravel(), minlength=256) for side in (left, right))) ** 2

    sfd = math.hypot(*(scaled[0].mean(0) - scaled[1].mean(0)), *(scaled[0].std(0) - scaled[1].std(0))) / 4
    assert ours["sfd"] == pytest.approx(sfd, abs=1e-5)
    assert ours["sfd"] == pytest.approx(simplified_frechet(*map(torch.from_numpy, scaled)).item() / 4, abs=1e-5)
    assert ours["emd"] == pytest.approx(
        np.mean(list(map(stats.wasserstein_distance, *(s.T for s in scaled)))), abs=1e-5
    )
    assert ours["jsd"] == pytest.approx(divergence(first, second), abs=1e-5)
    assert ours["jsd_pixel"] == pytest.approx(np.mean(list(map(divergence, first.T, second.T))), abs=1e-5)


@given(SCORES, SCORES)
def test_auc_is_the_rank_statistic_and_a_shift_moves_nothing(real, fake):
    assert area_under_curve(real, fake) == pytest.approx(
        stats.mannwhitneyu(real, fake).statistic / real.size / fake.size
    )
    assert held_out_accuracy(real + 100, fake + 100, None) == held_out_accuracy(real, fake, None)
    assert training_accuracy(real[None, :4] + 100, fake[None, :4] + 100, None) == training_accuracy(
        real[None, :4], fake[None, :4], None
    )


def test_a_fitted_threshold_is_judged_on_the_other_half():
    real, fake = np.array([5.0, 6, 3, 9]), np.array([1.0, 2, 0, 1])
    fitted = held_out_accuracy(real, fake, None)
    assert (fitted.d_accuracy_real, fitted.d_accuracy_fake, fitted.d_auc) == (0.5, 1, 1)
    assert held_out_accuracy(real, fake, 0).d_accuracy_fake == 0.25
    dead = held_out_accuracy(np.zeros(8), np.zeros(8), None)
    assert (dead.d_accuracy, dead.d_auc) == (0.5, 0.5)
