"""The one training loop, which every variant shares."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from bench.data.dataset import Subset
from bench.errors import InputError
from bench.ops.precision import training_precision
from bench.plugins.catalog import variant_class
from bench.plugins.settings import Training
from bench.plugins.variant import Batch, Phase
from bench.train.augment import augment
from bench.train.contract import Contract, check_networks
from bench.train.feed import Feed, to_float
from bench.train.optimizers import make_optimizer, make_state, set_rates
from bench.train.settings import RunSpec
from bench.train.ticks import Ticks

State = dict[str, Tensor]


@dataclass(frozen=True)
class Update:
    """What one update measured, still on the device: a value per name, then any real and fake scores."""

    names: tuple[str, ...]
    values: Tensor
    real_scores: int = 0
    """How many of the scores are of real samples."""


def draw_noise(training: Training, count: int, device: torch.device) -> Tensor:
    noise = torch.empty(count, training.latent, device=device)
    return noise.normal_() if training.noise == "normal" else noise.uniform_(-1, 1)


def to_device(network: nn.Module, device: torch.device) -> None:
    """Only tensors of four axes have a channels-last layout."""
    for tensor in (*network.to(device).parameters(), *network.buffers()):
        if tensor.ndim == 4:
            tensor.data = tensor.data.to(memory_format=torch.channels_last)


class Trainer:
    """Networks, optimisers and the step counter of one run. It draws from torch's global random streams."""

    def __init__(self, spec: RunSpec, data: Subset, device: torch.device) -> None:
        torch.manual_seed(spec.seed)
        self.spec, self.device = spec, device
        self.variant = variant_class(spec.variant)(**spec.options).to(device)
        self.nets = self.variant.networks(spec.build_architecture())
        check_networks(spec, self.nets)
        to_device(self.nets, device)
        self.generator = copy.deepcopy(self.nets.g).requires_grad_(False) if spec.training.ema else self.nets.g
        """The generator to evaluate: the weight average, if there is one."""
        self.optimizers = self.nets.optimizers = {
            name: make_optimizer(network.parameters(), spec.training, name, device)
            for name, network in self.nets.named_children()
            if any(True for _ in network.parameters())
        }
        phases = self.variant.phases(spec.training.d_steps)
        self._contract = Contract(spec, self.nets, phases)
        self.feed = Feed(data, spec.batch_size, spec.seed, device)
        self.ticks = Ticks(phases, self.variant.head_start() * self.feed.batches_per_epoch)
        self.steps: list[Callable[[], Update]] = [
            partial(self._update, phase, self._trained(phase)) for phase in phases
        ]
        self.d_steps, self._checking = 0, False
        self._warm_up()

    def train(self, until: int, alive: Callable[[], None] = lambda: None) -> list[list[Update]]:
        """Train up to `until` discriminator updates, with no read to the host. Returns each tick's updates."""
        ticks = []
        with training_precision(self.spec.training.precision):
            while self.d_steps < until:
                ticks.append(self._tick())
                epochs, rest = divmod(self.d_steps, self.feed.batches_per_epoch)
                if not rest:
                    with torch.no_grad():
                        self.variant.after_epoch(self.nets, epochs)
                alive()
        return ticks

    def try_cycles(self, count: int) -> list[list[Update]]:
        """Run every phase, but no head start and no `after_epoch`. Only for trials that `restore` then undoes."""
        self.d_steps = max(self.d_steps, self.ticks.head_start)
        with training_precision(self.spec.training.precision):
            return [self._tick() for _ in range(count * len(self.ticks.cycle))]

    def state(self) -> State:
        """A copy of everything that decides the rest of the run."""
        state = {name: tensor.clone() for name, tensor in self.tensors().items()}
        state |= {"d_steps": torch.tensor(self.d_steps), "random.cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            state["random.cuda"] = torch.cuda.get_rng_state()
        return state

    def restore(self, state: State) -> None:
        """Go back to `state` in place, so that captured graphs stay valid."""
        tensors = self.tensors()
        # Checkpoints of 0.3 lack non-persistent buffers, and the optimiser state of weights that never had a gradient.
        missing = [name for name in tensors.keys() - state.keys() if not name.startswith(("optimizer.", "buffers."))]
        if odd := sorted([*missing, *state.keys() - tensors.keys() - {"d_steps", "random.cpu", "random.cuda"}]):
            raise InputError(
                f"`{odd[0]}` is in only one of the run and its saved state; make every buffer and weight in `__init__`"
            )
        for name, tensor in tensors.items():
            if name in state:
                tensor.copy_(state[name])
            elif name.startswith("optimizer."):
                tensor.zero_()
        self.d_steps = int(state["d_steps"])
        torch.set_rng_state(state["random.cpu"])
        if self.device.type == "cuda" and "random.cuda" in state:
            torch.cuda.set_rng_state(state["random.cuda"])

    def tensors(self) -> State:
        """The live tensors of the networks, the optimisers and the variant."""
        modules = {"nets": self.nets, "variant": self.variant}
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

    def _tick(self) -> list[Update]:
        self.feed.load(self.d_steps)
        if self.spec.training.decay != "none":
            set_rates(self.optimizers, self.spec.training, self.ticks.g_steps(self.d_steps))
        updates = [self.steps[phase]() for phase in self.ticks.phases_at(self.d_steps)]
        self.d_steps += 1
        return updates

    def _warm_up(self) -> None:
        """Run one cycle and undo it: kernels are chosen off the training clock, and what cannot work is refused."""
        for optimizer in self.optimizers.values():
            make_state(optimizer)
        start, self._checking = self.state(), True
        self.try_cycles(1)
        self.restore(start)
        self._checking = False

    def _trained(self, phase: Phase) -> list[nn.Parameter]:
        return [weight for name in phase.updates for weight in self.nets[name].parameters() if weight.requires_grad]

    def _update(self, phase: Phase, parameters: list[nn.Parameter]) -> Update:
        training = self.spec.training
        z = draw_noise(training, self.spec.batch_size, self.device)
        mixed = training.precision == "bf16"
        with torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False) if mixed else nullcontext():
            with torch.set_grad_enabled("g" in phase.updates):
                fake = self.nets.g(z)
            if self._checking:
                self._contract.check_samples(fake, self.feed.batch)
            real, fake = (augment(side, training.augment) for side in (to_float(self.feed.batch), fake.float()))
            loss = phase.loss(self.nets, Batch(real, fake, z))
        if self._checking:
            self._contract.check_loss(phase, loss, bool(parameters))
        for parameter in parameters:
            parameter.grad = None
        if parameters:
            # With `inputs`, autograd skips the weight gradients of the idle player.
            loss.value.backward(inputs=parameters)
        for name in phase.updates:
            if name in self.optimizers:
                self.optimizers[name].step()
        with torch.no_grad():
            if phase.after:
                phase.after(self.nets, loss)
            if training.ema and "g" in phase.updates:
                self._average()
            stats = {f"{phase.updates[0]}_loss": loss.value, **loss.stats}
            values = [stat.reshape(1) for stat in stats.values()] + [s.flatten() for s in loss.scores or ()]
            return Update(tuple(stats), torch.cat(values).float(), loss.scores[0].numel() if loss.scores else 0)

    def _average(self) -> None:
        """The buffers are copied, and each evaluation then estimates them anew for the averaged weights."""
        weight = 1 - self.spec.training.ema
        torch._foreach_lerp_(list(self.generator.parameters()), list(self.nets.g.parameters()), weight)
        for averaged, live in zip(self.generator.buffers(), self.nets.g.buffers(), strict=True):
            averaged.copy_(live)
