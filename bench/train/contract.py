"""What the training loop needs of a variant's networks and losses. The warm-up checks it, before any training."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from bench.errors import Refused
from bench.plugins.labels import takes_labels
from bench.plugins.overrides import name_objections
from bench.plugins.variant import Loss, Networks, Phase
from bench.train.settings import RunSpec
from bench.train.ticks import is_adversarial


def check_networks(spec: RunSpec, nets: object) -> None:
    if not isinstance(nets, Networks):
        name = Path(spec.variant).name
        raise Refused(f"{name}: `networks` returns a {type(nets).__name__}; return Networks(generator, discriminator)")


def check_labels(architecture: str, conditioning: str, nets: Networks) -> None:
    """A conditional run whose networks ignore the label would pass for what it is not."""
    for name in {"none": "", "generator": "g"}.get(conditioning, "gd" if nets.adversarial else "g"):
        if not takes_labels(nets[name]):
            raise Refused(
                f"with `conditioning: {conditioning}`, `{name}` must see the label, and on {Path(architecture).name} "
                "none of its modules does; give a `forward` the parameter `labels`"
            )


class Contract:
    def __init__(self, spec: RunSpec, nets: Networks, phases: Sequence[Phase]) -> None:
        self._variant, self._architecture = Path(spec.variant).name, Path(spec.architecture).name
        self._reported_by: dict[str, str] = {}
        known = [name for name, _ in nets.named_children()]
        if strays := [name for phase in phases for name in phase.updates if name not in known]:
            raise Refused(f"{self._variant}: a phase updates `{strays[0]}`, and the networks are {', '.join(known)}")
        if nets.adversarial and not is_adversarial(phases):
            raise Refused(f"{self._variant}: no phase updates `d`; add one, or return Networks(generator) alone")
        check_labels(spec.architecture, spec.training.conditioning, nets)

    def check_samples(self, fake: object, real: Tensor) -> None:
        if not isinstance(fake, Tensor) or fake.shape != real.shape:
            found = f"samples of shape {tuple(fake.shape)}" if isinstance(fake, Tensor) else f"a {type(fake).__name__}"
            raise Refused(
                f"the generator of {self._variant} on {self._architecture} gives {found}, where a batch of the data "
                f"has the shape {tuple(real.shape)}; build it from the architecture's `shape`, or set the data's `size`"
            )

    def check_loss(self, phase: Phase, loss: object, trains: bool) -> None:
        place, network = f"{self._variant}: `{getattr(phase.loss, '__name__', 'a loss')}`", phase.updates[0]
        if not isinstance(loss, Loss):
            raise Refused(f"{place} returns a {type(loss).__name__}; return Loss(value), with `from bench import Loss`")
        if trains and not loss.value.requires_grad:
            raise Refused(f"{place} has no gradient for `{network}`; look for a detach() or no_grad() too many")
        for objection in name_objections(loss.stats, phase.updates if phase.kind == "main" else ()):
            raise Refused(f"{place}: {objection}")
        for name in loss.stats.keys() - {f"{each}_loss" for each in phase.updates}:
            if (other := self._reported_by.setdefault(name, network)) != network:
                raise Refused(
                    f"{place}: the steps of `{other}` and `{network}` both have the statistic `{name}`, "
                    "whose values would be averaged together; rename one"
                )
