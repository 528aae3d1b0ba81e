"""Evaluating runs with labels, with their own way of sampling, or without a discriminator."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats
from support import folder_of, run, write

import bench
from bench import InputError
from bench.metrics.features import classifier
from bench.runner.sampling import truncated

pytestmark = pytest.mark.usefixtures("in_process")
OBEDIENT = """
    import torch
    from bench import Loss, Networks, Phase, Variant

    class Lookup(torch.nn.Module):
        def __init__(self, shape, classes):
            super().__init__()
            self.means = torch.nn.Parameter(torch.zeros(classes, *shape))
        def forward(self, z, labels=None):
            return self.means[labels] + 0 * z

    class Means(Variant):
        defaults = {"conditioning": "generator", "lr": 0.1}
        conditionings = ("generator",)
        def networks(self, architecture): return Networks(Lookup(architecture.shape, architecture.classes))
        def noise_shape(self, architecture): return architecture.shape
        def phases(self, d_steps): return [Phase(self.g_loss, ("g",))]
        def g_loss(self, nets, batch): return Loss((batch.fake - batch.real).square().mean())
        def evaluations(self): return 2
        def sample(self, g, z): return (g(z) + g(z)) / 2 + 0.02 * z
"""


def test_a_generator_of_class_means_is_scored_and_shown_by_class(classifier_weights, monkeypatch):
    monkeypatch.setattr(classifier, "STEPS", 20)
    data = "[{name: fashion-mini, classes: [1, 8, 9]}, ring8]"
    keys = {"epochs": None, "steps": 60, "batch_sizes": 64, "evaluate": "{features: classifier, samples: 240}"}
    results = run(variants=write("means.py", OBEDIENT), datasets=data, **keys)
    images, points = results.itertuples()
    assert results.class_accuracy.tolist() == [1, 1]
    assert images.intra_fid > 2 * images.intra_fid_floor
    assert 0 < images.gan_train <= 1
    assert (points.modes_covered, points.diversity) == (8, "no collapse")
    assert results.filter(regex="^d_(accuracy$|auc|parameters|edge)").isna().all(axis=None)
    assert results.network_evaluations.tolist() == [2, 2]
    assert results.sample_seconds.between(1e-9, 0.01).all()
    generator = bench.generator(folder_of("g", images).path)
    means = (generator.network.means.detach().numpy()[:, 0] + 1) * 127.5
    for path in (folder_of("g", images).sheet(60), Path(f"results/g/real/{images.data_hash}-classes.png")):
        with Image.open(path) as sheet:
            assert tuple(json.loads(sheet.info["classes"])) == generator.classes
            rows = np.array(sheet).reshape(3, 28, 8, 28).mean(2)
        assert np.abs(rows[:, None] - means).mean((2, 3)).argmin(1).tolist() == [0, 1, 2]


def test_the_discriminator_is_judged_with_each_images_own_label():
    body = """
        from bench.variants.nsgan import NSGAN
        class Sees(NSGAN):
            def scores(self, nets, batch):
                is_right = (batch.real[:, 0] > 0) == (batch.labels == 0)
                return is_right.float() - 0.5 + 0 * nets.d(batch.real).flatten(), -nets.d(batch.fake).flatten().exp()
    """
    variant = f"{{name: {write('sees.py', body)}, conditioning: projection}}"
    keys = {"epochs": None, "steps": 2, "evaluate": "{metrics: []}"}
    assert run(variants=variant, datasets="{name: ring8, classes: [0, 4]}", **keys).d_accuracy_real[0] == 1


def test_a_class_that_is_too_small_stops_a_conditional_grid_before_it_trains():
    with pytest.raises(InputError, match=r"g\.yaml.*class '.*' has [01] of the 12 real images"):
        run(variants="{name: nsgan, conditioning: concat}", evaluate="{features: classifier, samples: 12}")
    assert not Path("results/g/runs").exists()


@given(st.floats(0.01, 5))
def test_truncated_noise_is_redrawn_and_not_clamped(bound):
    quantiles = (np.arange(999) + 0.5) / 999
    z = torch.from_numpy(stats.norm.ppf(quantiles))
    np.testing.assert_allclose(truncated(z, "normal", bound), stats.truncnorm(-bound, bound).ppf(quantiles), atol=1e-5)
    assert truncated(z, "normal", 1).var().item() == pytest.approx(0.291, abs=1e-3)
    assert truncated(torch.linspace(-1, 1, 9), "uniform", bound).max().item() == pytest.approx(min(bound, 1))
