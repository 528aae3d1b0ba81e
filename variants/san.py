"""The slicing adversarial network of Takida et al. (arXiv:2301.12811), with the hinge loss. Score: ⟨ω, u⟩.

D's last layer is a direction ω = w/‖w‖ on the features u = ‖w‖h. The hinge loss trains only u, and the gap between the
mean scores only ω. With `conditioning: projection` each class has its own w.
"""

from typing import Any

import torch
from torch import Tensor, nn

from bench import Architecture, Batch, Loss, Networks
from bench.nets.conditioning import one_hot

from ._heads import hinge
from ._wasserstein import Wasserstein


class Slice(nn.Module):
    """The score twice: with the gradient for the features, and with that for the direction."""

    def __init__(self, features: int, directions: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(directions, features) / features**0.5)

    def forward(self, features: Tensor, labels: Tensor | None = None) -> tuple[Tensor, Tensor]:
        weight: Tensor = self.weight
        if labels is not None and len(weight) > 1:
            weight = one_hot(labels, len(weight), weight) @ weight
        length = weight.norm(dim=1, keepdim=True)
        direction, scaled = weight / length, features * length
        return (direction.detach() * scaled).sum(1), (direction * scaled.detach()).sum(1)


class SlicingCritic(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.trunk, features = architecture.trunk()
        self.slice = Slice(features, architecture.classes if architecture.conditioning == "projection" else 1)

    def forward(self, samples: Tensor, heads: bool = False) -> Any:
        scores = self.slice(self.trunk(samples))
        return scores if heads else scores[0]


class SAN(Wasserstein):
    revision = 1
    defaults = {"d_norm": "spectral"}
    threshold = 0.0

    def networks(self, architecture: Architecture) -> Networks:
        return Networks(architecture.generator(), SlicingCritic(architecture))

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        (real, along_real), (fake, along_fake) = nets.d(batch.real, heads=True), nets.d(batch.fake, heads=True)
        return Loss(hinge(real, fake) + along_fake.mean() - along_real.mean(), (real, fake))
