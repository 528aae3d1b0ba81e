"""The interface between a GAN variant, which owns its objective, and the harness, which owns the rest."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, get_origin, get_type_hints

from pydantic import create_model
from torch import Tensor, nn

from bench.errors import Refused
from bench.nets import Architecture
from bench.nets.pairs import joint_forward
from bench.settings import Frozen

if TYPE_CHECKING:
    from torch.optim import Optimizer

    from bench.plugins.settings import Training


class Networks(nn.Module):
    """The generator `g`, the discriminator `d` and any further networks. Each gets its own optimiser."""

    optimizers: "dict[str, Optimizer]"
    """By network, to be read only: see `Lookahead`."""

    def __init__(self, g: nn.Module, d: nn.Module, **others: nn.Module) -> None:
        super().__init__()
        self.g, self.d = g, d
        for name, network in others.items():
            self.add_module(name, network)

    def __getitem__(self, name: str) -> nn.Module:
        return self.get_submodule(name)


@dataclass(frozen=True)
class Batch:
    """Real samples (images are in [-1, 1]), fresh noise `z`, and `fake = g(z)`."""

    real: Tensor
    fake: Tensor
    z: Tensor


def _described(value: object) -> str:
    return f"of shape {tuple(value.shape)}" if isinstance(value, Tensor) else f"a {type(value).__name__}"


def _check_parts(value: object, scores: object, stats: Mapping[str, object]) -> None:
    for name, part in (("the value", value), *((f"the statistic `{name}`", stat) for name, stat in stats.items())):
        if not isinstance(part, Tensor) or part.numel() != 1:
            raise Refused(f"{name} of a Loss is {_described(part)}; give a tensor of one value, as mean() returns it")
    pair = isinstance(scores, tuple | list | Tensor) and len(scores) == 2 and all(isinstance(s, Tensor) for s in scores)
    if scores is not None and not pair:
        raise Refused(f"the `scores` of a Loss are {_described(scores)}; give two tensors, as (real, fake)")


class Loss:
    """A scalar to minimise, and scalar statistics for the history.

    `scores` are the per-sample scores of the real and of the fake batch, as `Variant.scores` defines
    them. They give the training accuracy without another pass through the discriminator.
    """

    def __init__(self, value: Tensor, scores: tuple[Tensor, Tensor] | None = None, **stats: Tensor) -> None:
        _check_parts(value, scores, stats)
        self.value = value
        self.scores = None if scores is None else (scores[0].detach(), scores[1].detach())
        self.stats = {name: stat.detach() for name, stat in stats.items()}


@dataclass(frozen=True)
class Phase:
    """One kind of update. A phase that updates `d` takes a new real batch; others see the latest one."""

    loss: Callable[[Networks, Batch], Loss]
    updates: tuple[str, ...]
    """Names of the networks to step. The loss is logged under the first: `d_loss`, `g_loss`."""
    repeats: int = 1
    after: Callable[[Networks, Loss], None] | None = None
    """Runs without gradients after the optimisers' step."""


class Variant(nn.Module):
    """Subclass this and write `d_loss` and `g_loss`.

    Annotated class attributes with a value are the variant's own settings, which a grid can set and
    sweep. Keep whatever changes during training in buffers, and update them in place.
    """

    revision: ClassVar[int] = 1
    """Of a shipped variant, and part of its runs' ids: raise it with any change of behaviour."""
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Defaults for the `train` keys."""
    point_defaults: ClassVar[Mapping[str, Any]] = {}
    """Further defaults, for `train` keys or own settings, when the data are points."""
    threshold: ClassVar[float | None] = None
    """The score above which a sample counts as real. None has one fitted."""

    def __init__(self, **options: Any) -> None:
        super().__init__()
        for name, value in options_model(type(self))(**options):
            setattr(self, name, value)

    def d_loss(self, nets: Networks, batch: Batch) -> Loss:
        raise NotImplementedError

    def g_loss(self, nets: Networks, batch: Batch) -> Loss:
        raise NotImplementedError

    def networks(self, architecture: Architecture) -> Networks:
        return Networks(architecture.generator(), architecture.critic())

    def scores(self, nets: Networks, batch: Batch) -> tuple[Tensor, Tensor]:
        """A score per real and per fake sample, higher for "real". Batch norm sees the two batches apart."""
        return joint_forward(nets.d, batch.real, batch.fake)

    def after_d_step(self, nets: Networks, loss: Loss) -> None:
        """Act after the discriminator's update, as weight clipping does."""

    def after_epoch(self, nets: Networks, epochs: int) -> None:
        """Act without gradients once this many epochs are done. It is never captured, so it may branch."""

    def head_start(self) -> int:
        """Epochs at the start in which only the first phase runs."""
        return 0

    def objection(self, training: "Training", batch_size: int) -> str | None:
        """Why the variant cannot run with these settings, if it cannot. The grid check shows it."""
        return None

    def phases(self, d_steps: int) -> list[Phase]:
        """One cycle of training, in order."""
        return [Phase(self.d_loss, ("d",), d_steps, self.after_d_step), Phase(self.g_loss, ("g",))]


def _options_model(variant: type[Variant]) -> type[Frozen]:
    inherited = inspect.get_annotations(nn.Module)
    fields: dict[str, Any] = {
        name: (hint, getattr(variant, name))
        for name, hint in get_type_hints(variant, include_extras=True).items()
        if name not in inherited and get_origin(hint) is not ClassVar and hasattr(variant, name)
    }
    return create_model(f"{variant.__name__}Options", __base__=Frozen, **fields)


options_model: Callable[[type[Variant]], type[Frozen]] = cache(_options_model)  # type: ignore[assignment]
"""A variant's own settings, as a model that validates them."""
