"""The labels of an evaluation, and the metrics of conditional runs."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytorch_fid.fid_score import calculate_frechet_distance
from scipy import linalg
from support import CPU, clothes, image_folder, read

import bench
from bench import InputError
from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.metrics.catalog import compute_metric
from bench.metrics.evaluation import Evaluation
from bench.metrics.features.weights import load_extractor, locate
from bench.metrics.frechet import Moments, frechet_between, frechet_distance
from bench.metrics.inputs import MetricInputs, RealSamples
from bench.metrics.labels import labels_in_shares
from bench.metrics.samples import SampleSet
from bench.store.metrics import METRICS
from bench.store.protocol import metric_title

CLASS_METRICS = {"intra_fid", "class_accuracy", "gan_train"}


@given(st.lists(st.integers(1, 50), min_size=2, max_size=6).map(tuple), st.integers(1, 400))
def test_labels_have_the_datas_shares_in_every_prefix(counts, count):
    labels = labels_in_shares(counts, count)
    assert (labels == labels_in_shares(counts, 400)[:count]).all()
    due = count * np.array(counts) / sum(counts)
    assert np.abs(np.bincount(labels, minlength=len(counts)) - due).max() <= len(counts) / 2
    assert tuple(np.bincount(labels_in_shares(counts, sum(counts)))) == counts


@given(st.integers(2, 12), st.integers(2, 12), st.integers(0, 99))
def test_few_samples_give_the_same_frechet_distance_without_a_covariance(real, fake, seed):
    first, second = (np.random.default_rng([seed, side]).normal(side, 1, (n, 9)) for side, n in enumerate((real, fake)))
    assert frechet_between(first, second) == pytest.approx(frechet_distance(Moments.of(first), Moments.of(second)))


@pytest.fixture
def three(classifier_weights):
    """Trousers, bags and boots, with images that the reference lacks in the place of generated ones."""
    dataset = prepare(DataSpec(name="fashion-mini", classes=[1, 8, 9]))
    real, rest = RealSamples.of(dataset, 450, "train"), dataset.subset("train").part(450, 850)
    extractor = load_extractor(locate("classifier", classifier_weights, None), CPU)

    def score(metric, images, labels, real=real):
        network = extractor if METRICS[metric].needs_network else None
        inputs = MetricInputs(real, SampleSet.of(images, labels=labels), CPU, network)
        return {each.metric: each.value for each in compute_metric(METRICS[metric], inputs)}

    return score, rest[:], rest.labels[rest.rows], real, extractor


def test_permuted_labels_raise_intra_fid_and_leave_fid_alone(three):
    score, images, labels, *_ = three
    permuted = np.random.default_rng(0).permutation(labels)
    right, wrong = (score("intra_fid", images, each) for each in (labels, permuted))
    assert wrong["intra_fid"] > 5 * right["intra_fid"]
    assert right["intra_fid"] == pytest.approx(right["intra_fid_floor"], rel=0.2)
    assert score("fid", images, labels) == score("fid", images, permuted)
    assert metric_title("intra_fid", "classifier", "1") == "intra FD (classifier)"


def test_intra_fid_is_the_plain_mean_of_pytorch_fids_distances_at_equal_counts(three, monkeypatch):
    score, images, labels, real, extractor = three
    keep = (labels > 0) | (np.arange(len(labels)) < 150)
    images, labels, sqrtm = images[keep], labels[keep], linalg.sqrtm
    monkeypatch.setattr(linalg, "sqrtm", lambda matrix, disp=True: sqrtm(matrix) if disp else (sqrtm(matrix), 0))
    sides = (
        (real.reference.features(extractor), real.reference.labels),
        (extractor.features([images], len(images)), labels),
    )
    theirs = []
    for label in range(3):
        count = min((own == label).sum() for _, own in sides)
        parts = [features[own == label][:count].astype(float) for features, own in sides]
        # A ridge on both sides keeps the complex square root of a singular product well behaved.
        moments = [(part.mean(0), np.cov(part.T) + 1e-7 * np.eye(128)) for part in parts]
        theirs.append(calculate_frechet_distance(*moments[0], *moments[1]))
    assert score("intra_fid", images, labels)["intra_fid"] == pytest.approx(np.mean(theirs), rel=2e-3)


def test_one_memorised_image_a_class_passes_gan_test_and_fails_gan_train(three):
    score, images, labels, *_ = three
    varied = score("gan_train", images, labels)
    assert min(varied.values()) > 0.93
    memorised = images[[np.flatnonzero(labels == label)[0] for label in range(3)]][labels]
    assert score("class_accuracy", memorised, labels)["class_accuracy"] == 1
    assert score("gan_train", memorised, labels)["gan_train"] < varied["gan_train"] - 0.1
    swapped = score("class_accuracy", images, (labels + 1) % 3)
    assert swapped["class_accuracy"] < 0.02 < 0.95 < swapped["class_accuracy_floor"]


def test_gan_train_gives_nothing_without_held_out_images(three):
    score, images, labels, real, _ = three
    assert score("gan_train", images, labels, replace(real, held_out=None)) == {}


def test_on_points_a_sample_is_of_the_class_of_its_nearest_centre():
    dataset = prepare(DataSpec(name="ring8", classes=[0, 2, 4]))
    fake = SampleSet.of(np.array([[2, 0], [0.1, 1], [-9, 0], [1, 0.9]]), labels=np.array([0, 1, 2, 1]))
    scores = compute_metric(METRICS["class_accuracy"], MetricInputs(RealSamples.of(dataset, 99, "train"), fake, CPU))
    assert [(each.value, each.fake_samples) for each in scores] == [(0.75, 4), (1, 99)]


def test_only_conditional_runs_get_the_class_metrics():
    def names(data, conditional, **keys):
        return {each.metric for each in Evaluation(**keys).measures(prepare(DataSpec(name=data)), conditional)}

    assert names("fashion-mini", True) - names("fashion-mini", False) == CLASS_METRICS
    assert names("ring8", True) - names("ring8", False) == {"class_accuracy"}
    assert names("fashion-mini", False, metrics="sfd,intra_fid") == {"sfd"}
    assert names("ring8", True, metrics="fid,class_accuracy") == names("ring8", True)
    assert bench.score(*[clothes()[0][:4]] * 2, metrics=["sfd", "class_accuracy"])["class_accuracy"] is None


def test_what_cannot_be_scored_is_refused_in_the_plan():
    folder = image_folder("photos", clothes()[0][:41], ["a"] * 20 + ["b"] * 20 + ["rare"])
    rare, fashion = read(folder, holdout=0)[0], prepare(DataSpec(name="fashion-mini"))
    assert Evaluation().measures(rare)
    for data, keys, message in (
        (rare, {}, "class 'rare' has 1 of the training images.*leave the class out with `classes`"),
        (fashion, {"samples": 15}, "of the 15 real images of a score.*raise `samples`"),
        (rare, {"metrics": "gan_train"}, "`gan_train` needs held-out images"),
        (fashion, {"metrics": "fid_infinity", "samples": 4000}, "needs 4,096 samples for 2,048 features"),
    ):
        with pytest.raises(InputError, match=message):
            Evaluation(**keys).measures(data, conditional=True)
