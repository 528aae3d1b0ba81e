"""ContraGAN, by Kang and Park (arXiv:2006.12681). Score: D's output.

A sample's unit feature f is drawn to its class's embedding e and to the batch's other samples of its class.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from bench import Architecture
from bench.nets.conditioning import one_hot
from bench.settings import Count, Positive

from ._heads import STUDIO, Classifying


class ClassEmbedding(nn.Module):
    def __init__(self, architecture: Architecture, size: int) -> None:
        super().__init__()
        self.classes, self.table = architecture.classes, architecture.linear(architecture.classes, size, bias=False)

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        return self.table(one_hot(labels, self.classes, features))


def similarities(outputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The cosine of each sample with its class's embedding, of shape (n, 1), and with each sample."""
    features, embeddings = (normalize(each.float(), dim=1) for each in outputs)
    return (features * embeddings).sum(1, keepdim=True), (features @ features.T).float()


class ContraGAN(Classifying):
    revision = 1
    per_sample = False
    paper = STUDIO | {"class_weight": 1.0, "temperature": 1.0, "embedding": 512}

    temperature: Positive = 1.0
    embedding: Count = 512

    def heads(self, architecture: Architecture, features: int) -> list[nn.Module]:
        return [architecture.linear(features, self.embedding), ClassEmbedding(architecture, self.embedding)]

    def g_class_loss(self, fake: Sequence[Tensor], labels: Tensor) -> Tensor:
        """The class's embedding takes the place of the sample itself."""
        own, between = similarities(fake)
        itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        logits = torch.where(itself, own, between) / self.temperature
        return (logits.logsumexp(1) - logits.masked_fill(labels[:, None] != labels, -torch.inf).logsumexp(1)).mean()
