"""Users' code that must work, and code that cannot and is refused by name before it trains."""

import re
from pathlib import Path

import pytest
import torch
from support import cli, counting_updates, grid, run, same_tensors, trainer, variant_file, write

import bench
from bench import InputError
from bench.schedule.local import run_local

pytestmark = pytest.mark.usefixtures("in_process")
NETWORKS = "from torch import nn\nfrom bench.nets.dcgan import DCGAN\n"
TWICE = NETWORKS + "class Twice(DCGAN):\n    def up(self, *both): return [*super().up(*both), nn.Upsample(None, 2)]"
HOOK = "def after_d_step(self, nets, loss):\n    pass\n"
D_LOSS = "def d_loss(self, nets, batch):\n    return Loss(2 * super().d_loss(nets, batch).value)\n"


def g_loss(result):
    return f"def g_loss(self, nets, batch):\n    score = nets.d(batch.fake)\n    return {result}\n"


def built_on(base, body):
    path = variant_file("mine.py", body, base)
    head = "from bench import Networks, Phase, Variant\nfrom bench.variants.consensus import Consensus\n"
    return write(path, f"{head}from bench.variants.veegan import VEEGAN\n{path.read_text()}")


def own(body, **settings):
    return trainer(str(built_on("NSGAN", body).resolve()), **settings)


@pytest.mark.parametrize(
    ("base", "body", "message"),
    [
        ("Consensus", D_LOSS, "overrides `d_loss`"),
        ("Consensus", "defaults = {'d_steps': 2}\n" + D_LOSS, "overrides `d_loss`, which the joint step never calls"),
        ("Consensus", g_loss("Loss(score.mean())"), "overrides `g_loss`, which would never run"),
        ("Consensus", HOOK, "overrides `after_d_step`, which would never run"),
        ("VEEGAN", HOOK, "overrides `after_d_step`, which would never run"),
        ("NSGAN", HOOK.replace("after_d_step", "after_dstep"), "did you mean `after_d_step`"),
        ("Variant", D_LOSS, "has no `g_loss`"),
        ("NSGAN", "def __init__(self):\n    raise SystemExit(0)", "mine.py:10: ends the program"),
        *(
            ("NSGAN", g_loss(f"Loss(score.mean(), {name}=score.std())"), f"mine.py:11: the statistic `{name}`")
            for name in ("seed", "batch_size", "emd", "modes", "d_accuracy")
        ),
    ],
)
def test_the_grid_check_refuses_by_name(base, body, message):
    path = built_on(base, body)
    for command in (("run", "--grid", grid(variants="./mine.py"), "--dry-run"), ("check", path)):
        result = cli(*command)
        assert (result.exit_code, message in result.output) == (2, True), result.output


@pytest.mark.parametrize(
    "body",
    [
        HOOK
        + "def phases(self, n):\n  return [Phase(self.d_loss, ('d',), n, self.after_d_step), super().phases(n)[1]]",
        HOOK + "def after_epoch(self, nets, epochs):\n    if epochs == 9: self.after_d_step(nets, None)",
        "def describe(self):\n    return 'unused, but no hook'",
    ],
)
def test_an_override_that_can_run_is_accepted(body):
    built_on("VEEGAN", body)
    assert run(variants="./mine.py").status.tolist() == ["ok"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (g_loss("Loss(score)"), r"the value of a Loss is of shape \(16,\)"),
        (g_loss("score.mean()"), "`g_loss` returns a Tensor; return Loss"),
        (g_loss("Loss(score.mean(), gap=0.5)"), "the statistic `gap` of a Loss is a float"),
        (g_loss("Loss(score.mean(), score)"), "give two tensors"),
        (g_loss("Loss(score.mean().detach())"), "no gradient for `g`"),
        (g_loss("Loss(score.mean(), **{'seed': score.std()})"), "the statistic `seed`"),
        (g_loss("Loss(score.mean(), d_loss=score.std())"), "the statistic `d_loss`"),
        (g_loss("Loss(score.mean(), gap=score.std())") + "d_loss = g_loss", "both have the statistic `gap`"),
        ("def networks(self, family):\n    return family.generator(), family.critic()", "returns a tuple"),
        ("def phases(self, n):\n    return [*super().phases(n), Phase(self.g_loss, ('e',))]", "updates `e`"),
    ],
)
def test_the_warm_up_refuses_by_name(body, message):
    built_on("NSGAN", body)
    with counting_updates() as made, pytest.raises(InputError, match=message):
        run(variants="./mine.py")
    assert made == []
    assert re.search(message, cli("check", "mine.py").output)


def test_a_generator_of_the_wrong_size_stops_the_grid_before_anything_trains(monkeypatch):
    monkeypatch.setattr("bench.schedule.dispatch.run_local", run_local)
    write("twice.py", TWICE)
    path = grid(variants="[{name: gan, width: 8}, {name: nsgan, architecture: ./twice.py}]")
    result = cli("run", "--grid", path, "--devices", "cpu", "--threads", 1, "--runs-per-device", 1)
    assert result.exit_code == 2
    assert "nsgan on twice.py gives samples of shape (16, 1, 56, 56)" in result.output
    assert list(Path().glob("results/g/runs/*/checkpoints")) == []


def test_a_file_that_ends_the_program_is_bad_input():
    write("mine.py", "import sys\nsys.exit(0)")
    for command in (("run", "--grid", grid(variants="./mine.py")), ("check", "mine.py")):
        result = cli(*command)
        assert (result.exit_code, "mine.py:2: ends the program" in result.output) == (2, True)


def test_neighbours_are_found_inside_methods_and_with_postponed_annotations_and_may_be_namesakes():
    base = """
    from __future__ import annotations
    from bench.settings import Positive
    from bench.variants.nsgan import NSGAN

    class Base(NSGAN):
        weight: Positive = 2.0
    """
    body = """
    from base import Base
    from bench import Loss

    class Mine(Base):
        def g_loss(self, nets, batch):
            import terms.constant
            value = super().g_loss(nets, batch).value
            return Loss(value, constant=value.new_tensor(self.weight * terms.constant.VALUE))
    """
    for folder, value in (("a", 1), ("b", 10)):
        write(f"{folder}/base.py", base)
        write(f"{folder}/terms/constant.py", f"VALUE = {value}")
        write(f"{folder}/my-gan.py", body)
    run(variants="[{name: a/my-gan.py, label: a}, {name: b/my-gan.py, label: b, weight: 3}]")
    assert bench.load("results/g", "history").constant.tolist() == [2, 30]


def test_weights_of_five_axes_and_networks_without_any_train():
    body = """
    def networks(self, family):
        nn = torch.nn
        volume = nn.Sequential(nn.Unflatten(1, (1, 1)), nn.Conv3d(1, 1, 1), nn.Flatten(1, 2))
        return Networks(family.generator(), nn.Sequential(volume, family.critic()), blur=nn.AvgPool2d(2))
    """
    built_on("NSGAN", body)
    fixed = "nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(0))"
    write("fixed.py", f"{NETWORKS}class Fixed(DCGAN):\n    def critic(self): return {fixed}")
    assert run(variants="[./mine.py, {name: nsgan, architecture: ./fixed.py}]").status.tolist() == ["ok", "ok"]


def test_an_infinite_statistic_is_null_and_no_divergence():
    built_on("NSGAN", g_loss("Loss(score.mean(), ratio=score.sum() / 0)"))
    assert run(variants="./mine.py").status.tolist() == ["ok"]
    assert bench.load("results/g", "history").ratio.isna().tolist() == [True]


LATE = """
late = False
def networks(self, family):
    nets = super().networks(family)
    nets.d.register_parameter("shift", torch.nn.Parameter(torch.zeros(())))
    return nets
def __init__(self):
    super().__init__()
    self.register_buffer("count", torch.zeros(()), persistent=False)
def d_loss(self, nets, batch):
    self.count += 1
    value = super().d_loss(nets, batch).value
    return Loss(value + (nets.d.shift - 1).square() if self.count > 2 else value)
"""


@pytest.mark.parametrize("optimizer", ["adam", "adamax", "rmsprop", "sgd"])
def test_a_weight_whose_first_gradient_comes_late_and_a_non_persistent_buffer_resume_exactly(optimizer):
    whole = own(LATE, optimizer=optimizer)
    whole.train(5)
    middle = whole.state()
    whole.train(8)
    expected, resumed = whole.state(), own(LATE, optimizer=optimizer)
    resumed.restore(middle)
    resumed.train(8)
    assert same_tensors(resumed.state(), expected)
    assert resumed.variant.count == 8


def test_a_state_with_unknown_keys_is_an_error():
    subject = trainer("nsgan")
    with pytest.raises(InputError, match=r"optimizer\.d\.99\.step"):
        subject.restore(subject.state() | {"optimizer.d.99.step": torch.zeros(())})


def test_the_warm_up_is_undone_in_non_persistent_buffers_and_calls_no_hook():
    subject = own(LATE + "def after_epoch(self, nets, epochs):\n    self.late = True", count=8)
    assert (subject.variant.count, subject.variant.late) == (0, False)


def test_check_takes_an_architecture():
    write("good.py", f"{NETWORKS}class Good(DCGAN):\n    pass")
    assert cli("check", "good.py").exit_code == 0
    result = cli("check", write("twice.py", TWICE))
    assert (result.exit_code, "gives samples of shape (16, 3, 16, 16)" in result.output) == (1, True)


def test_list_keeps_long_names_apart_from_their_text():
    assert all(".yaml  " in line for line in cli("list", "grids").output.splitlines())


@pytest.mark.parametrize(
    "end", ["", "nn.Tanh()", "nn.Sequential(nn.Tanh(), nn.Flatten(), nn.Unflatten(1, self.shape))", "Own()"]
)
def test_a_generator_has_one_tanh(end):
    text = f"""{NETWORKS}class Own(nn.Module):
    def forward(self, maps): return maps.tanh().flatten().reshape(maps.shape)
class Net(DCGAN):
    def up(self, *both): return [nn.Linear(self.latent, 64), nn.Unflatten(1, self.shape), {end}]
"""
    generator = trainer("nsgan", str(write("net.py", text).resolve())).nets.g
    z = 10 * torch.randn(4, 6)
    torch.testing.assert_close(generator(z).flatten(1), generator[0](z).tanh())


def test_a_generator_that_ends_in_a_sigmoid_is_refused():
    write("net.py", TWICE.replace("nn.Upsample(None, 2)", "nn.Sigmoid()"))
    with pytest.raises(InputError, match="ends in a sigmoid"):
        run(architectures="./net.py")


def test_unequal_numbers_of_real_and_fake_scores_are_split_where_they_meet():
    scores = "(torch.ones(16), -torch.ones(64))"
    built_on("NSGAN", f"def d_loss(self, nets, batch):\n    return Loss(super().d_loss(nets, batch).value, {scores})")
    run(variants="./mine.py")
    assert bench.load("results/g", "history").d_accuracy.tolist() == [1]
