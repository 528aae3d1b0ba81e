"""Drawing samples from a generator without touching its training."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _NormBase

from bench.data.source import CHUNK
from bench.metrics.samples import SampleSet
from bench.ops.precision import full_float32
from bench.plugins.catalog import variant_class
from bench.train.settings import RunSpec
from bench.train.trainer import draw_noise, to_device

EVALUATION_SEED, STATISTICS_SEED = 7_654_321, 7_654_322
STATISTICS_BATCHES = 16
BATCH = 128
"""Fixed, so that a score does not depend on the training batch size."""


class NotFinite(ArithmeticError):
    """A network gave NaN or an infinity."""


@contextmanager
def evaluating(device: torch.device, *networks: nn.Module, seed: int = EVALUATION_SEED) -> Iterator[None]:
    """In float32, without gradients and with random streams of its own. These networks are in evaluation mode."""
    modes = [(module, module.training) for network in networks for module in network.modules()]
    with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.no_grad(), full_float32():
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.manual_seed(seed)
        for network in networks:
            network.eval()
        try:
            yield
        finally:
            for module, training in modes:
                module.training = training


@contextmanager
def unchanged(network: nn.Module) -> Iterator[None]:
    """Undo what passes in training mode do to buffers. In place, so that captured graphs stay valid."""
    buffers = [
        (module, name, buffer, buffer.clone())
        for module in network.modules()
        for name, buffer in module.named_buffers(recurse=False)
    ]
    try:
        yield
    finally:
        for module, name, buffer, before in buffers:
            setattr(module, name, buffer.copy_(before))


def estimate_statistics(generator: nn.Module, spec: RunSpec, device: torch.device) -> None:
    """Standing statistics (Brock et al., arXiv:1809.11096): averaged weights need buffers of their own.

    Batch norm gets the plain mean over fresh batches, and the same passes fit spectral norm's vectors.
    """
    if not any(True for _ in generator.buffers()):
        return
    # A variant may need whole multiples of its batch; powers of two all get the same.
    size = BATCH if spec.batch_size.bit_count() == 1 else spec.batch_size * math.ceil(BATCH / spec.batch_size)
    momenta = {module: module.momentum for module in generator.modules() if isinstance(module, _NormBase)}
    with evaluating(device, seed=STATISTICS_SEED):
        for index in range(STATISTICS_BATCHES):
            for norm in momenta:
                norm.momentum = 1 / (index + 1)
            generator(draw_noise(spec.training, size, torch.device("cpu")).to(device))
    for norm, momentum in momenta.items():
        norm.momentum = momentum


def to_stored(samples: Tensor) -> Tensor:
    """Generated images take the real ones' form: a fixed range, clamped, in 8 bits. Points stay as they are."""
    if not samples.isfinite().all():
        raise NotFinite
    return samples if samples.ndim == 2 else ((samples + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)


@dataclass(frozen=True)
class Sampler:
    """A generator's samples as a fixed sequence. The noise comes from the CPU, so every device gets the same."""

    generator: nn.Module
    spec: RunSpec
    device: torch.device

    def untrained(self) -> "Sampler":
        """Of the generator that the run began with, from its seed.

        Batch norm's statistics are fitted, since they settle within a few updates even if nothing is learnt.
        """
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(self.spec.seed)
            variant = variant_class(self.spec.variant)(**self.spec.options)
            generator = variant.networks(self.spec.build_architecture()).g
        to_device(generator, self.device)
        estimate_statistics(generator, self.spec, self.device)
        return replace(self, generator=generator)

    def batches(self, count: int, seed: int = EVALUATION_SEED) -> Generator[np.ndarray, None, None]:
        with evaluating(self.device, self.generator, seed=seed):
            for start in range(0, count, BATCH):
                z = draw_noise(self.spec.training, BATCH, torch.device("cpu")).to(self.device)
                yield to_stored(self.generator(z)[: count - start]).cpu().numpy()

    def stream(self, count: int) -> SampleSet:
        """Drawn whenever it is read, and never held."""

        def chunks() -> Iterator[np.ndarray]:
            with closing(self.batches(count)) as batches:
                while parts := list(islice(batches, CHUNK // BATCH)):
                    yield np.concatenate(parts)

        return SampleSet(count, chunks)

    def few(self, count: int) -> np.ndarray:
        return np.concatenate(list(self.batches(count)))
