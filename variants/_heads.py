"""What the variants share whose discriminator has further heads beside its score.

The class-conditional ones follow StudioGAN's recipe (Kang et al., arXiv:2206.09479): the hinge loss, a spectrally
normalised D, and one more term for each player. Departure: one step of D for each of G, not five.
"""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import relu

from bench import Architecture, Batch, Loss, Networks, Variant
from bench.settings import NonNegative

STUDIO = {"optimizer": "adam", "lr": 2e-4, "betas": (0.5, 0.999), "d_steps": 5}


def hinge(real: Tensor, fake: Tensor) -> Tensor:
    return relu(1 - real).mean() + relu(1 + fake).mean()


class HeadedCritic(nn.Module):
    """Gives the score as any critic does. With `heads=True`, the outputs of the heads follow it."""

    def __init__(self, trunk: nn.Module, score: nn.Module, heads: Sequence[nn.Module]) -> None:
        super().__init__()
        self.trunk, self.score, self.heads = trunk, score, nn.ModuleList(heads)

    def forward(self, samples: Tensor, heads: bool = False) -> Any:
        features = self.trunk(samples)
        score = self.score(features).flatten()
        return (score, *(head(features) for head in self.heads)) if heads else score


class Classifying(Variant):
    """D's score ignores the label, and its heads judge the class."""

    revision = 1
    defaults = {"conditioning": "generator", "d_norm": "spectral"}
    conditionings = ("generator",)
    threshold = 0.0

    class_weight: NonNegative = 1.0

    def heads(self, architecture: Architecture, features: int) -> list[nn.Module]:
        raise NotImplementedError

    def d_class_loss(self, real: Sequence[Tensor], fake: Sequence[Tensor], labels: Tensor) -> Tensor:
        """From the heads' outputs. Unless overridden, it is G's term on the real samples."""
        return self.g_class_loss(real, labels)

    def g_class_loss(self, fake: Sequence[Tensor], labels: Tensor) -> Tensor:
        raise NotImplementedError

    def networks(self, architecture: Architecture) -> Networks:
        generator, (trunk, features) = architecture.generator(), architecture.trunk()
        score = architecture.linear(features, 1)
        return Networks(generator, HeadedCritic(trunk, score, self.heads(architecture, features)))

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        (real, *on_real), (fake, *on_fake) = nets.d(batch.real, heads=True), nets.d(batch.fake, heads=True)
        term = self.d_class_loss(on_real, on_fake, labels_of(batch))
        return Loss(hinge(real, fake) + self.class_weight * term, (real, fake), d_class_loss=term)

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        fake, *on_fake = nets.d(batch.fake, heads=True)
        term = self.g_class_loss(on_fake, labels_of(batch))
        return Loss(self.class_weight * term - fake.mean(), g_class_loss=term)


def labels_of(batch: Batch) -> Tensor:
    assert batch.labels is not None
    return batch.labels
