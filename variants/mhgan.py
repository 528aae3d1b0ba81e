"""The multi-hinge GAN of Kavalerov et al. (arXiv:1912.04216). Score: the best class's output less that for "fake".

D has K + 1 outputs, the last for "fake". G also matches the mean of D's features.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from bench import Architecture, Batch, Loss, Networks, Variant
from bench.nets.conditioning import of_class, one_hot
from bench.settings import NonNegative

from ._heads import STUDIO, Classifying, labels_of


def multi_hinge(outputs: Tensor, targets: Tensor) -> Tensor:
    rival = outputs.masked_fill(one_hot(targets, outputs.shape[1], outputs).bool(), -torch.inf).amax(1)
    return relu(1 + rival - of_class(outputs, targets)).mean()


class MultiCritic(nn.Module):
    """Gives the score; with `heads=True`, also the K + 1 outputs and the features."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.trunk, features = architecture.trunk()
        self.outputs = architecture.linear(features, architecture.classes + 1)

    def forward(self, samples: Tensor, heads: bool = False) -> Any:
        outputs = self.outputs(features := self.trunk(samples))
        score = outputs[:, :-1].amax(1) - outputs[:, -1]
        return (score, outputs, features) if heads else score


class MHGAN(Variant):
    revision = 1
    defaults = Classifying.defaults
    conditionings = ("generator",)
    threshold = 0.0
    per_sample = False
    paper = STUDIO | {"class_weight": 0.05}

    class_weight: NonNegative = 0.05

    def networks(self, architecture: Architecture) -> Networks:
        return Networks(architecture.generator(), MultiCritic(architecture))

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        (real, on_real, _), (fake, on_fake, _) = nets.d(batch.real, heads=True), nets.d(batch.fake, heads=True)
        labels = labels_of(batch)
        as_fake = torch.full_like(labels, on_fake.shape[1] - 1)
        return Loss(multi_hinge(on_real, labels) + multi_hinge(on_fake, as_fake), (real, fake))

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        with torch.no_grad():
            target = nets.d(batch.real, heads=True)[2].mean(0)
        _, outputs, features = nets.d(batch.fake, heads=True)
        matching = (features.mean(0) - target).abs().mean()
        return Loss(self.class_weight * multi_hinge(outputs, labels_of(batch)) + matching, feature_matching=matching)
