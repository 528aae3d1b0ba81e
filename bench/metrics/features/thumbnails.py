"""Images averaged down to 16x16, as the space in which copies of training images are looked for."""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from bench.metrics.features.extractor import Extractor, FeatureNetwork

SIDE = 16


class Thumbnails(FeatureNetwork):
    cpu_batch = gpu_batch = 256

    def forward(self, images: Tensor) -> Tensor:
        return (255 * adaptive_avg_pool2d(images, SIDE)).round().to(torch.uint8).flatten(1)


def thumbnails_on(device: torch.device) -> Extractor:
    return Extractor("thumbnails", "", Thumbnails(), device)
