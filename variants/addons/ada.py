"""Adaptive discriminator augmentation, by Karras et al. (arXiv:2006.06676): pixel moves, geometry and colour.

Each change is drawn for each image with the probability p, times the share that its group has.
Departures: p stays at most 1; images are mirrored at their edges and not at their outermost pixels; and one that no
move was drawn for is not resampled.
"""

import math
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from bench import Variant
from bench.ops.precision import full_float32
from bench.settings import NUMBER

from ._steering import Steered
from ._warping import Warp

Share = Annotated[float, Field(ge=0, le=1), NUMBER]


def _rotation(angle: Tensor) -> Tensor:
    cosine, sine = angle.cos(), angle.sin()
    return torch.stack([cosine, -sine, sine, cosine], 1).unflatten(1, (2, 2))


class ADA(Steered):
    revision = 1

    moves: Share = 1.0
    """Flips, quarter turns and shifts by whole pixels."""
    geometry: Share = 1.0
    color: Share = 1.0
    cutout: Share = 0.0

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.warp = Warp()

    def objection(self, variant: Variant, shape: tuple[int, ...]) -> str | None:
        if len(shape) == 1:
            return "changes images, and the data are points"
        if not (self.moves or self.geometry or self.color or self.cutout):
            return "has all its changes turned off"
        return super().objection(variant, shape)

    def augment(self, images: Tensor) -> Tensor:
        with full_float32():
            images = self._moved(images.float()) if self.moves or self.geometry else images.float()
            images = self._coloured(images) if self.color else images
            return self._cut(images) if self.cutout else images

    def _moved(self, images: Tensor) -> Tensor:
        """It builds the inverse map, from the result to the image: each part's inverse is distributed as it is."""
        count, side, device, p = len(images), images.shape[-1], images.device, self.probability
        chances, uniform = torch.rand(8, count, device=device), torch.rand(6, count, device=device)
        normal, either = torch.randn(4, count, device=device), 1 - (1 - p * self.geometry) ** 0.5
        flips, turns, steps = chances[:3] < p * self.moves
        scales, stretches, shifts = chances[3:6] < p * self.geometry
        rotates = chances[6:] < either
        mirror = 1 - 2.0 * (flips & (uniform[0] < 0.5))
        quarters = _rotation((4 * uniform[1]).floor() * turns * (math.pi / 2))
        blit = torch.stack([mirror, torch.ones_like(mirror)], 1)[:, :, None] * quarters
        step = ((2 * uniform[2:4] - 1) * side / 8).round() * steps * (2 / side)
        first, second = (2 * uniform[4:] - 1) * math.pi * rotates
        scale, stretch = 0.2 * normal[0] * scales, 0.2 * normal[1] * stretches
        axes = torch.stack([scale + stretch, scale - stretch], 1).exp2()
        linear = blit @ (_rotation(first) * axes[:, None]) @ _rotation(second)
        shift = blit @ step.T[:, :, None] + linear @ (2 * 0.125 * normal[2:] * shifts).T[:, :, None]
        moved = flips | turns | steps | scales | stretches | shifts | rotates.any(0)
        return self.warp(images, linear, shift[:, :, 0]).where(moved[:, None, None, None], images)

    def _coloured(self, images: Tensor) -> Tensor:
        shape, device = (len(images), 1, 1, 1), images.device
        brightens, contrasts, reflects, turns, saturates = (
            torch.rand(5, *shape, device=device) < self.probability * self.color
        )
        uniform, normal = torch.rand(2, *shape, device=device), torch.randn(3, *shape, device=device)
        images = (images + 0.2 * normal[0] * brightens) * (0.5 * normal[1] * contrasts).exp2()
        grey = images.mean(1, keepdim=True)
        change = -2.0 * (reflects & (uniform[0] < 0.5)) * grey
        if images.shape[1] == 3:
            # Rodrigues's rotation about the grey axis, of the part that is off that axis.
            angle, saturation = (2 * uniform[1] - 1) * math.pi * turns, (normal[2] * saturates).exp2()
            across = (images.roll(1, 1) - images.roll(-1, 1)) * (saturation * angle.sin() / math.sqrt(3))
            change = change + (saturation * angle.cos() - 1) * (images - grey) + across
        return images + change

    def _cut(self, images: Tensor) -> Tensor:
        """A square of half the side, with its centre anywhere."""
        side, (chance, *centre) = images.shape[-1], torch.rand(3, len(images), 1, 1, 1, device=images.device)
        places = (torch.arange(side, device=images.device) + 0.5) / side
        inside = ((places - centre[0]).abs() < 0.25) & ((places[:, None] - centre[1]).abs() < 0.25)
        return images * ~(inside & (chance < self.probability * self.cutout))
