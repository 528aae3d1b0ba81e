"""Top-k training, by Sinha et al. (arXiv:2002.06224): G learns only from the k fakes that D scores highest.

The gradient is that of the mean loss of those k. The logged `g_loss` stays the mean over all.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from bench import AddOn, Batch, Loss, Networks, Variant
from bench.errors import Refused
from bench.plugins.addon import scores_of
from bench.plugins.options import overrides
from bench.settings import NUMBER, Fraction


def _weighted(values: Tensor, weights: Tensor) -> Tensor:
    """The same values, whose gradient is multiplied by a weight per row."""
    return values.detach() + (values - values.detach()) * weights.view(-1, *[1] * (values.ndim - 1)).to(values.dtype)


class TopK(AddOn):
    revision = 1

    start: Annotated[float, Field(gt=0, le=1), NUMBER] = 1.0
    """k, as a share of the batch."""
    decay: Fraction = 0.99
    """Per epoch."""
    least: Fraction = 0.5

    share: Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register_buffer("share", torch.tensor(self.start))

    def objection(self, variant: Variant, shape: tuple[int, ...]) -> str | None:
        return None if variant.per_sample else "leaves out fakes, and this variant's loss for G is no mean over them"

    def idle_for(self, batches_per_epoch: int) -> int:
        return batches_per_epoch * (self.start == 1)

    def after_epoch(self, epochs: int) -> None:
        self.share.mul_(self.decay).clamp_(min=min(self.least, self.start))

    def _weights(self, scores: Tensor) -> Tensor:
        k = (self.share * len(scores) + 1e-4).floor().clamp(min=1)
        ranks = scores.detach().reshape(len(scores), -1).mean(1).argsort(descending=True).argsort()
        return (ranks < k) * (len(scores) / k)

    def g_loss(self, variant: Variant, nets: Networks, batch: Batch, loss: Callable[[Networks, Batch], Loss]) -> Loss:
        """The weights act on D's outputs, since batch norm mixes the fakes. An autoencoder's act on its inputs."""
        passes = []

        @torch.no_grad()
        def own_pass() -> Tensor:
            return scores_of(variant, nets, batch, batch.fake.detach(), "fake")

        def weigh(d: nn.Module, inputs: tuple[Any, ...], outputs: Any) -> Any:
            if not torch.is_grad_enabled() or not any(getattr(each, "requires_grad", False) for each in inputs):
                return None
            alone = isinstance(outputs, Tensor)
            weights = self._weights(outputs if alone and not overrides(variant, Variant, "scores") else own_pass())
            passes.append(weights)
            return tree_map_only(
                Tensor, lambda x: _weighted(x, weights) if x.shape[:1] == weights.shape else x, outputs
            )

        if variant.autoencodes:
            passes.append(self._weights(own_pass()))
            plain = loss(nets, replace(batch, fake=_weighted(batch.fake, passes[0])))
        else:
            with nets.d.register_forward_hook(weigh):
                plain = loss(nets, batch)
        if not passes:
            raise Refused("the add-on top-k needs G's loss to score the fakes with `nets.d(batch.fake)`")
        return Loss(plain.value, plain.scores, **plain.stats, top_k_share=(passes[0] > 0).float().mean())
