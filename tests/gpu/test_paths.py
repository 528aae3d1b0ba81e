from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from support import clothes, same_tensors, trainer, variant_file
from training_paths import PATHS, VARIANTS

from bench.data.dataset import Subset
from bench.runner.checkpoints import read_tensors, write_tensors
from bench.train import feed
from bench.train.fast.capture import try_capture
from bench.train.fast.execution import Execution, speed_up

pytestmark = pytest.mark.gpu

SIZE = {"shape": (3, 16, 16), "width": 8}
MIXED = [replace(path, settings={"precision": "bf16"}) for path in VARIANTS]


@pytest.fixture(autouse=True)
def fixed_order(monkeypatch):
    """Otherwise cuDNN sums in any order, and no two runs are equal."""
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)


@pytest.fixture
def captured(device):
    """A rehearsal has no graphs, and goes through the same trial with the eager steps."""
    runs = []

    def capture(run):
        runs.append(run)
        reason = try_capture(run) if device.type == "cuda" else try_capture(run, lambda trainer: list(trainer.steps))
        assert reason is None
        return run

    yield capture
    # Left to the garbage collector, the graphs could go in the middle of another test's capture.
    for run in runs:
        run.steps.clear()


def cycles(run, count):
    """The weights after so many cycles past any head start, and a tick into the next."""
    ticks = run.train(run.ticks.head_start + count * len(run.ticks.cycle) + 1)
    assert all(update.values.isfinite().all() for tick in ticks for update in tick)
    return torch.cat([weight.detach().flatten() for weight in run.nets.parameters()])


@pytest.mark.parametrize(
    ("variant", "architecture", "shape"), [("wgan-gp", "mlp", (2,)), ("nsgan", "dcgan", (3, 8, 8))]
)
def test_compiled_and_resumed(variant, architecture, shape, device):
    def compiled():
        run = trainer(variant, architecture, shape, device, execution="compiled")
        expected = "compiled graph" if device.type == "cuda" else "compiled"
        assert speed_up(run, Path("compiled").resolve(), False) == Execution(expected)
        return run

    cycles(whole := compiled(), 2)
    middle = whole.state()
    cycles(whole, 4)
    final = whole.state()
    whole.steps.clear()
    (resumed := compiled()).restore(middle)
    cycles(resumed, 4)
    resumed.steps.clear()
    assert same_tensors(final, resumed.state())


@pytest.mark.parametrize("path", PATHS + [path for path in MIXED if path not in PATHS], ids=str)
def test_captured_and_resumed(path, device, captured, record_property):
    """`try_capture` judges the graphs against eager steps. The figure is for a longer stretch, where rounding grows."""
    eager = path.trainer(device, **SIZE)
    start, expected = cycles(eager, 0), cycles(eager, 4)
    whole = captured(path.trainer(device, **SIZE))
    cycles(whole, 2)
    write_tensors(Path("checkpoint"), whole.state())
    off = (cycles(whole, 4) - expected).norm() / (expected - start).norm()
    record_property("off eager by", f"{off:.1e}")
    final = whole.state()
    resumed = captured(path.trainer(device, **SIZE))
    resumed.restore(read_tensors(Path("checkpoint")))
    cycles(resumed, 4)
    assert same_tensors(final, resumed.state())


@pytest.mark.parametrize("optimizer", ["adam", "adamax", "rmsprop", "sgd"])
def test_a_captured_step_follows_the_decay_and_augments(optimizer, device, captured):
    settings = {"optimizer": optimizer, "decay": "linear", "decay_steps": 8, "augment": "color,translation,cutout"}
    run = captured(trainer("nsgan", device=device, **settings))
    run.train(8)
    before = [weight.clone() for weight in run.nets.parameters()]
    run.train(10)
    assert all(map(torch.equal, before, run.nets.parameters()))


def test_a_variant_that_reads_to_the_host_falls_back_to_eager(device):
    path = variant_file("reads.py", "def after_d_step(self, nets, loss):\n    loss.value.item()")
    run = trainer(str(path.resolve()), device=device)
    if device.type == "cuda":
        assert "capture failed" in try_capture(run)
    assert len(run.train(3)) == 3


@pytest.mark.parametrize("flip", [False, True])
def test_data_that_does_not_fit_is_fed_from_the_host(flip, device, monkeypatch):
    data = Subset(clothes()[0], np.arange(0, 64, 2), flip=flip)
    on_device = feed.Feed(data, 8, 0, device)
    monkeypatch.setattr(feed, "DEVICE_SHARE", 0)
    on_host = feed.Feed(data, 8, 0, device)
    on_device.load(5)
    on_host.load(5)
    assert torch.equal(on_device.batch, on_host.batch)
