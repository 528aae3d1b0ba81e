"""The number formats of training. Scores never use them."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from bench.metrics.features.extractor import full_float32


@contextmanager
def training_precision(precision: str) -> Iterator[None]:
    """Full float32, or with `tf32` a mantissa of 10 bits in a GPU's products and convolutions."""
    with full_float32():
        if precision == "tf32":
            torch.backends.cuda.matmul.fp32_precision = "tf32"
            torch.backends.cudnn.conv.fp32_precision = "tf32"  # type: ignore[attr-defined]
        yield
