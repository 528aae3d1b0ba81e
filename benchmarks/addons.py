"""What each add-on adds to a step of `nsgan` on `dcgan` at width 64, beside the passes that it needs, written plainly.

The cases take turns, and the median round counts. A CPU is timed by this process's CPU time on one thread, and a GPU
by the clock, with the steps captured.
"""

import statistics
import time
from collections.abc import Callable

import click
import numpy as np
import torch
from measuring import SIZE, print_table
from torch import nn

from bench.data.dataset import Subset
from bench.ops.precision import full_float32
from bench.runner.conformance import VariantUnderTest
from bench.runner.hardware import set_up
from bench.runner.stopwatch import timed
from bench.schedule.slots import one_device
from bench.train.fast.capture import try_capture
from bench.train.trainer import Trainer

SIZES = {"full": (64, 32, 64, 9), "brief": (64, 32, 64, 5), "rehearsal": (4, 8, 4, 1)}
"""The width, the images' side, the batch size and the rounds."""
CASES = {
    "`r1`": ({"addons": ["r1"]}, "penalty"),
    "`r2`": ({"addons": ["r2"]}, "penalty"),
    "`gradient-penalty`": ({"addons": ["gradient-penalty"]}, "penalty"),
    "`consistency`": ({"addons": ["consistency"]}, "plain"),
    "`lecam`": ({"addons": ["lecam"]}, None),
    "`apa`": ({"addons": ["apa"]}, None),
    "`top-k`": ({"addons": ["top-k"]}, None),
    "`instance-noise`": ({"addons": ["instance-noise"]}, None),
    "`ada`": ({"addons": [{"name": "ada", "p": 0.6}]}, None),
    "DiffAugment": ({"augment": "color,translation,cutout"}, None),
}
"""The settings, and the further pass through D that the method calls for."""


@full_float32()
def further_pass(d: nn.Module, images: torch.Tensor, kind: str) -> None:
    value = d(images := images.detach().requires_grad_(kind == "penalty")).sum()
    if kind == "penalty":
        value = torch.autograd.grad(value, images, create_graph=True)[0].square().sum()
    torch.autograd.grad(value, list(d.parameters()), allow_unused=True)


def seconds(work: Callable[[], object], device: torch.device) -> float:
    if device.type == "cpu":
        start = time.process_time()
        work()
        return time.process_time() - start
    with timed(device) as span:
        for _ in range(50):
            work()
    return span.seconds / 50


@click.command(help=__doc__)
@SIZE
def main(size: str) -> None:
    (width, side, batch, rounds), device = SIZES[size], one_device(None)
    set_up(1)
    data = Subset(
        np.random.default_rng(0).integers(256, size=(4 * batch, 3, side, side), dtype="u1"), np.arange(4 * batch)
    )

    def trainer(settings: dict[str, object]) -> Trainer:
        spec = VariantUnderTest("nsgan").spec("dcgan", (3, side, side), width=width, **settings)
        made = Trainer(spec.model_copy(update={"batch_size": batch}), data, device)
        if device.type == "cuda" and (reason := try_capture(made)):
            print(f"{settings} runs eagerly: {reason}")
        return made

    trainers = {"base": trainer({})} | {name: trainer(settings) for name, (settings, _) in CASES.items()}
    d, images = trainers["base"].nets.d, torch.randn(batch, 3, side, side, device=device)
    work = {name: lambda each=each: each.try_cycles(1) for name, each in trainers.items()}
    work |= {kind: lambda kind=kind: further_pass(d, images, kind) for kind in ("penalty", "plain")}
    taken = [{name: seconds(each, device) for name, each in work.items()} for _ in range(rounds)]

    def share(name: str) -> float:
        return statistics.median(times[name] / times["base"] for times in taken)

    base = statistics.median(times["base"] for times in taken)
    print(f"A step takes {1000 * base:,.1f} ms on {device.type}, at {side} px in colour and batch {batch}")
    rows = (
        [name, f"{share(name) - 1:+.0%}", f"{share(kind):+.0%}" if kind else "None"]
        for name, (_, kind) in CASES.items()
    )
    print_table(["Add-on", "Added time", "Its further passes, alone"], rows)


if __name__ == "__main__":
    main()
