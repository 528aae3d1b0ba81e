"""The interface between a GAN variant, which owns its objective, and the harness, which owns the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast, get_args

from torch import Tensor, nn

from bench.errors import Refused
from bench.nets import Architecture, Conditioning
from bench.nets.pairs import joint_forward
from bench.plugins.options import Configurable, options_model

__all__ = ["Batch", "Loss", "Networks", "Phase", "Scores", "Variant", "options_model"]

if TYPE_CHECKING:
    from torch.optim import Optimizer

    from bench.plugins.settings import Training


class Networks(nn.Module):
    """The generator `g`, the discriminator `d` and any further networks. Each gets its own optimiser."""

    optimizers: "dict[str, Optimizer]"
    """By network, to be read only: see `Lookahead`."""

    def __init__(self, g: nn.Module, d: nn.Module | None = None, **others: nn.Module) -> None:
        super().__init__()
        self.g, self.d = g, cast(nn.Module, d)
        self.adversarial = d is not None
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
    labels: Tensor | None = None
    """In a conditional run, the class of each real sample, and so of the fake beside it."""


def _described(value: object) -> str:
    return f"of shape {tuple(value.shape)}" if isinstance(value, Tensor) else f"a {type(value).__name__}"


def _check_parts(value: object, scores: object, stats: Mapping[str, object]) -> None:
    for name, part in (("the value", value), *((f"the statistic `{name}`", stat) for name, stat in stats.items())):
        if not isinstance(part, Tensor) or part.numel() != 1:
            raise Refused(f"{name} of a Loss is {_described(part)}; give a tensor of one value, as mean() returns it")
    pair = isinstance(scores, tuple | list | Tensor) and len(scores) == 2 and all(isinstance(s, Tensor) for s in scores)
    if scores is not None and not pair:
        raise Refused(f"the `scores` of a Loss are {_described(scores)}; give two tensors, as (real, fake)")


class Scores(tuple[Tensor, Tensor]):
    """Real and fake scores, detached. `attached` has them with their graph, for the terms of add-ons."""

    attached: tuple[Tensor, Tensor]

    @classmethod
    def of(cls, scores: Sequence[Tensor]) -> Self:
        if isinstance(scores, cls):
            return scores
        made = cls((scores[0].detach(), scores[1].detach()))
        made.attached = scores[0], scores[1]
        return made


class Loss:
    """A scalar to minimise, and scalar statistics for the history.

    `scores` are the per-sample scores of the real and of the fake batch, as `Variant.scores` defines
    them. They give the training accuracy without another pass through the discriminator.
    """

    def __init__(self, value: Tensor, scores: tuple[Tensor, Tensor] | None = None, **stats: Tensor) -> None:
        _check_parts(value, scores, stats)
        self.value = value
        self.scores = None if scores is None else Scores.of(scores)
        self.stats = {name: stat.detach() for name, stat in stats.items()}


@dataclass(frozen=True)
class Phase:
    """One kind of update. A main phase that updates `d` takes a new real batch; others see the latest one."""

    loss: Callable[[Networks, Batch], Loss]
    updates: tuple[str, ...]
    """Names of the networks to step."""
    repeats: int = 1
    after: Callable[[Networks, Loss], None] | None = None
    """Runs without gradients after the optimisers' step."""
    _: KW_ONLY
    name: str | None = None
    interval: int = 1
    """It runs in the first cycle, and then in every `interval`-th."""
    kind: Literal["main", "penalty"] = "main"
    """A penalty counts as no update and moves no weight average. Its loss is multiplied by its interval."""
    fakes: bool = True
    """Without them, `batch.fake` is None."""

    @property
    def title(self) -> str:
        """The loss is logged as `<title>_loss`."""
        return self.name or self.updates[0]

    def counts_for(self, network: str) -> bool:
        return self.kind == "main" and network in self.updates


class Variant(Configurable):
    """Subclass this and write `d_loss` and `g_loss`.

    Annotated class attributes with a value are the variant's own settings, which a grid can set and
    sweep. Keep whatever changes during training in buffers, and update them in place.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    """Defaults for the `train` keys, and `addons`."""
    point_defaults: ClassVar[Mapping[str, Any]] = {}
    """Further defaults, for `train` keys or own settings, when the data are points."""
    default_architecture: ClassVar[str | None] = None
    """The networks when the grid names none, if they take the data."""
    architecture_defaults: ClassVar[Mapping[str, Any]] = {}
    """Further defaults on those networks, for `train` keys or their own settings."""
    rate_exponent: ClassVar[float] = 0
    """Where those networks are k times narrower than their default, the default rates are k to this power higher."""

    threshold: ClassVar[float | None] = None
    """The score above which a sample counts as real. None has one fitted."""
    conditionings: ClassVar[Sequence[Conditioning]] = get_args(Conditioning)
    """The values of `conditioning` that it works with."""
    per_sample: ClassVar[bool] = True
    """Whether G's loss is a mean over the fakes, so that some of them can be left out."""
    autoencodes: ClassVar[bool] = False
    """Whether D rebuilds its input."""
    fresh_optimizers: ClassVar[bool] = False
    """Whether each stage begins with the optimisers' state at zero."""

    paper: ClassVar[Mapping[str, Any]] = {}
    """The published settings. A row lists those that its run does not have."""
    paper_on_points: ClassVar[Mapping[str, Any]] = {}
    """In their place when the data are points. Without these, all of them but the noise's count there."""
    departures: ClassVar[Sequence[str]] = ()
    """How it differs from the paper in other things than settings. These three are not inherited."""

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

    def noise_shape(self, architecture: Architecture) -> tuple[int, ...]:
        """Of one sample's `z`."""
        return (architecture.latent,)

    def sample(self, g: nn.Module, z: Tensor) -> Tensor:
        """The samples that are scored."""
        return g(z)

    def evaluations(self) -> int:
        """How many passes through `g` one sample takes."""
        return 1

    def stages(self, architecture: Architecture) -> list[int]:
        """How many real images have been seen when each stage begins."""
        return [0]

    def enter(self, network: nn.Module, stage: int) -> None:
        """Put a network at a stage. It reaches every network and the weight average, also after a load."""

    def prepare(self, nets: Networks, real: Tensor, images: Tensor) -> Tensor:
        """The real batch as this stage needs it, once a tick. `images` counts from the stage's start."""
        return real
