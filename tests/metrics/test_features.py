import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pytorch_fid import fid_score, inception
from safetensors.torch import save_file
from scipy import linalg
from scipy.ndimage import gaussian_filter
from support import CPU, clothes, colour_clothes, image_folder
from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3
from torchvision.models import inception_v3

import bench
from bench import InputError
from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.metrics.features.classifier import Classifier, classifier_path
from bench.metrics.features.extractor import threads
from bench.metrics.features.weights import load_extractor, locate
from bench.store.protocol import metric_title

PEER = Path(__file__).parents[2] / "benchmarks" / "peer.py"


def extractor(features, path):
    return load_extractor(locate(features, Path(path), None), CPU)


def test_standard_fid_equals_pytorch_fid(served_inception, stand_in_weights, monkeypatch):
    real, fake = image_folder("real", clothes()[0][:12]), image_folder("fake", colour_clothes(30)[20:])
    ours = bench.score(real, fake)
    assert ours["protocol"]["weights"] == served_inception.checksum.removeprefix("sha256:")
    assert "do not outnumber the 2,048 features" in ours["protocol"]["notes"][-1]
    monkeypatch.setattr(inception, "load_state_dict_from_url", lambda *_, **__: dict(torch.load(stand_in_weights)))
    monkeypatch.setattr(linalg, "sqrtm", runpy.run_path(str(PEER))["with_disp"](linalg.sqrtm))
    theirs = fid_score.calculate_fid_given_paths([str(real), str(fake)], 5, "cpu", 2048, num_workers=0)
    assert ours["fid"] == pytest.approx(theirs, rel=1e-4)


def test_logits_equal_torch_fidelitys(stand_in_weights):
    """At 299 pixels, since it resizes in TensorFlow's way; and it maps 0..255 to -1..127/128, not to -1..1."""
    images = torch.randint(256, (2, 3, 299, 299), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    theirs = FeatureExtractorInceptionV3("inception-v3-compat", ["logits_unbiased"], str(stand_in_weights))(images)[0]
    network = extractor("inception", stand_in_weights).network
    torch.testing.assert_close(network.logits(network(images / 256)), theirs, rtol=1e-3, atol=1e-3)


def test_torchvision_features_equal_torchvisions(stand_in_weights):
    plain = inception_v3(num_classes=1008, aux_logits=False, init_weights=False, transform_input=True).eval()
    plain.load_state_dict(dict(torch.load(stand_in_weights)))
    plain.fc = torch.nn.Identity()
    images = colour_clothes(2)
    resized = torch.nn.functional.interpolate(torch.from_numpy(images) / 255, (299, 299), mode="bilinear")
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    ours = extractor("inception-torchvision", stand_in_weights).features([images], 2)
    np.testing.assert_allclose(ours, plain((resized - mean) / deviation).detach(), rtol=1e-3, atol=1e-4)


def test_dinov2_equals_transformers_with_its_own_preprocessing():
    from transformers import BitImageProcessor, Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    plain = Dinov2Model(
        Dinov2Config(hidden_size=128, num_hidden_layers=2, num_attention_heads=2, image_size=518)
    ).eval()
    plain.save_pretrained("dino")
    normalised = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    inputs = BitImageProcessor(size={"shortest_edge": 224}, **normalised)(list(colour_clothes(2)), return_tensors="pt")
    theirs = plain(**inputs).pooler_output.detach().numpy()
    ours = extractor("dinov2", "dino/model.safetensors").features([colour_clothes(2)], 2)
    assert np.linalg.norm(ours - theirs) < 1e-3 * np.linalg.norm(theirs)


@pytest.mark.parametrize("shape", [(28, 28), (300, 300)])
def test_dinov2_sees_the_pixels_that_pillow_gives(shape):
    from bench.metrics.features.dinov2 import resized

    image = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    ours = 255 * resized(torch.from_numpy(image).permute(2, 0, 1)[None] / 255)[0].permute(1, 2, 0).numpy()
    assert np.abs(ours - Image.fromarray(image).resize((224, 224), Image.Resampling.BICUBIC)).mean() < 0.002


@pytest.mark.parametrize("features", ["inception", "classifier"])
def test_an_image_has_the_same_features_alone_in_a_batch_and_in_colour(features, stand_in_weights, classifier_weights):
    network = extractor(features, stand_in_weights if features == "inception" else classifier_weights)
    images = clothes()[0][:4]
    together = network.features([images], 4)[:1]
    np.testing.assert_allclose(network.features([images[:1]], 1), together, rtol=1e-4, atol=1e-4)
    with torch.autocast("cpu"):
        np.testing.assert_allclose(network.features([images[:1].repeat(3, 1)], 1), together, rtol=1e-4, atol=1e-4)


def test_bad_weights_files_are_named(stand_in_weights):
    Path("cut.pth").write_bytes(stand_in_weights.read_bytes()[:5000])
    Path("cut.safetensors").write_bytes(b"\x10" + bytes(9))
    torch.save({"model": Path("code")}, "code.pth")
    save_file({"fc.weight": torch.zeros(3, 3)}, "other.safetensors")
    for name in ("cut.pth", "cut.safetensors", "code.pth"):
        with pytest.raises(InputError, match=f"{name}: truncated, or not a file of plain tensors"):
            extractor("inception", name)
    with pytest.raises(InputError, match="not the weights of `inception`"):
        extractor("inception", "other.safetensors")


@pytest.fixture
def scored(classifier_weights):
    def score(fake, metric="fid", real=slice(1000)):
        return bench.score(
            clothes()[0][real], fake, features="classifier", weights=classifier_weights, metrics=[metric]
        )

    return score


def test_a_replay_scores_zero_and_half_contrast_does_not(scored):
    replay = scored(clothes()[0][:1000])
    # A variance below 6e-8 of the largest is taken for rounding; the classifier may have a feature that rare.
    assert (replay["fid"], replay["copies"]) == (pytest.approx(0, abs=1e-4), 1)
    assert scored(clothes()[0][:1000] // 2 + 64)["fid"] > 5 * replay["fid_floor"]


def test_fid_rises_with_noise_blur_and_dropped_classes(scored):
    images, labels = (part[1000:] for part in clothes())
    noise = np.random.default_rng(0).normal(size=images[:800].shape)
    for series in (
        [(images[:800] + level * noise).clip(0, 255).astype(np.uint8) for level in (0, 30, 60, 120)],
        [gaussian_filter(images[:800], (0, 0, level, level)) for level in (0, 1, 2, 3)],
        [images[labels < kept][:800] for kept in (10, 7, 4, 2)],
    ):
        assert (np.diff([scored(fake)["fid"] for fake in series]) > 0).all()


def test_copies_are_found_despite_noise_and_duplicates_and_blur_is_no_copy(scored):
    images = clothes()[0]
    noisy = (images[:200] + np.random.default_rng(0).normal(0, 8, images[:200].shape)).clip(0, 255).astype(np.uint8)
    twice = np.tile(np.arange(1000), 2)
    assert scored(np.concatenate([noisy, images[1000:1600]]), "copies", twice)["copies"] == pytest.approx(
        0.25, abs=0.03
    )
    assert scored(gaussian_filter(images[1000:2000], (0, 0, 2, 2)), "copies")["copies"] == 0


def test_class_coverage_sees_dropped_classes(classifier_weights):
    images, labels = clothes()
    whole, part = (
        bench.score("fashion-mini", fake, metrics=["class_coverage"])
        for fake in (images, images[np.isin(labels, [1, 8])])
    )
    assert (whole["class_coverage"], whole["class_kl"]) == (1, 0)
    assert part["class_coverage"] == 0.2
    assert part["class_kl"] == pytest.approx(np.log(5), abs=0.2)


def test_the_classifier_is_trained_before_classes_filter():
    assert (
        len(
            {
                classifier_path(prepare(DataSpec(name="fashion-mini", **keys)))
                for keys in ({}, {"classes": [7], "limit": 9})
            }
        )
        == 1
    )


def test_stacked_logits_name_the_digits_of_the_three_channels():
    network = Classifier(10, stacked=True)
    network.head.weight.data, network.head.bias.data = torch.eye(10, 128), torch.zeros(10)
    assert network.logits(torch.eye(128)[[4, 0, 7]].reshape(1, -1)).argmax().item() == 407


def test_a_damaged_file_late_in_a_folder_is_named_while_several_threads_extract(classifier_weights):
    image_folder("real", clothes()[0][:20])
    last = max(image_folder("fake", clothes()[0][:1500]).iterdir())
    last.write_bytes(last.read_bytes()[:100])
    with threads(2), pytest.raises(InputError, match=last.name):
        bench.score("real", "fake", features="classifier", weights=classifier_weights)


def test_the_metrics_of_mixtures_do_not_apply_to_images():
    scores = bench.score("fashion-mini", clothes()[0][:20], metrics=["modes"])
    assert (scores["modes"], scores["matched"]) == (None, None)


def test_a_heading_names_the_size_of_the_network_that_was_used():
    small, large = (locate(name, None, None).sha256 for name in ("dinov2", "dinov2-large"))
    assert metric_title("fid", "dinov2", small) == "FD (DINOv2 ViT-S/14)"
    assert metric_title("fid", "dinov2-large", large) == metric_title("fid", "dinov2", large) == "FD (DINOv2 ViT-L/14)"
    assert metric_title("kid", "dinov2-large", "0123456789") == "KID (DINOv2, weights 01234567)"
