"""A small classifier, trained once per labelled data set, for features that are quick and need no download."""

import logging
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, interpolate

from bench.data.dataset import DATA_SEED, Dataset
from bench.files import cache_folder, digest
from bench.metrics.features.extractor import Extractor, FeatureNetwork, threads

VERSION = 1
"""Raise it with any change to the network or its training."""
SIDE, STEPS, BATCH = 32, 800, 64
KEPT = 20_000
"""Shrunk images, of 12 kB each. Shrinking a photo takes longer than the network does."""

log = logging.getLogger(__name__)


def shrunk(images: Tensor) -> Tensor:
    return interpolate(images, (SIDE, SIDE), mode="bilinear", antialias=True)


class Classifier(FeatureNetwork):
    """128 features. With `stacked`, each channel is classified apart and the three results are joined."""

    cpu_batch = gpu_batch = 256

    def __init__(self, classes: int, stacked: bool) -> None:
        super().__init__()
        self.stacked = stacked
        layers: list[nn.Module] = []
        for inputs, outputs in ((1 if stacked else 3, 16), (16, 32), (32, 64)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
        self.body = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * (SIDE // 8) ** 2, 128), nn.ReLU())
        self.head = nn.Linear(128, classes)

    @classmethod
    def from_state(cls, state: dict[str, Tensor]) -> "Classifier":
        network = cls(len(state["head.bias"]), stacked=state["body.0.weight"].shape[1] == 1)
        network.load_state_dict(state)
        return network

    def forward(self, images: Tensor) -> Tensor:
        return self.of_shrunk(shrunk(images))

    def of_shrunk(self, images: Tensor) -> Tensor:
        small = 2 * images - 1
        return self.body(small.reshape(-1, 1, SIDE, SIDE) if self.stacked else small).view(len(images), -1)

    def logits(self, features: Tensor) -> Tensor:
        if not self.stacked:
            return self.head(features)
        first, second, third = self.head(features.view(len(features), 3, -1)).unbind(1)
        return (first[:, :, None, None] + second[:, None, :, None] + third[:, None, None, :]).flatten(1)


def classifier_path(dataset: Dataset) -> Path:
    """The same for every `classes` and `limit`, so that their scores share one feature space."""
    key = digest(VERSION, dataset.folder.name, len(dataset.subset("all_train")))
    return cache_folder() / "classifiers" / f"{key}.safetensors"


def _targets(dataset: Dataset) -> np.ndarray:
    """A class per row; the classes of a stacked set are named by their three digits."""
    labels = dataset.labels.astype(np.int64)
    return np.where(labels < 0, -1, np.array(dataset.classes, int)[labels]) if dataset.stacked else labels


def fitted(
    images: np.ndarray, rows: np.ndarray, targets: np.ndarray, classes: int, stacked: bool = False
) -> Classifier:
    """On these rows, on one CPU thread with a fixed seed, so that a machine always gets the same weights."""
    random, steps = np.random.default_rng(DATA_SEED), min(STEPS, max(100, len(rows) // 4))

    @lru_cache(KEPT)
    def small(row: int) -> Tensor:
        return shrunk(torch.from_numpy(images[[row]]).expand(-1, 3, -1, -1) / 255)

    with threads(1), torch.random.fork_rng([]), torch.enable_grad():
        torch.default_generator.manual_seed(DATA_SEED)
        network = Classifier(classes, stacked)
        optimizer = torch.optim.AdamW(network.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps)
        for _ in range(steps):
            batch = random.choice(rows, BATCH)
            features = network.of_shrunk(torch.cat([small(row) for row in batch.tolist()]))
            optimizer.zero_grad()
            cross_entropy(network.logits(features), torch.from_numpy(targets[batch])).backward()
            optimizer.step()
            schedule.step()
    return network


def train_classifier(dataset: Dataset, path: Path) -> None:
    targets, rows = _targets(dataset), dataset.subset("all_train").rows
    classes = 10 if dataset.stacked else len(dataset.classes)
    network = fitted(dataset.array, rows[targets[rows] >= 0], targets, classes, dataset.stacked)
    path.write_bytes(save(network.state_dict()))
    held_out = dataset.subset("all_held_out").part(0, 2000)
    if len(held_out) and (known := targets[held_out.rows] >= 0).any():
        extractor = Extractor("classifier", "", network, torch.device("cpu"))
        logits = network.logits(torch.from_numpy(extractor.features([held_out[:]], len(held_out))))
        accuracy = (logits.argmax(1).numpy() == targets[held_out.rows])[known].mean()
        log.info("Trained the classifier: %.1f%% correct on %s held-out images", 100 * accuracy, f"{known.sum():,}")
