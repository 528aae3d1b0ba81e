"""FID∞, the Vendi score, authenticity and the sliced Wasserstein distance, against other libraries and by hand."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from scipy.spatial.distance import cdist
from support import CPU, clothes, colour_clothes

import bench
from bench import InputError
from bench.metrics import neighbours
from bench.metrics.frechet import Moments, frechet_distance
from bench.metrics.samples import SampleSet
from bench.metrics.scores.authenticity import authentic_share, gaps
from bench.metrics.scores.fid import extrapolated
from bench.metrics.scores.swd import patches_of, pyramid_level, sides_of, sliced_distance
from bench.metrics.scores.vendi import vendi_score

SEEDS = st.integers(0, 10**6)


@pytest.mark.parametrize("shift", [0, 0.1])
def test_fid_infinity_finds_the_true_distance_of_gaussians_where_fid_is_biased(shift):
    real, true = Moments(np.zeros(64), np.eye(64)), 64 * shift**2
    draws = [np.random.default_rng(seed).normal(shift, 1, (1500, 64)) for seed in range(4)]
    assert np.mean([frechet_distance(real, Moments.of(fake)) for fake in draws]) > true + 0.6
    assert np.mean([extrapolated(real, fake) for fake in draws]) == pytest.approx(true, abs=0.2)


def test_vendi_by_hand():
    assert vendi_score(np.outer([1, 2, 3, 4], [1, -2, 5])) == pytest.approx(1)
    assert vendi_score(np.diag([1, 2, 3, 4, 5])[:4]) == pytest.approx(4)
    assert vendi_score(np.eye(2)[[0, 0, 0, 1]]) == pytest.approx(0.75**-0.75 * 0.25**-0.25)


@given(st.integers(2, 12), SEEDS)
def test_vendi_is_the_exponential_entropy_of_scipys_cosine_kernel(count, seed):
    features = np.random.default_rng(seed).normal(1, 1, (count, 6))
    shares = np.linalg.svd(1 - cdist(features, features, "cosine"), compute_uv=False)
    assert vendi_score(features) == pytest.approx(np.exp(stats.entropy(shares)))


def authenticity(training, fake):
    training, fake = (np.asarray(side, np.float32) for side in (training, fake))
    return authentic_share(training, gaps(training, CPU), fake)


def test_authenticity_by_hand_and_of_copies():
    assert authenticity([[0], [1], [5]], [[-0.9], [-1.1], [2.5], [8.9], [9.1]]) == 0.6
    training = np.random.default_rng(0).normal(3, 1, (50, 30))
    assert authenticity(np.concatenate([training, training[:25]]), training + 1e-6) == 0


@given(SEEDS)
def test_authenticity_equals_a_search_through_all_of_scipys_distances(monkeypatch, seed):
    monkeypatch.setattr(neighbours, "BLOCK", 7)
    training, fake = np.split(np.random.default_rng(seed).normal(size=(50, 5)), [30])
    across, own = cdist(fake, training), np.sort(cdist(training, training))[:, 1]
    assert authenticity(training, fake) == np.mean(across.min(1) > own[across.argmin(1)])


def test_the_pyramid_equals_scipys_filters_with_mirrored_edges():
    images, taps = np.random.default_rng(0).uniform(0, 255, (2, 3, 64, 64)), np.array([1, 4, 6, 4, 1]) / 16
    kernel, current = np.outer(taps, taps)[None, None], images
    for side in (64, 32):
        coarse, spread = ndimage.convolve(current, kernel, mode="mirror")[..., ::2, ::2], np.zeros_like(current)
        spread[..., ::2, ::2] = coarse
        detail, current = current - ndimage.convolve(spread, 4 * kernel, mode="mirror"), coarse
        np.testing.assert_allclose(pyramid_level(torch.from_numpy(images), side), detail, atol=1e-9)
    np.testing.assert_allclose(pyramid_level(torch.from_numpy(images), 16), current)
    assert [sides_of((1, side, side)) for side in (8, 16, 28, 33)] == [[16], [16], [32, 16], [64, 32, 16]]


def test_the_sliced_distance_is_the_mean_of_scipys_along_the_directions():
    first, second, directions = torch.randn(9000, 5), torch.rand(9000, 5), torch.randn(40, 5)
    theirs = np.mean([stats.wasserstein_distance(first @ each, second @ each) for each in directions])
    assert sliced_distance(first, second, directions) == pytest.approx(theirs, rel=1e-5)


def test_patches_are_squares_of_the_image_standardised_over_the_whole_set():
    ramp = np.arange(256, dtype=np.uint8).reshape(1, 1, 16, 16)
    patches = patches_of(SampleSet.of(np.tile(ramp, (20, 2, 1, 1))), 16, np.random.default_rng(0), CPU).float()
    assert patches.shape == (20 * 128, 2, 49)
    assert (patches.mean().item(), patches.std().item()) == pytest.approx((0, 1), abs=1e-3)
    steps = (patches - patches[..., :1]) / (patches[..., -1:] - patches[..., :1]) * ramp[0, 0, 6, 6]
    np.testing.assert_allclose(steps, np.broadcast_to(ramp[0, 0, :7, :7].flatten(), steps.shape), atol=0.2)
    assert patches.mean(2).std() > 0.5


def test_swd_ignores_a_gain_and_an_offset_and_sees_blur_at_the_fine_level():
    real, fake = np.split(colour_clothes(80) // 2, 2)
    cast = (fake * np.array([2, 1, 2])[:, None, None] + np.array([1, 99, 30])[:, None, None]).astype(np.uint8)
    plain, coloured, blurred = (
        bench.score(real, each, metrics=["swd"]) for each in (fake, cast, ndimage.gaussian_filter(fake, (0, 0, 2, 2)))
    )
    assert coloured["swd"] == pytest.approx(plain["swd"], rel=1e-3)
    assert plain["swd"] == pytest.approx((plain["swd_16"] + plain["swd_32"]) / 2)
    assert blurred["swd_32"] > 2 * plain["swd_32"]
    assert plain["protocol"]["metrics"]["swd_floor"]["real_samples"] == 20
    with pytest.raises(InputError, match="swd needs one shape"):
        bench.score(real, clothes()[0][:4], metrics=["swd"])


def test_a_subset_of_a_sorted_set_is_no_prefix():
    part = SampleSet.of(np.arange(1000)[:, None], labels=np.arange(1000)).some(100)
    values = np.concatenate(list(part.batches()))[:, 0]
    assert (len(values), values.tolist()) == (100, part.labels.tolist())
    assert 400 < values.mean() < 600


def test_bench_score_gives_the_feature_metrics(classifier_weights):
    real, fresh = np.split(clothes()[0][:600], 2)
    copied, unseen = (
        bench.score(
            real, fake, features="classifier", weights=classifier_weights, metrics="authenticity,vendi,fid_infinity"
        )
        for fake in (real[np.arange(300) % 2], fresh)
    )
    assert copied["authenticity"] == 0 < 0.3 < unseen["authenticity"] < 0.8
    assert copied["vendi"] <= 2 < unseen["vendi"] == pytest.approx(unseen["vendi_floor"], rel=0.1)
    assert unseen["fid_infinity"] < copied["fid_infinity"] / 10
