"""The auxiliary classifier GAN of Odena et al. (arXiv:1610.09585), in StudioGAN's form. Score: D's output.

A linear head C classifies D's features. D learns it on real samples only, and G makes its samples easy to classify.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from bench import Architecture

from ._heads import STUDIO, Classifying


class ACGAN(Classifying):
    revision = 1
    paper = STUDIO | {"class_weight": 1.0}
    departures = ("StudioGAN's form: the hinge loss, and a classifier that learns on real samples only",)

    def heads(self, architecture: Architecture, features: int) -> list[nn.Module]:
        return [architecture.linear(features, architecture.classes)]

    def g_class_loss(self, fake: Sequence[Tensor], labels: Tensor) -> Tensor:
        return cross_entropy(fake[0], labels)
