"""Peak memory of each metric for 50,000 against 50,000 samples, each in a process of its own.

Feature metrics get random vectors of Inception's 2,048 features, and pixel metrics 32x32 colour images.
"""

import resource
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest.mock import Mock

import numpy as np
import torch
from measuring import measure, print_table

from bench.metrics.catalog import compute_metric
from bench.metrics.inputs import MetricInputs, RealSamples
from bench.metrics.samples import SampleSet
from bench.store.metrics import METRICS

COUNT, FEATURES, CLASSES = 50_000, 2048, 1008
GROUPS = (
    "fid",
    "kid",
    "is",
    "precision,recall,density,coverage",
    "class_coverage,modes",
    "copies",
    "sfd,jsd,jsd_pixel,emd",
)


def compute(names: list[str]) -> None:
    random, head = np.random.default_rng(0), torch.randn(FEATURES, CLASSES) / 50
    extractor: Any = Mock(
        weights="",
        features=lambda batches, count: random.random((count, FEATURES), np.float32),
        logits=lambda features: torch.from_numpy(features) @ head,
    )
    extractor.name = "random"
    dataset: Any = SimpleNamespace(sigma=None, kept_classes=range(CLASSES), classes=range(CLASSES))
    real, other, fake = (SampleSet.of(random.integers(256, size=(COUNT, 3, 32, 32), dtype="u1")) for _ in range(3))
    comparison = MetricInputs(RealSamples(real, real, (real, other), dataset), fake, torch.device("cpu"), extractor)
    assert all(compute_metric(METRICS[name], comparison) for name in names)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)


def rows() -> Iterator[list[str]]:
    assert {name for group in GROUPS for name in group.split(",")} == set(METRICS)
    for group in GROUPS:
        yield [group.replace(",", ", "), f"{float(measure(sys.executable, __file__, group).output):.2f}"]


if __name__ == "__main__":
    if len(sys.argv) > 1:
        compute(sys.argv[1].split(","))
    else:
        print_table(["Metrics", "Peak of the process, GB"], rows())
