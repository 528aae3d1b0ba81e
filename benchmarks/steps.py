"""The cost of one discriminator update, with its share of the generator's, for every variant and architecture.

On a CPU each core runs one at a time on one thread, as in a grid. The share is of the rate of a large matrix product.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from typing import Any

import click
import numpy as np
import torch
from joblib import cpu_count
from measuring import SIZE, print_table
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from bench.data.dataset import Subset
from bench.nets import ARCHITECTURES
from bench.ops import linear
from bench.ops.precision import full_float32
from bench.plugins.catalog import shipped_variants, variant_class
from bench.runner.conformance import CLASSES, VariantUnderTest
from bench.runner.hardware import set_up
from bench.runner.stopwatch import timed
from bench.schedule.process import KEEP_MEMORY
from bench.schedule.slots import one_device
from bench.train.fast.capture import try_capture
from bench.train.trainer import Trainer

CASES = {
    "full": [(28, 16, "float32"), (28, 128, "float32"), (64, 16, "float32"), (64, 128, "float32")],
    "brief": [(64, 128, precision) for precision in ("float32", "tf32", "bf16")],
    "rehearsal": [(16, 4, precision) for precision in ("float32", "tf32", "bf16")],
}
"""The images' side, the batch size and the precision."""
NARROW, AT_LEAST_SECONDS = 16, 0.2
WIDTHS = {"dcgan": 64, "infogan": 64, "mlp": 256}
"""At their own widths, one update of the others takes tens of seconds on a core."""


class Operations(TorchDispatchMode):
    """PyTorch's count of products and convolutions. Its own counter refuses the penalties' `autograd.grad`."""

    count = 0

    def __torch_dispatch__(self, function: Any, types: Any, arguments: tuple = (), options: Any = None) -> Any:
        result = function(*arguments, **(options or {}))
        if formula := flop_registry.get(function.overloadpacket):
            self.count += formula(*arguments, **(options or {}), out_val=result)
        return result


def seconds_per_call(work: Callable[[], object], device: torch.device) -> float:
    calls, end = 0, time.perf_counter() + AT_LEAST_SECONDS
    with timed(device) as span:
        while not calls or time.perf_counter() < end:
            work()
            calls += 1
    return span.seconds / calls


@full_float32()
def limit(device: torch.device) -> float:
    layer, inputs = linear.Linear(2048, 2048).to(device).requires_grad_(False), torch.randn(2048, 2048, device=device)
    return 2 * 2048**3 / min(seconds_per_call(lambda: layer(inputs), device) for _ in range(8))


@full_float32()
def row(device: torch.device, peak: float, cases: list[tuple[int, int, str]], job: tuple[str, str, int]) -> list[str]:
    variant, architecture, width = job
    cells, rows = [f"`{variant}`", f"`{architecture}`, {width}"], np.arange(256)
    for size, batch, precision in cases:
        if ARCHITECTURES[architecture]["images"].objection(shape := (1, size, size)):
            cells.append("")
            continue
        data = Subset(
            np.random.default_rng(0).integers(256, size=(256, *shape), dtype="u1"), rows, labels=rows % CLASSES
        )
        spec = VariantUnderTest(variant).spec(architecture, shape, width=width).model_copy(update={"batch_size": batch})
        counted = Trainer(spec, data, torch.device("meta"))
        with Operations() as counter:
            counted.try_cycles(1)
        training_in_precision = spec.training.model_copy(update={"precision": precision})
        trainer = Trainer(spec.model_copy(update={"training": training_in_precision}), data, device)
        fallback = try_capture(trainer) if device.type == "cuda" else None
        seconds = seconds_per_call(lambda: trainer.try_cycles(1), device)  # noqa: B023
        trainer.steps.clear()  # Else the garbage collector could free its graphs during the next capture.
        share = counter.count / seconds / peak
        cells.append(f"{1000 * seconds / len(trainer.ticks.cycle):,.1f} ({share:.0%})" + ", eager" * bool(fallback))
    return cells


@click.command(help=__doc__)
@SIZE
def main(size: str) -> None:
    os.environ.update(KEEP_MEMORY)
    device = one_device(None)
    at_once = cpu_count() if (device.type, size) == ("cpu", "full") else 1
    with get_context("spawn").Pool(at_once, set_up, [1]) as pool:
        peak = float(np.mean(pool.map(limit, [device] * at_once, chunksize=1)))
        print(f"A large matrix product in float32: {peak / 1e9:,.0f} GFLOP/s for each run at once")
        jobs = [
            ("flow-matching" if name == "unet" else "nsgan", name, WIDTHS.get(name, NARROW)) for name in ARCHITECTURES
        ]
        on_dcgan = [name for name in shipped_variants() if not variant_class(name).default_architecture]
        jobs += [(name, "dcgan", NARROW) for name in on_dcgan if size == "full"]
        header = ["Variant", "Networks, width", *("{} px, batch {}, {}".format(*case) for case in CASES[size])]
        print_table(header, pool.imap(partial(row, device, peak, CASES[size]), jobs))


if __name__ == "__main__":
    main()
