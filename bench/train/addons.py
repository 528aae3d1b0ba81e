"""A variant's phases with its add-ons worked in."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from bench.errors import Refused
from bench.plugins.addon import AddOn, AddOnSpec, has
from bench.plugins.catalog import addon_class
from bench.plugins.variant import Batch, Loss, Networks, Phase, Variant


class _Deferred(Sequence[Tensor]):
    """Scores whose passes are made only if a term reads them."""

    def __init__(self, compute: Callable[[], tuple[Tensor, Tensor]]) -> None:
        self._computed = cache(compute)

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: Any) -> Any:
        return self._computed()[index]


def _gradients(value: Tensor, weights: list[nn.Parameter]) -> list[tuple[nn.Parameter, Tensor]]:
    if not value.requires_grad or not weights:
        return []
    gradients = torch.autograd.grad(value, weights, retain_graph=True, allow_unused=True)
    return [(weight, gradient) for weight, gradient in zip(weights, gradients, strict=True) if gradient is not None]


def _only_for(weights: list[nn.Parameter], value: Tensor) -> Tensor:
    """The same value, with a gradient for these weights alone."""
    linear = sum((gradient * (weight - weight.detach())).sum() for weight, gradient in _gradients(value, weights))
    return value.detach() + linear


def _first_player(addon: AddOn) -> str:
    """The one whose step `after` follows."""
    return "g" if has(addon, "g_term") and not has(addon, "d_term") else "d"


def _prefix(label: str, addon: AddOn, player: str) -> str:
    """Of a term's columns in the history."""
    return label.replace("-", "_") + ("_" if player == _first_player(addon) else "_g_")


class AddOns(nn.Module):
    """Their state is saved under their labels. They act in the order of those, however a grid lists them."""

    def __init__(self, specs: Sequence[AddOnSpec], batch_size: int) -> None:
        super().__init__()
        self.by_label = {spec.label: addon_class(spec.name)(**spec.options) for spec in specs}
        for label, addon in self.by_label.items():
            addon.batch_size = batch_size
            self.add_module(f"{label.replace('.', '_')}-addon", addon)
        self.checking = False
        """While it is set, a term that cannot move its player is refused."""

    def __iter__(self) -> Iterator[AddOn]:
        return iter(self.by_label.values())

    def worked_into(self, variant: Variant, phases: Sequence[Phase]) -> list[Phase]:
        if not self.by_label:
            return list(phases)
        made = [self._extended(variant, phase) if phase.kind == "main" else phase for phase in phases]
        for label, addon in self.by_label.items():
            for player in (player for player in "dg" if addon.interval > 1 and has(addon, f"{player}_term")):
                steps = sum(phase.repeats for phase in phases if phase.counts_for(player))
                made.append(self._lazy(variant, label, player, steps))
        return made

    def _term(
        self, label: str, player: str, variant: Variant, nets: Networks, batch: Batch, scores: Sequence[Tensor]
    ) -> Loss | None:
        addon, place = self.by_label[label], f"the add-on {label}: `{player}_term`"
        term = getattr(addon, f"{player}_term")(variant, nets, batch, scores)
        if self.checking and term is not None:
            if not isinstance(term, Loss):
                raise Refused(f"{place} returns a {type(term).__name__}; return Loss(value), from `bench`")
            only_watches = has(addon, "augment", "d_batch", "g_loss") and not term.value.requires_grad
            if not only_watches and not _gradients(term.value, trained_weights(nets, [player])):
                raise Refused(
                    f"{place} has no gradient for `{player}`, so it would do nothing; look for a detach() too many"
                )
        return term

    def _extended(self, variant: Variant, phase: Phase) -> Phase:
        players = [player for player in "dg" if player in phase.updates]
        eager = {label: addon for label, addon in self.by_label.items() if addon.interval == 1}

        def loss(nets: Networks, batch: Batch) -> Loss:
            base = phase.loss
            for addon in self:
                batch = addon.d_batch(batch) if "d" in players else batch
                base = partial(addon.g_loss, variant, loss=base) if "g" in players else base
            if not isinstance(plain := base(nets, batch), Loss):
                return plain
            usable = plain.scores and plain.scores.attached[0].requires_grad and plain.scores.attached[1].requires_grad
            scores = (
                plain.scores.attached if plain.scores and usable else _Deferred(partial(variant.scores, nets, batch))
            )
            value, stats = plain.value, dict(plain.stats)
            for player in players:
                for label, addon in eager.items():
                    if (term := self._term(label, player, variant, nets, batch, scores)) is not None:
                        own = [name for name in phase.updates if (name == "d") == (player == "d")]
                        value = value + (
                            _only_for(trained_weights(nets, own), term.value) if players[1:] else term.value
                        )
                        stats |= _named(_prefix(label, addon, player), term, stats)
            return Loss(value, plain.scores, **stats)

        def after(nets: Networks, loss: Loss) -> None:
            if phase.after:
                phase.after(nets, loss)
            for label, addon in eager.items():
                if has(addon, "after") and (player := _first_player(addon)) in players:
                    addon.after(_own_part(_prefix(label, addon, player), loss))

        loss.__name__ = getattr(phase.loss, "__name__", "a loss")
        return replace(phase, loss=loss, after=after)

    def _lazy(self, variant: Variant, label: str, player: str, steps: int) -> Phase:
        """It stands for all of the player's `steps` in a cycle."""
        addon = self.by_label[label]
        prefix = _prefix(label, addon, player)

        def loss(nets: Networks, batch: Batch) -> Loss:
            for each in self if player == "d" else ():
                batch = each.d_batch(batch)
            term = self._term(label, player, variant, nets, batch, _Deferred(partial(variant.scores, nets, batch)))
            if term is None:
                raise Refused(f"the add-on {label} has an `interval`, so its `{player}_term` must return a Loss")
            return Loss(steps * term.value, **_named(prefix, term, {}))

        def after(nets: Networks, loss: Loss) -> None:
            if player == _first_player(addon):
                addon.after(_own_part(prefix, loss))

        fakes = any(each.needs_fakes for each in self if each is addon or has(each, "d_batch"))
        return Phase(loss, (player,), 1, after, name=prefix[:-1], interval=addon.interval, kind="penalty", fakes=fakes)


def trained_weights(nets: Networks, names: Sequence[str]) -> list[nn.Parameter]:
    return [weight for name in names for weight in nets[name].parameters() if weight.requires_grad]


def _named(prefix: str, term: Loss, taken: Mapping[str, Tensor]) -> dict[str, Any]:
    """A term without a gradient only carries statistics."""
    stats = {prefix + name: stat for name, stat in term.stats.items()}
    stats |= {prefix + "loss": term.value} if term.value.requires_grad else {}
    if clash := stats.keys() & taken.keys():
        raise Refused(f"an add-on and its variant both have the statistic `{min(clash)}`; rename one")
    return stats


def _own_part(prefix: str, loss: Loss) -> Loss:
    """A term as it was returned, read back from the step's statistics, which replicas have averaged."""
    own = {name.removeprefix(prefix): stat for name, stat in loss.stats.items() if name.startswith(prefix)}
    return Loss(own.pop("loss", torch.zeros_like(loss.value)), loss.scores, **own) if own else loss
