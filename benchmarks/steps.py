"""The cost of one discriminator update, with its share of the generator's, for every variant and architecture.

On a CPU each core runs one at a time on one thread, as in a grid. The share is of the rate of a large matrix product.
"""

import time
from collections.abc import Callable

import numpy as np
import torch
from joblib import Parallel, cpu_count, delayed
from measuring import print_table
from torch.utils.flop_counter import FlopCounterMode

from bench.data.dataset import Subset
from bench.metrics.features.extractor import full_float32
from bench.nets import ARCHITECTURES, linear
from bench.schedule.slots import one_device
from bench.train.capture import speed_up
from bench.train.catalog import shipped_variants, variant_class
from bench.train.settings import Recipe, resolved
from bench.train.stopwatch import timed
from bench.train.trainer import Trainer

CASES = [(28, 16), (28, 128), (64, 16), (64, 128)]
VARIANT_WIDTH, AT_LEAST_SECONDS = 16, 0.2


def seconds_per_call(work: Callable[[], object], device: torch.device) -> float:
    calls, end = 0, time.perf_counter() + AT_LEAST_SECONDS
    with timed(device) as span:
        while not calls or time.perf_counter() < end:
            work()
            calls += 1
    return span.seconds / calls


@full_float32()
def limit(device: torch.device) -> float:
    torch.set_num_threads(1)
    layer, inputs = linear.Linear(2048, 2048).to(device).requires_grad_(False), torch.randn(2048, 2048, device=device)
    return 2 * 2048**3 / min(seconds_per_call(lambda: layer(inputs), device) for _ in range(8))


@full_float32()
def row(variant: str, architecture: str, width: int | None, device: torch.device, peak: float) -> list[str]:
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    training, options = resolved(variant_class(variant), ARCHITECTURES[architecture]["images"], {"width": width})
    cells = [f"`{variant}`", f"`{architecture}`, {training.width}"]
    for size, batch in CASES:
        data = Subset(np.random.default_rng(0).integers(256, size=(256, 1, size, size), dtype="u1"), np.arange(256))
        recipe = Recipe(
            variant=variant,
            options=options,
            training=training,
            architecture=architecture,
            kind="images",
            shape=(1, size, size),
            batch_size=batch,
            seed=0,
        )
        counted = Trainer(recipe, data, torch.device("meta"))
        with FlopCounterMode(display=False) as counter:
            counted.try_cycles(1)
        trainer = Trainer(recipe, data, device)
        fallback = speed_up(trainer) if device.type == "cuda" else None
        seconds = seconds_per_call(lambda: trainer.try_cycles(1), device)  # noqa: B023
        share = counter.get_total_flops() / seconds / peak
        cells.append(f"{1000 * seconds / len(trainer.cycle.turns):,.1f} ({share:.0%})" + ", eager" * bool(fallback))
    return cells


def main() -> None:
    device = one_device(None)
    at_once = cpu_count() if device.type == "cpu" else 1
    with Parallel(at_once, return_as="generator") as parallel:
        peak = float(np.mean(list(parallel(delayed(limit)(device) for _ in range(at_once)))))
        print(f"A large matrix product: {peak / 1e9:,.0f} GFLOP/s for each run at once")
        jobs: list[tuple[str, str, int | None]] = [("nsgan", name, None) for name in ARCHITECTURES]
        jobs += [(name, "dcgan", VARIANT_WIDTH) for name in shipped_variants()]
        header = ["Variant", "Networks, width", *(f"{size} px, batch {batch}" for size, batch in CASES)]
        print_table(header, parallel(delayed(row)(*job, device, peak) for job in jobs))


if __name__ == "__main__":
    main()
