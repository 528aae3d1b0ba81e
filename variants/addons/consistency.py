"""Consistency regularisation: CR (Zhang et al., arXiv:1910.12027), bCR and zCR (Zhao et al., arXiv:2002.04724).

D's score should stay when an image is shifted (`cr`: real ones; `bcr`: fakes too), or when the noise moves a little,
at which G's sample should change (`zcr`). `icr` is bCR with zCR.
Departures: images are mirrored only with `flip`, since digits and letters have a direction; and only D's score is
kept consistent, not the outputs of a class head.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import torch
from torch import Tensor

from bench import AddOn, Batch, Loss, Networks, Variant
from bench.plugins.addon import SIDES, scores_of
from bench.settings import ANY_CASE, Fraction, NonNegative, Scheduled

from ._warping import mirrored


class Consistency(AddOn):
    revision = 1

    form: Annotated[Literal["cr", "bcr", "zcr", "icr"], ANY_CASE] = "cr"
    weight: Scheduled = 10.0
    shift: Fraction = 0.125
    """At most, as a share of the side."""
    flip: bool = False
    z_weight: Scheduled = 20.0
    g_weight: Scheduled = 0.5
    sigma: NonNegative = 0.05
    """Of the move of the noise."""

    def objection(self, variant: Variant, shape: tuple[int, ...]) -> str | None:
        if self.form != "zcr" and len(shape) == 1:
            return "shifts images, and the data are points; `form: zcr` takes those"
        if self.form != "zcr" and not (self.flip or self._reach(shape[-1])):
            return f"would shift images of side {shape[-1]} by no pixel; raise `shift`"
        return None

    def _reach(self, side: int) -> int:
        return int(side * self.shift + 0.5)

    def changed(self, images: Tensor) -> Tensor:
        count, side, device, reach = len(images), images.shape[-1], images.device, self._reach(images.shape[-1])
        offsets = torch.randint(-reach, reach + 1, (2, count, 1), device=device)
        rows, columns = mirrored(torch.arange(side, device=device) + offsets, side)
        if self.flip:
            columns = columns.where(torch.rand(count, 1, device=device) < 0.5, side - 1 - columns)
        moved = images.gather(2, rows[:, None, :, None].expand_as(images))
        return moved.gather(3, columns[:, None, None, :].expand_as(images))

    def _nearby(self, nets: Networks, batch: Batch) -> Batch:
        z = batch.z + self.sigma * torch.randn_like(batch.z)
        return replace(batch, z=z, fake=nets.g(z).float())

    def d_term(self, variant: Variant, nets: Networks, batch: Batch, scores: Sequence[Tensor]) -> Loss:
        terms = []
        for index, side in enumerate(SIDES[: {"cr": 1, "zcr": 0}.get(self.form, 2)]):
            others = scores_of(variant, nets, batch, self.changed(getattr(batch, side).detach()), side)
            terms.append(self.weight * (scores[index] - others).square().mean())
        if self.form in ("zcr", "icr"):
            with torch.no_grad():
                nearby = self._nearby(nets, batch)
            others = scores_of(variant, nets, nearby, nearby.fake, "fake")
            terms.append(self.z_weight * (scores[1] - others).square().mean())
        return Loss(torch.stack(terms).sum())

    def g_term(self, variant: Variant, nets: Networks, batch: Batch, scores: Sequence[Tensor]) -> Loss | None:
        if self.form not in ("zcr", "icr"):
            return None
        # An autoencoder's batch may be augmented.
        fake = nets.g(batch.z) if variant.autoencodes else batch.fake
        return Loss(-self.g_weight * (fake - self._nearby(nets, batch).fake).square().mean())
