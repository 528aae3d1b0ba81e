"""The one path by which real and generated images become features."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor, nn

from bench.ops.precision import full_float32

CPU_PIXELS = 1 << 20
"""The most in one batch on a CPU, where every thread holds a batch of its own."""


@contextmanager
def threads(count: int) -> Iterator[None]:
    """For each operation, in this thread and in any that starts meanwhile."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class FeatureNetwork(nn.Module):
    """Maps RGB images of any size, in [0, 1], to a vector each."""

    cpu_batch = 8
    gpu_batch = 128

    def logits(self, features: Tensor) -> Tensor | None:
        """Class logits, if the network has a classifier."""
        return None


class Extractor:
    def __init__(self, name: str, weights: str, network: FeatureNetwork, device: torch.device) -> None:
        self.name, self.weights, self.device = name, weights, device
        self.network = network.eval().requires_grad_(False)
        self.network.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(self, batches: Iterable[np.ndarray], count: int) -> np.ndarray:
        """Features of `count` uint8 images, which come in batches of any size."""
        parts = (part for batch in batches for part in self._parts(batch))
        features, done = np.empty(0), 0
        # Whole batches side by side are faster than one batch on all cores, which meet after every layer.
        at_once = torch.get_num_threads() if self.device.type == "cpu" else 1
        with full_float32(), threads(1):
            parallel = Parallel(at_once, backend="threading", batch_size=1, return_as="generator")
            for part in parallel(map(delayed(self._of_part), parts)):
                if not done:
                    features = np.empty((count, part.shape[1]), part.dtype)
                features[done : done + len(part)] = part
                done += len(part)
        if done != count or not np.isfinite(features).all():
            raise RuntimeError(f"{self.name} gave features for {done} of {count} images, or some that are not finite")
        return features

    def _parts(self, batch: np.ndarray) -> Iterator[np.ndarray]:
        on_cpu = min(self.network.cpu_batch, max(CPU_PIXELS // (batch.shape[-2] * batch.shape[-1]), 1))
        size = self.network.gpu_batch if self.device.type == "cuda" else on_cpu
        return (batch[start : start + size] for start in range(0, len(batch), size))

    @torch.inference_mode()
    def _of_part(self, images: np.ndarray) -> np.ndarray:
        rgb = torch.tensor(images, device=self.device).expand(-1, 3, -1, -1)
        return self.network(rgb.contiguous(memory_format=torch.channels_last) / 255).cpu().numpy()

    def logits(self, features: np.ndarray) -> Tensor | None:
        with torch.inference_mode(), full_float32():
            logits = self.network.logits(torch.from_numpy(features).to(self.device))
        return None if logits is None else logits.cpu()
