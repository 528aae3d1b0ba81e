import numpy as np
import pytest
from support import CPU, clothes

import bench
from bench.metrics.features.weights import load_extractor, locate
from bench.ops.precision import training_precision
from bench.store.metrics import METRICS

pytestmark = pytest.mark.gpu

COUNTED = "precision", "recall", "density", "coverage", "copies"
"""Shares of the samples, of which rounding may put one or two on the other side of a border."""


@pytest.fixture(autouse=True)
def tf32_left_on():
    """Scores are in float32 whatever the caller has set."""
    with training_precision("tf32"):
        yield


@pytest.fixture
def dinov2_weights(tmp_path):
    transformers = pytest.importorskip("transformers", minversion="5")
    config = transformers.Dinov2Config(hidden_size=128, num_hidden_layers=2, num_attention_heads=2, image_size=518)
    transformers.Dinov2Model(config).save_pretrained(tmp_path)
    return tmp_path / "model.safetensors"


def test_every_metric_equals_that_of_the_cpu(devices, classifier_weights, record_property):
    images = clothes()[0]
    real, fake = images[:1200], np.concatenate([images[:100], images[1200:2300] // 4 * 3])
    metrics = [name for name, metric in METRICS.items() if metric.needs != "classifier"]
    cpu, gpu = (
        bench.score(real, fake, features="classifier", weights=classifier_weights, metrics=metrics, devices=each)
        for each in ("cpu", devices)
    )
    del cpu["protocol"], gpu["protocol"]
    record_property("CPU, device", "".join(f"\n  {name}: {cpu[name]:.8g}, {gpu[name]:.8g}" for name in cpu))
    assert gpu == {
        name: pytest.approx(value, rel=1e-4, abs=2 / len(fake) if name in COUNTED else 0) for name, value in cpu.items()
    }


@pytest.mark.parametrize(
    ("features", "file"),
    [
        ("inception", "stand_in_weights"),
        ("inception-torchvision", "stand_in_weights"),
        ("classifier", "classifier_weights"),
        ("dinov2", "dinov2_weights"),
    ],
)
def test_features_equal_those_of_the_cpu(features, file, device, request, record_property):
    weights = locate(features, request.getfixturevalue(file), None)
    cpu, gpu = (load_extractor(weights, each).features([clothes()[0][:8]], 8) for each in (CPU, device))
    off = np.linalg.norm(cpu - gpu) / np.linalg.norm(cpu)
    record_property("off by", f"{off:.1e}")
    assert off < 1e-5
