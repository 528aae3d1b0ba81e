"""One update: noise, a phase's loss, its gradient and the optimisers' step. A CUDA graph can replay it."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn

from bench.plugins.labels import labelled
from bench.plugins.settings import Training
from bench.plugins.variant import Batch, Loss, Networks, Phase
from bench.train.augmentation import Augmentation
from bench.train.average import WeightAverage
from bench.train.contract import Contract
from bench.train.feed import Feed, to_float
from bench.train.replicas import Replicas


@dataclass(frozen=True)
class Update:
    """What one update measured, still on the device: a value per name, then any real and fake scores."""

    names: tuple[str, ...]
    values: Tensor
    real_scores: int = 0
    """How many of the scores are of real samples."""


def draw_noise(
    training: Training,
    count: int,
    device: torch.device,
    shape: tuple[int, ...] | None = None,
    stream: torch.Generator | None = None,
) -> Tensor:
    noise = torch.empty(count, *(shape or [training.latent]), device=device)
    return noise.normal_(generator=stream) if training.noise == "normal" else noise.uniform_(-1, 1, generator=stream)


@dataclass
class Stepper:
    """What all of a run's steps share."""

    training: Training
    nets: Networks
    feed: Feed
    noise_shape: tuple[int, ...]
    augmentation: Augmentation
    average: WeightAverage | None
    replicas: Replicas | None
    holders: tuple[nn.Module, ...]
    """Of buffers, which replicas average along with the gradients."""
    contract: Contract | None = None
    """Set during the warm-up."""
    real: Tensor | None = None
    """In the place of the feed's batch, if the variant prepares that."""
    z: Tensor | None = None
    """A replica's part of the shared noise."""

    def share_noise(self, replicas: Replicas) -> None:
        count, device = len(self.feed.batch) * self.training.replicas, self.feed.batch.device
        z = draw_noise(self.training, count, device, self.noise_shape, replicas.noise)[replicas.share]
        self.z = z if self.z is None else self.z.copy_(z)

    def measure(self, phase: Phase, parameters: list[nn.Parameter]) -> Loss:
        """The phase's loss. Its gradient is left in the parameters."""
        with self.augmentation.of_inputs(self.nets.d):
            loss = self._loss(phase)
        if self.contract:
            self.contract.check_loss(phase, loss, bool(parameters))
        if parameters:
            # With `inputs`, autograd skips the weight gradients of the idle player.
            (loss.value * phase.interval if phase.kind == "penalty" else loss.value).backward(inputs=parameters)
        return loss

    def step(self, phase: Phase, parameters: list[nn.Parameter], measure: Callable[[], Loss] | None = None) -> Update:
        """`measure` stands in for the method."""
        for parameter in parameters:
            parameter.grad = None
        with labelled(self.nets, self.feed.labels):
            loss = measure() if measure else self.measure(phase, parameters)
            self._descend(phase, loss, parameters)
            with torch.no_grad():
                if phase.after:
                    phase.after(self.nets, loss)
                if self.average and phase.counts_for("g"):
                    self.average.update()
                stats = {f"{phase.title}_loss": loss.value, **loss.stats}
                scores = loss.scores if loss.scores and phase.kind == "main" else ()
                values = [stat.reshape(1) for stat in stats.values()] + [side.flatten() for side in scores]
                return Update(tuple(stats), torch.cat(values).float(), scores[0].numel() if scores else 0)

    def _loss(self, phase: Phase) -> Loss:
        device, mixed = self.feed.batch.device, self.training.precision == "bf16"
        z = (
            draw_noise(self.training, len(self.feed.batch), device, self.noise_shape)
            if self.z is None
            else self.z.clone()
        )
        with torch.autocast(device.type, torch.bfloat16, cache_enabled=False) if mixed else nullcontext():
            real = to_float(self.feed.batch) if self.real is None else self.real
            with torch.set_grad_enabled("g" in phase.updates):
                fake = self.nets.g(z) if phase.fakes else None
            if self.contract and phase.fakes:
                self.contract.check_samples(fake, real)
            real = self.augmentation.of_batch(real)
            fake = None if fake is None else self.augmentation.of_batch(fake.float())
            return phase.loss(self.nets, Batch(real, cast(Tensor, fake), z, self.feed.labels))

    def _descend(self, phase: Phase, loss: Loss, parameters: list[nn.Parameter]) -> None:
        if self.replicas:
            self._agree(self.replicas, loss, parameters)
        for name in (name for name in phase.updates if name in self.nets.optimizers):
            if self.training.max_grad_norm:
                nn.utils.clip_grad_norm_(self.nets[name].parameters(), self.training.max_grad_norm)
            self.nets.optimizers[name].step()

    @torch.no_grad()
    def _agree(self, replicas: Replicas, loss: Loss, parameters: list[nn.Parameter]) -> None:
        loss.value = loss.value.to(torch.float32, copy=True)
        loss.stats = {name: stat.to(torch.float32, copy=True) for name, stat in loss.stats.items()}
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        buffers = [buffer for holder in self.holders for buffer in holder.buffers() if buffer.dtype == torch.float32]
        replicas.average([*gradients, *buffers, loss.value, *loss.stats.values()])
