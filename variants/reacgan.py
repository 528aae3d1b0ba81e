"""The rebooted ACGAN of Kang et al. (arXiv:2111.01118). Score: D's output.

As ContraGAN, with margins, and with the samples of other classes as the only negatives.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import relu

from bench.settings import NonNegative, Positive

from ._heads import STUDIO
from .contragan import ContraGAN, similarities


class ReACGAN(ContraGAN):
    revision = 1
    defaults = {**ContraGAN.defaults, "lr": 2.83e-4}
    paper = STUDIO | {"lr": 2.83e-4, "class_weight": 0.5, "temperature": 0.5, "margin": 0.98, "embedding": 512}

    class_weight: NonNegative = 0.5
    temperature: Positive = 0.5
    margin: NonNegative = 0.98

    def g_class_loss(self, fake: Sequence[Tensor], labels: Tensor) -> Tensor:
        own, between = similarities(fake)
        shortfall = relu(self.margin - own) / self.temperature
        negatives = relu(between - (1 - self.margin)) / self.temperature
        negatives = negatives.masked_fill(labels[:, None] == labels, -torch.inf)
        return (shortfall[:, 0] + torch.cat([-shortfall, negatives], 1).logsumexp(1)).mean()
