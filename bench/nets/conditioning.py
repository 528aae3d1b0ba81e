"""The layers through which a network learns a sample's class."""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor, nn

Conditioning = Literal["none", "generator", "concat", "projection"]


def one_hot(labels: Tensor, classes: int, like: Tensor) -> Tensor:
    return (labels[:, None] == torch.arange(classes, device=labels.device)).to(like.dtype)


def of_class(values: Tensor, labels: Tensor) -> Tensor:
    """From values of shape (n, classes, ...), those of each sample's class. Its gradient is deterministic on a GPU."""
    chosen = one_hot(labels, values.shape[1], values)
    return (values * chosen.reshape(*chosen.shape, *[1] * (values.ndim - 2))).sum(1)


class TakesLabels(nn.Module):
    """A layer with `forward(values, labels)`."""


class Labelled(nn.Sequential, TakesLabels):
    """Layers in a row, of which some take labels."""

    def forward(self, values: Tensor, labels: Tensor) -> Tensor:  # type: ignore[override]
        for layer in self:
            values = layer(values, labels=labels) if isinstance(layer, TakesLabels) else layer(values)
        return values


def in_a_row(*layers: nn.Module) -> nn.Sequential:
    return (Labelled if any(isinstance(layer, TakesLabels) for layer in layers) else nn.Sequential)(*layers)


class JoinLabel(TakesLabels):
    """Appends the one-hot label to vectors, or as constant planes to images (Mirza and Osindero, arXiv:1411.1784)."""

    def __init__(self, classes: int, scale: float = 1.0) -> None:
        super().__init__()
        self.classes, self.scale = classes, scale

    def forward(self, values: Tensor, labels: Tensor) -> Tensor:
        code = self.scale * one_hot(labels, self.classes, values)
        if values.ndim == 2:
            return torch.cat([values, code], 1)
        planes = code[:, None, None].expand(-1, *values.shape[2:], -1)
        return torch.cat([values.permute(0, 2, 3, 1), planes], 3).permute(0, 3, 1, 2)


class ConditionalBatchNorm(nn.Module):
    """(1 + A c) BN(v) + B c, for a vector c per sample. The statistics are those of the whole batch."""

    def __init__(self, channels: int, size: int, maps: bool = True) -> None:
        super().__init__()
        self.norm = (nn.BatchNorm2d if maps else nn.BatchNorm1d)(channels, eps=1e-4, affine=False)
        self.gain, self.bias = nn.Linear(size, channels, bias=False), nn.Linear(size, channels, bias=False)

    def forward(self, values: Tensor, condition: Tensor) -> Tensor:
        shape = *values.shape[:2], *[1] * (values.ndim - 2)
        gain, bias = self.gain(condition).reshape(shape), self.bias(condition).reshape(shape)
        return self.norm(values) * (1 + gain) + bias


class ClassBatchNorm(ConditionalBatchNorm, TakesLabels):
    """With the one-hot label as c."""

    def forward(self, values: Tensor, labels: Tensor) -> Tensor:
        return super().forward(values, one_hot(labels, self.gain.in_features, values))


def with_class_norms(layers: Iterable[nn.Module], classes: int) -> list[nn.Module]:
    return [
        ClassBatchNorm(layer.num_features, classes, maps=isinstance(layer, nn.BatchNorm2d))
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)
        else layer
        for layer in layers
    ]


class Projection(TakesLabels):
    """wᵀh + b + e_yᵀh (Miyato and Koyama, arXiv:1802.05637). With several outputs, each has its own w, b and e_y."""

    def __init__(self, shared: nn.Module, table: nn.Module, classes: int) -> None:
        super().__init__()
        self.shared, self.table, self.classes = shared, table, classes

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        return self.shared(features) + of_class(self.table(features).unflatten(1, (self.classes, -1)), labels)
