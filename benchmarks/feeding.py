"""Training at 256 pixels on an array of twice this machine's memory: the memory taken, and the time spent feeding.

The file is sparse, but the images that the run reads are written, and then dropped from the page cache. Linux only.
"""

import os
import time
from pathlib import Path

import click
import numpy as np
import psutil
import torch
from measuring import SIZE, print_table, scratch

from bench.data.dataset import Subset
from bench.runner.conformance import VariantUnderTest
from bench.runner.hardware import set_up
from bench.runner.stopwatch import timed
from bench.schedule.slots import one_device
from bench.train.fast.capture import try_capture
from bench.train.trainer import Trainer

SHAPE = 3, 256, 256
CASES = {"cuda": (64, 64, 200), "cpu": (8, 16, 24), "rehearsal": (2, 2, 2)}
"""The width, the batch size and the updates."""


def cold_array(path: Path, count: int, read: int) -> np.ndarray:
    array, random = np.lib.format.open_memmap(path, "w+", np.uint8, (count, *SHAPE)), np.random.default_rng(1)
    for row in np.random.default_rng([0, 0]).permutation(count)[:read]:
        array[row] = random.integers(256, size=SHAPE, dtype=np.uint8)
    array.flush()
    del array
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return np.asarray(np.load(path, mmap_mode="r"))


def allocated_gb() -> float:
    """Without the pages of mapped files, which the system takes back as it needs them."""
    fields = dict(
        line.split(":") for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("Rss")
    )
    return sum(int(fields[name].split()[0]) for name in ("RssAnon", "RssShmem")) * 1024 / 1e9


@click.command(help=__doc__)
@SIZE
def main(size: str) -> None:
    device = one_device(None)
    (width, batch, updates), waits, peak = CASES[size if size == "rehearsal" else device.type], [], 0.0
    set_up(1)
    with scratch() as folder:
        count = 2 * psutil.virtual_memory().total // int(np.prod(SHAPE))
        array = cold_array(folder / "samples.npy", count, batch * (updates + 32))
        spec = VariantUnderTest("nsgan").spec("dcgan", SHAPE, width=width).model_copy(update={"batch_size": batch})
        trainer = Trainer(spec, Subset(array, np.arange(count)), device)
        if device.type == "cuda":
            try_capture(trainer)
        trainer.train(start := 20 if device.type == "cuda" else 1)
        load = trainer.feed.load

        def timed_load(step: int) -> None:
            # With nothing queued, a GPU waits for as long as this takes: an upper bound.
            if device.type == "cuda":
                torch.cuda.synchronize()
            with timed(device) as span:
                load(step)
            waits.append(span.seconds)

        trainer.feed.load, began = timed_load, time.perf_counter()
        for step in range(start, start + updates):
            trainer.train(step + 1)
            peak = max(peak, allocated_gb())
        total = time.perf_counter() - began
    row = [
        f"{array.nbytes / 1e9:,.0f} GB",
        f"{device.type}, width {width}, batch {batch}",
        f"{1000 * total / updates:,.0f} ms",
    ]
    print_table(
        ["Array", "Run", "Step", "Feeding", "Allocated on the host"],
        [[*row, f"{sum(waits) / total:.2%}", f"{peak:.2f} GB"]],
    )


if __name__ == "__main__":
    main()
