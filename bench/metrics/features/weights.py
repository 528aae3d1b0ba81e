"""Extractors by name: where their weights come from, and loading them."""

import pickle
from functools import lru_cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

import torch
from packaging.version import Version
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from bench.data.dataset import Dataset, DatasetInfo
from bench.download import Remote
from bench.errors import InputError
from bench.files import cached_intact, file_sha256, is_intact
from bench.metrics.features.classifier import Classifier, classifier_path, train_classifier
from bench.metrics.features.extractor import Extractor, FeatureNetwork
from bench.settings import Frozen
from bench.store.protocol import DINOV2_WEIGHTS, STANDARD_WEIGHTS

PUBLISHED = {
    "inception": Remote(
        "weights/pt_inception-2015-12-05-6726825d.pth",
        (
            "https://github.com/mseitzer/pytorch-fid/releases/download/fid_weights"
            "/pt_inception-2015-12-05-6726825d.pth",
            "https://github.com/toshas/torch-fidelity/releases/download/v0.2.0"
            "/weights-inception-2015-12-05-6726825d.pth",
        ),
        f"sha256:{STANDARD_WEIGHTS}",
        95_628_359,
    ),
    "inception-torchvision": Remote(
        "weights/inception_v3.tv_in1k.safetensors",
        (
            "https://huggingface.co/timm/inception_v3.tv_in1k/resolve"
            "/393d84cc85c467d8fbc0dc81a65c04e87a32572c/model.safetensors",
        ),
        "sha256:9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
        95_533_832,
    ),
    "dinov2": Remote(
        "weights/dinov2-small.safetensors",
        (
            "https://huggingface.co/facebook/dinov2-small/resolve"
            "/ed25f3a31f01632728cabb09d1542f84ab7b0056/model.safetensors",
        ),
        f"sha256:{DINOV2_WEIGHTS['ViT-S/14']}",
        88_249_960,
    ),
    "dinov2-large": Remote(
        "weights/dinov2-large.safetensors",
        (
            "https://huggingface.co/facebook/dinov2-large/resolve"
            "/47b73eefe95e8d44ec3623f8890bd894b6ea2d6c/model.safetensors",
        ),
        f"sha256:{DINOV2_WEIGHTS['ViT-L/14']}",
        1_217_522_888,
    ),
}
DIMENSIONS = {"inception": 2048, "inception-torchvision": 2048, "dinov2": 384, "dinov2-large": 1024, "classifier": 128}
FEATURES = tuple(DIMENSIONS)
OLDEST_TRANSFORMERS = 5


class Weights(Frozen):
    features: str
    path: Path
    sha256: str


_version = lru_cache(metadata.version)
"""A plan asks once for each run."""


def require_packages(features: str) -> None:
    """Fail if these features need an extra that is not installed. It imports nothing, so it can come first."""
    if not features.startswith("dinov2"):
        return
    version = _version("transformers") if util.find_spec("transformers") else None
    if version is None or Version(version).major < OLDEST_TRANSFORMERS:
        raise InputError(
            f"`{features}` features need transformers {OLDEST_TRANSFORMERS} or later (installed: {version or 'none'}); "
            "run `pip install '.[dinov2]'` in gan-bench's folder, or choose other features"
        )


def locate(features: str, file: Path | None, dataset: DatasetInfo | None) -> Weights | None:
    """The weights to use, without fetching them; None for a classifier that is not trained yet."""
    require_packages(features)
    if file is not None:
        if not file.is_file():
            raise InputError(f"{file}: no such weights file")
        return Weights(features=features, path=file.resolve(), sha256=_hash(file, file.stat().st_ctime_ns))
    if features in PUBLISHED:
        remote = PUBLISHED[features]
        return Weights(features=features, path=remote.path, sha256=remote.checksum.removeprefix("sha256:"))
    if dataset is None or len(dataset.classes) < 2:
        raise InputError(
            "`classifier` features need labelled data with two classes or more; "
            "put the images in a folder per class, or choose other features"
        )
    if not isinstance(dataset, Dataset) or not is_intact(classifier_path(dataset), load_file):
        return None
    return locate(features, classifier_path(dataset), dataset)


@lru_cache
def _hash(file: Path, changed: int) -> str:
    return file_sha256(file)


def obtain(features: str, file: Path | None, dataset: Dataset | None) -> Weights:
    """Like `locate`, after downloading or training what is missing."""
    require_packages(features)
    if file is None and features in PUBLISHED:
        try:
            PUBLISHED[features].fetch()
        except InputError as error:
            raise InputError(f"{error}. `classifier` features need no download") from None
    elif dataset and not locate(features, file, dataset):
        cached_intact(classifier_path(dataset), lambda path: train_classifier(dataset, path), load_file)
    weights = locate(features, file, dataset)
    assert weights
    return weights


def read_state(path: Path) -> dict[str, Any]:
    """Tensors only: with `weights_only`, torch runs no code from the file."""
    errors = (
        SafetensorError,
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        OSError,
        LookupError,
        TypeError,
        ValueError,
    )
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except errors:
        raise InputError(
            f"{path}: truncated, or not a file of plain tensors; fetch it again, or save a network's state_dict()"
        ) from None


def _network(features: str, state: dict[str, Tensor]) -> FeatureNetwork:
    """torchvision and transformers take seconds to import, so each is imported only for its own network."""
    if features == "classifier":
        return Classifier.from_state(state)
    if features.startswith("dinov2"):
        from bench.metrics.features.dinov2 import Dinov2

        return Dinov2(state)
    from bench.metrics.features.inception import Inception

    return Inception(state, for_fid=features == "inception")


@lru_cache(maxsize=4)
def load_extractor(weights: Weights, device: torch.device) -> Extractor:
    require_packages(weights.features)
    if file_sha256(weights.path) != weights.sha256:
        raise InputError(f"{weights.path}: changed since this command began; run it again")
    state = read_state(weights.path)
    try:
        with torch.random.fork_rng([]):
            network = _network(weights.features, state)
    except (KeyError, RuntimeError):
        raise InputError(f"{weights.path}: these are not the weights of `{weights.features}` features") from None
    return Extractor(weights.features, weights.sha256, network, device)
