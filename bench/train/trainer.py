"""The one training loop, which every variant shares."""

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial

import torch
from torch import Tensor, nn

from bench.data.dataset import Subset
from bench.errors import InputError
from bench.ops.precision import training_precision
from bench.plugins.addon import has
from bench.plugins.options import overrides, schedules_of
from bench.plugins.own_networks import to_channels_last
from bench.plugins.variant import Variant
from bench.train.addons import AddOns, trained_weights
from bench.train.augment import augment
from bench.train.augmentation import Augmentation, Change
from bench.train.average import WeightAverage
from bench.train.contract import Contract, check_networks
from bench.train.feed import Feed, to_float
from bench.train.optimizers import (
    changes_in_training,
    clear_state,
    follow_schedules,
    lazy_correction,
    make_optimizer,
    make_state,
)
from bench.train.python_values import PythonValues
from bench.train.replicas import Replicas
from bench.train.settings import RunSpec
from bench.train.steps import Stepper, Update, draw_noise
from bench.train.ticks import Ticks, stage_starts

__all__ = ["State", "Trainer", "Update", "draw_noise", "to_device"]

State = dict[str, Tensor]
PLACE = {"d_steps", "stage", "random.cpu", "random.cuda", "random.noise"}
"""The entries of a state that are no live tensors."""


def to_device(network: nn.Module, device: torch.device) -> None:
    to_channels_last(network.to(device))


class Trainer:
    """Networks, optimisers and the step counter of one run. It draws from torch's global random streams."""

    def __init__(self, spec: RunSpec, data: Subset, device: torch.device) -> None:
        torch.manual_seed(spec.seed)
        self.spec, self.device, training = spec, device, spec.training
        self.variant, architecture = spec.build_variant().to(device), spec.build_architecture()
        self.nets = self.variant.networks(architecture)
        check_networks(spec, self.nets)
        to_device(self.nets, device)
        self.addons = AddOns(spec.addons, spec.batch_size).to(device)
        self.phases = self.addons.worked_into(self.variant, self.variant.phases(training.d_steps))
        self._contract = Contract(spec, self.nets, self.phases)
        self._corrections = {name: lazy_correction(self.phases, name) for name, _ in self.nets.named_children()}
        self.optimizers = self.nets.optimizers = {
            name: make_optimizer(network.parameters(), training, name, device, self._corrections[name])
            for name, network in self.nets.named_children()
            if any(True for _ in network.parameters())
        }
        for optimizer in self.optimizers.values():
            make_state(optimizer)
        replicas = Replicas(training.replicas, spec.batch_size, spec.seed, device) if training.replicas > 1 else None
        share = replicas.share if replicas else slice(None)
        self.feed = Feed(data, spec.batch_size, spec.seed, device, bool(spec.classes), share)
        self.ticks = Ticks(self.phases, self.variant.head_start() * self.feed.batches_per_epoch)
        per_update = spec.batch_size * self.ticks.per_g_step
        average = WeightAverage(self.nets.g, training.ema, per_update, device) if training.ema else None
        self.generator = average.network if average else self.nets.g
        """The generator to evaluate: the weight average, if there is one."""
        self.noise_shape = tuple(self.variant.noise_shape(architecture))
        holders = self.nets, self.variant, self.addons
        self.stepper = Stepper(
            training, self.nets, self.feed, self.noise_shape, self._augmentation(), average, replicas, holders
        )
        self._changing = [name for name in self.optimizers if changes_in_training(training, name)]
        self._scheduled = [(each, name) for each in (self.variant, *self.addons) for name in schedules_of(each)]
        for owner, name in self._scheduled:
            setattr(owner, name, getattr(owner, name).to(device))
        self.stage_starts = stage_starts(self.variant.stages(architecture), spec.batch_size)
        self._prepares, self._images = overrides(self.variant, Variant, "prepare"), torch.zeros((), device=device)
        self._acts_on_epochs = overrides(self.variant, Variant, "after_epoch")
        self._acts_on_epochs |= any(has(addon, "after_epoch") for addon in self.addons)
        self.changing_value: str | None = None
        """The name of a Python value that `after_epoch` has changed."""
        self.d_steps = 0
        self._go_to(0)
        self._warm_up()
        self._new_stage = False

    @property
    def stage_end(self) -> int:
        """The tick at which the next stage begins."""
        return next((start for start in self.stage_starts if start > self.d_steps), sys.maxsize)

    def enter_stage(self) -> bool:
        """Go to the stage of the coming tick. True if `steps` were made anew since the last call, and so are eager."""
        self._keep_stage()
        new, self._new_stage = self._new_stage, False
        return new

    def train(self, until: int, alive: Callable[[], None] = lambda: None) -> list[list[Update]]:
        """Train up to `until` discriminator updates, with no read to the host. Returns each tick's updates."""
        ticks = []
        with training_precision(self.spec.training.precision):
            while self.d_steps < until:
                self._keep_stage()
                ticks.append(self._tick(self.ticks.phases_at(self.d_steps)))
                epochs, rest = divmod(self.d_steps, self.feed.batches_per_epoch)
                if not rest and self._acts_on_epochs:
                    self._end_epoch(epochs)
                alive()
        return ticks

    def try_cycles(self, count: int) -> list[list[Update]]:
        """Run every phase of this stage, but no head start and no `after_epoch`. For trials that `restore` undoes."""
        self.d_steps = max(self.d_steps, self.ticks.head_start)
        with training_precision(self.spec.training.precision):
            return [self._tick(phases) for phases in self.ticks.cycle * count]

    @torch.no_grad()
    def prepared(self, real: Tensor) -> Tensor:
        """Real samples in [-1, 1], as the discriminator saw them in the last tick."""
        return self.variant.prepare(self.nets, real, self._images)

    def state(self) -> State:
        """A copy of everything that decides the rest of the run."""
        state = {name: tensor.clone() for name, tensor in self.tensors().items()}
        state |= {"d_steps": torch.tensor(self.d_steps), "random.cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            state["random.cuda"] = torch.cuda.get_rng_state()
        if self.stepper.replicas:
            state["random.noise"] = self.stepper.replicas.noise.get_state()
        return state | ({"stage": torch.tensor(self.stage)} if self.stage_starts[1:] else {})

    def restore(self, state: State) -> None:
        """Go back to `state` in place, so that captured graphs stay valid within a stage."""
        tensors = self.tensors()
        # Checkpoints of 0.3 lack non-persistent buffers, and the optimiser state of weights that never had a gradient.
        missing = [name for name in tensors.keys() - state.keys() if not name.startswith(("optimizer.", "buffers."))]
        if odd := sorted([*missing, *state.keys() - tensors.keys() - PLACE]):
            raise InputError(
                f"`{odd[0]}` is in only one of the run and its saved state; make every buffer and weight in `__init__`"
            )
        if (stage := int(state.get("stage", 0))) != self.stage:
            self._go_to(stage)
        for name, tensor in tensors.items():
            if name in state:
                tensor.copy_(state[name])
            elif name.startswith("optimizer."):
                tensor.zero_()
        self.d_steps = int(state["d_steps"])
        self._follow_schedules(max(self.d_steps - 1, 0))
        torch.set_rng_state(state["random.cpu"])
        if self.device.type == "cuda" and "random.cuda" in state:
            torch.cuda.set_rng_state(state["random.cuda"])
        if self.stepper.replicas:
            self.stepper.replicas.noise.set_state(state["random.noise"])

    def tensors(self) -> State:
        """The live tensors of the networks, the optimisers, the variant and its add-ons."""
        modules = {"nets": self.nets, "variant": self.variant, "addons": self.addons}
        modules |= {} if self.generator is self.nets.g else {"average": self.generator}
        tensors: State = {}
        for prefix, module in modules.items():
            tensors |= module.state_dict(prefix=f"{prefix}.")
            buffers = module.named_buffers(prefix)
            tensors |= {f"buffers.{name}": buffer.detach() for name, buffer in buffers if name not in tensors}
        for network, optimizer in self.optimizers.items():
            for index, entries in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer.{network}.{index}.{name}": value for name, value in entries.items()}
        return tensors

    def python_values(self) -> PythonValues:
        return PythonValues(self.stepper.holders)

    @torch.no_grad()
    def _end_epoch(self, epochs: int) -> None:
        values = self.python_values() if self.recorded else None
        self.variant.after_epoch(self.nets, epochs)
        for addon in self.addons:
            addon.after_epoch(epochs)
        if values and (name := values.changed()):
            self.changing_value = name
            self._make_steps()

    def _augmentation(self) -> Augmentation:
        policy = self.spec.training.augment
        changes: list[Change] = [partial(augment, policy=policy)] if policy else []
        changes += [addon.augment for addon in self.addons if has(addon, "augment")]
        return Augmentation(changes, self.spec.shape, self.variant.autoencodes)

    def _go_to(self, stage: int) -> None:
        with torch.no_grad():
            for network in dict.fromkeys([*self.nets.children(), self.generator]):
                self.variant.enter(network, stage)
        self.stage, self.stepper.real = stage, None
        self._make_steps()

    def _make_steps(self) -> None:
        self._new_stage, self.recorded = True, False
        self.steps: list[Callable[[], Update]] = [
            partial(self.stepper.step, phase, trained_weights(self.nets, phase.updates)) for phase in self.phases
        ]

    def _keep_stage(self) -> None:
        if (stage := bisect_right(self.stage_starts, self.d_steps) - 1) != self.stage:
            self._go_to(stage)
            for optimizer in self.optimizers.values() if self.variant.fresh_optimizers else ():
                clear_state(optimizer)

    def _follow_schedules(self, d_steps: int) -> None:
        """All of them count what has been done, so none depends on where the run stops."""
        images, training = d_steps * self.spec.batch_size, self.spec.training
        for name in self._changing:
            g_steps = self.ticks.g_steps(d_steps)
            follow_schedules(self.optimizers[name], training, name, self._corrections[name], g_steps, images)
        for owner, name in self._scheduled:
            getattr(owner, name).fill_(schedules_of(owner)[name].at(images))
        if self.stepper.average:
            self.stepper.average.follow_schedule(images)
        if self._prepares:
            self._images.fill_(max(images - self.stage_starts[self.stage] * self.spec.batch_size, 0))

    def _tick(self, phases: Iterable[int]) -> list[Update]:
        stepper, updates = self.stepper, []
        self.feed.load(self.d_steps)
        self._follow_schedules(self.d_steps)
        if stepper.replicas:
            stepper.replicas.begin_tick(self.d_steps)
        if self._prepares:
            real = self.prepared(to_float(self.feed.batch))
            stepper.real = real.clone() if stepper.real is None else stepper.real.copy_(real)
        for phase in phases:
            if stepper.replicas:
                stepper.share_noise(stepper.replicas)
            updates.append(self.steps[phase]())
        self.d_steps += 1
        return updates

    def _warm_up(self) -> None:
        """Run a cycle of each stage and undo it: kernels are chosen off the clock, and what cannot work is refused."""
        start, augmentation = self.state(), self.stepper.augmentation
        self.stepper.contract, self.addons.checking = self._contract, True
        with augmentation.choosing_place(self.nets.d) if augmentation.inside else nullcontext():
            for stage in range(len(self.stage_starts)):
                self._go_to(stage)
                self.try_cycles(1)
        self.restore(start)
        self.stepper.contract, self.addons.checking = None, False
