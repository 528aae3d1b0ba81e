"""The auxiliary discriminative classifier GAN of Hou et al. (arXiv:2107.10060). Score: D's output.

One softmax runs over 2K outcomes: each class as real, then each as fake.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from bench import Architecture

from ._heads import STUDIO, Classifying


def _as_fake(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits, labels + logits.shape[1] // 2)


class ADCGAN(Classifying):
    revision = 1
    paper = STUDIO | {"class_weight": 1.0}

    def heads(self, architecture: Architecture, features: int) -> list[nn.Module]:
        return [architecture.linear(features, 2 * architecture.classes)]

    def d_class_loss(self, real: Sequence[Tensor], fake: Sequence[Tensor], labels: Tensor) -> Tensor:
        return cross_entropy(real[0], labels) + _as_fake(fake[0], labels)

    def g_class_loss(self, fake: Sequence[Tensor], labels: Tensor) -> Tensor:
        return cross_entropy(fake[0], labels) - _as_fake(fake[0], labels)
