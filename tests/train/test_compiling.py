"""One test runs the compiler. The others replay the trace in its place, which takes the same path."""

from pathlib import Path

import pytest
import torch
from pinning import planned_runs
from support import CPU, assert_same, generator_of, grid, run, same_tensors, trainer, variant_file
from training_paths import TrainingPath

import bench
from bench.schedule import compiling as choice
from bench.train.addons import trained_weights
from bench.train.fast import compiling, execution
from bench.train.fast.trace import traced
from bench.train.optimizers import DirectAdam

pytestmark = pytest.mark.usefixtures("in_process")

POINTS = {"datasets": "{name: ring8, limit: 64}", "evaluate": "{metrics: []}"}
G_LOSS = "def g_loss(self, nets, batch):\n    {}\n    return Loss(super().g_loss(nets, batch).value * {})\n"


@pytest.fixture
def compilations(monkeypatch):
    made = []
    monkeypatch.setattr(compiling, "_compiled", {})
    monkeypatch.setattr(compiling, "_compile", lambda trace: made.append(trace) or trace.graph.forward)
    return made


def mine(body):
    return trainer(str(variant_file("mine.py", body).resolve()), "mlp", (2,))


def test_a_compiled_run_follows_the_eager_one_and_resumes_exactly():
    keys = POINTS | {"variants": "{name: flow-matching, width: 256}"}
    (eager,) = run("eager", epochs=3, **keys).itertuples()
    keys["train"] = "{latent: 8, execution: compiled}"
    whole = run("whole", epochs=3, **keys)
    run("parts", epochs=1, **keys)
    assert_same(run("parts", epochs=3, **keys), whole)
    (row,) = whole.itertuples()
    assert (row.execution, row.run_id) == ("compiled", eager.run_id), row.execution_note
    assert same_tensors(generator_of("parts", row), generator_of("whole", row))
    torch.testing.assert_close(generator_of("whole", row), generator_of("eager", row), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "path",
    [
        *map(TrainingPath, ("wgan-gp", "sfgan", "acgan")),
        TrainingPath("nsgan", {"addons": ["lecam", {"name": "r1", "interval": 2}], "d_norm": "spectral", "ema": 0.5}),
        TrainingPath("nsgan", {"optimizer": "rmsprop", "decay": "linear", "decay_steps": 9, "augment": "cutout"}),
    ],
    ids=str,
)
def test_a_trace_trains_to_the_bit_as_eager_steps_do(path, compilations):
    eager = path.trainer(CPU, d_steps=1)
    eager.train(6)
    expected, recorded = eager.state(), path.trainer(CPU, d_steps=1)
    assert execution.try_compiling(recorded, Path("cache")) is None
    recorded.train(6)
    assert same_tensors(recorded.state(), expected)


def test_rates_and_weights_share_what_is_compiled(compilations):
    results = run(variants="{name: r1, gamma: [0.5, 3], lr: [1e-4, 1e-3], execution: compiled}", seeds=1, **POINTS)
    assert results.execution.tolist() == ["compiled"] * 4
    assert len(compilations) == 2


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("calls = 0\n" + G_LOSS.format("self.calls += 1", "(2 if self.calls > 1000 else 1)"), "`Mine.calls` changes"),
        ("calls = [0]\n" + G_LOSS.format("Mine.calls[0] += 1", "(1 + self.calls[0] // 1000)"), "`Mine.calls` changes"),
        (G_LOSS.format("globals()['n'] = globals().get('n', 0) + 1", "(1 + n // 1000)"), "`n` changes"),
        (G_LOSS.format("import random", "(1 + (random.random() < 1e-9))"), "`random` changes"),
        (G_LOSS.format("pass", "(1 + time.perf_counter() % 1e-3)"), "differ from eager ones"),
        (G_LOSS.format("pass", "batch.z.mean().item()"), "compiling failed"),
        (G_LOSS.format("pass", "torch.from_numpy(batch.z.numpy()).mean()"), "differ from eager ones"),
    ],
    ids=["attribute", "class", "global", "random", "clock", "item", "numpy"],
)
def test_a_value_that_a_trace_would_freeze_keeps_the_run_eager(body, reason, compilations):
    own = mine(body)
    eager = own.steps
    assert reason in execution.try_compiling(own, Path("cache"))
    assert (own.steps is eager, compilations) == (True, [])


def test_a_value_that_changes_after_an_epoch_ends_the_compiled_steps(compilations):
    body = "scale = 1\ndef after_epoch(self, nets, epochs): self.scale = epochs\n" + G_LOSS.format("pass", "self.scale")
    (eager := mine(body)).train(12)
    expected, own = eager.state(), mine(body)
    assert execution.try_compiling(own, Path("cache")) is None
    own.train(12)
    assert same_tensors(own.state(), expected)
    assert own.enter_stage()
    assert "`Mine.scale` changes" in execution.try_compiling(own, Path("cache"))


def test_a_compiler_that_errs_or_is_missing_leaves_an_eager_run_and_one_line(compilations, monkeypatch, capsys):
    def missing(trace):
        raise RuntimeError("No working C++ compiler found\nin these places")

    monkeypatch.setattr(compiling, "_compile", missing)
    grid = {
        "variants": "nsgan",
        "datasets": "ring8",
        "steps": 2,
        "evaluate": {"metrics": []},
        "train": {"execution": "compiled"},
    }
    assert bench.run(grid, out="g", devices="cpu").execution.tolist() == ["eager"]
    assert "(compiling failed: No working C++ compiler found)\n" in capsys.readouterr().out
    monkeypatch.setattr(compiling, "_compile", lambda trace: lambda *inputs: [-each for each in trace.graph(*inputs)])
    assert "differ" in execution.try_compiling(trainer("nsgan"), Path("cache"))


def test_auto_compiles_a_long_grid_and_a_folder_keeps_its_choice(compilations, monkeypatch):
    monkeypatch.setitem(choice.TICKS_TO_COMPILE, "points", 10)

    def executions(name, epochs):
        return run(name, epochs=epochs, **POINTS).execution.tolist()

    assert [executions("short", 2), executions("short", 4), compilations] == [["eager"], ["eager"], []]
    assert [executions("long", 3), executions("long", 1)] == [["compiled"], ["compiled"]]
    for name in ("short", "long"):
        Path("results", name, choice.FILE).write_text("")
    assert [executions("short", 5), executions("long", 5)] == [["eager"], ["compiled"]]


@pytest.mark.parametrize(("ranges", "kinds"), [("{lr: {log: [1e-4, 1e-3]}}", 1), ("{latent: [2, 8]}", 2)])
def test_the_trials_of_a_search_count_as_one_compilation_unless_their_steps_differ(ranges, kinds):
    runs = planned_runs(grid("search", tune=f"{{trials: 12, ranges: {ranges}}}", **POINTS))
    assert len(choice.kinds_of(runs)) == kinds


def test_a_trace_holds_no_tensor():
    own = trainer("wgan-gp")
    trace = traced(own.stepper, own.phases[0], trained_weights(own.nets, ["d"]))
    assert {node.op for node in trace.graph.graph.nodes} == {"placeholder", "call_function", "output"}


def test_the_direct_adam_equals_pytorchs_also_where_a_weight_has_no_gradient():
    ours, theirs = ([torch.nn.Parameter(torch.ones(size)) for size in (3, 5)] for _ in range(2))
    optimizers = DirectAdam(ours, 0.1, (0.5, 0.9)), torch.optim.Adam(theirs, 0.1, (0.5, 0.9), fused=True)
    for step in range(4):
        for first, second in zip(ours, theirs, strict=True):
            first.grad = second.grad = None if (step, len(first)) == (1, 3) else torch.randn_like(first)
        for optimizer in optimizers:
            optimizer.step()
    assert all(map(torch.equal, ours, theirs))
