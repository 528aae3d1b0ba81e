"""The twin auxiliary classifiers GAN of Gong et al. (arXiv:1907.02690). Score: D's output.

ACGAN with a twin C′ that learns on fakes only. G works against it, which undoes ACGAN's push away from other classes.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from bench import Architecture

from ._heads import STUDIO, Classifying


class TACGAN(Classifying):
    revision = 1
    paper = STUDIO | {"class_weight": 1.0}

    def heads(self, architecture: Architecture, features: int) -> list[nn.Module]:
        return [architecture.linear(features, architecture.classes) for _ in range(2)]

    def d_class_loss(self, real: Sequence[Tensor], fake: Sequence[Tensor], labels: Tensor) -> Tensor:
        return cross_entropy(real[0], labels) + cross_entropy(fake[1], labels)

    def g_class_loss(self, fake: Sequence[Tensor], labels: Tensor) -> Tensor:
        return cross_entropy(fake[0], labels) - cross_entropy(fake[1], labels)
