"""DiffAugment, by Zhao et al. (arXiv:2006.10738): random, differentiable changes to all images that D sees."""

from collections.abc import Collection

import torch
from torch import Tensor

REVISION = 1
"""Part of the ids of augmented runs. Those with a critic add 1, for the move from the batch into D."""
SHIFT, HOLE = 1 / 8, 1 / 2
"""As shares of the side."""


def _color(images: Tensor) -> Tensor:
    brightness, saturation, contrast = torch.rand(3, len(images), 1, 1, 1, device=images.device)
    images = images + (brightness - 0.5)
    images = torch.lerp(images.mean(1, keepdim=True), images, 2 * saturation)
    return torch.lerp(images.mean((1, 2, 3), keepdim=True), images, contrast + 0.5)


def _positions(images: Tensor, low: int, high: int) -> Tensor:
    """For rows and for columns: each image's pixel indices, plus a whole offset drawn from `low` to `high`."""
    offsets = torch.randint(low, high + 1, (2, len(images), 1), device=images.device)
    return torch.arange(images.shape[-1], device=images.device) + offsets


def _both(inside: Tensor) -> Tensor:
    return inside[0][:, None, :, None] & inside[1][:, None, None, :]


def _translation(images: Tensor) -> Tensor:
    side = images.shape[-1]
    reach = int(side * SHIFT + 0.5)
    sources = _positions(images, -reach, reach)
    rows, columns = sources.clamp(0, side - 1)
    moved = images.gather(2, rows[:, None, :, None].expand_as(images))
    return moved.gather(3, columns[:, None, None, :].expand_as(images)) * _both((sources >= 0) & (sources < side))


def _cutout(images: Tensor) -> Tensor:
    """The square's centre is anywhere in the image, so it may reach over the edge."""
    side = images.shape[-1]
    size = int(side * HOLE + 0.5)
    within = _positions(images, size % 2 - side, 0) + size // 2
    return images * ~_both((within >= 0) & (within < size))


def augment(images: Tensor, policy: Collection[str]) -> Tensor:
    for name, change in (("color", _color), ("translation", _translation), ("cutout", _cutout)):
        if name in policy:
            images = change(images)
    return images
