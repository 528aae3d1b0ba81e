"""Small copies of images: thumbnails of 16x16 to look for copies in, and miniatures to train a classifier on."""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from bench.metrics.features.classifier import shrunk
from bench.metrics.features.extractor import Extractor, FeatureNetwork

SIDE = 16


class Thumbnails(FeatureNetwork):
    cpu_batch = gpu_batch = 256

    def forward(self, images: Tensor) -> Tensor:
        return (255 * adaptive_avg_pool2d(images, SIDE)).round().to(torch.uint8).flatten(1)


class Miniatures(FeatureNetwork):
    cpu_batch = gpu_batch = 256

    def forward(self, images: Tensor) -> Tensor:
        return (255 * shrunk(images)).round().to(torch.uint8).flatten(1)


def miniatures_on(device: torch.device) -> Extractor:
    return Extractor("miniatures", "", Miniatures(), device)


def thumbnails_on(device: torch.device) -> Extractor:
    return Extractor("thumbnails", "", Thumbnails(), device)
