"""Number formats: full float32 for scores, and the choice for training."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def full_float32() -> Iterator[None]:
    """Turn off TF32, which cuDNN uses by default, and any reduced precision that the caller has set."""
    cuda, cudnn, mkldnn = torch.backends.cuda, torch.backends.cudnn, torch.backends.mkldnn
    backends = cuda.matmul, cudnn.conv, mkldnn.matmul, mkldnn.conv  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = "ieee"
    try:
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


@contextmanager
def training_precision(precision: str) -> Iterator[None]:
    """Full float32, or with `tf32` a mantissa of 10 bits in a GPU's products and convolutions."""
    with full_float32():
        if precision == "tf32":
            torch.backends.cuda.matmul.fp32_precision = "tf32"
            torch.backends.cudnn.conv.fp32_precision = "tf32"  # type: ignore[attr-defined]
        yield
