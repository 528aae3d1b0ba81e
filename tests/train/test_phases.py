"""Labels, lazy penalties, a missing discriminator, stages, schedules, and where augmentation acts."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import CPU, same_tensors, variant_file, write
from torch import nn

from bench import InputError, Phase, Schedule, labelled
from bench.data.dataset import Subset
from bench.runner.conformance import POINT, VariantUnderTest
from bench.settings import Average
from bench.train import feed as feed_module
from bench.train.feed import Feed
from bench.train.optimizers import DeviceBetaAdam
from bench.train.ticks import Ticks

EVERYTHING = """
    from bench import Loss, Phase, Schedule
    from bench.settings import Scheduled
    from bench.variants.nsgan import NSGAN

    class Mine(NSGAN):
        fresh_optimizers = True
        pull: Scheduled = Schedule(1, 0, 80)
        def phases(self, d_steps):
            lazy = Phase(self.penalty, ("g",), name="pull", interval=3, kind="penalty", fakes=False)
            return [*super().phases(d_steps), lazy]
        def penalty(self, nets, batch):
            assert batch.fake is None
            return Loss(self.pull * nets.g(batch.z).mean(), weight=self.pull.clone(), seen=batch.real.mean())
        def stages(self, architecture):
            return [0, 40, 96]
        def enter(self, network, stage):
            network.stage = stage
        def prepare(self, nets, real, images):
            return real * 0 + nets.g.stage + images / 1000"""


def everything(**settings):
    return VariantUnderTest(str(write("everything.py", EVERYTHING).resolve())).trainer("mlp", POINT, **settings)


def mine(body, **settings):
    return VariantUnderTest(str(variant_file("mine.py", body).resolve())).trainer(**settings)


def values(ticks, name):
    return [u.values[u.names.index(name)].item() for tick in ticks for u in tick if name in u.names]


class Echo(nn.Module):
    def forward(self, samples, labels=None):
        return labels.tolist()


def test_labels_reach_a_module_that_got_none_and_are_repeated_for_a_joint_pass():
    network, other = nn.Sequential(Echo()), torch.tensor([7, 8])
    with labelled(network, torch.tensor([1, 2])):
        assert [network(torch.zeros(rows)) for rows in (2, 4)] == [[1, 2], [1, 2, 1, 2]]
        assert [network[0](other, other), network[0](other, labels=other), network[0](other, None)] == [
            [7, 8],
            [7, 8],
            [1, 2],
        ]
        with labelled(network, other):
            assert network(other) == [7, 8]
        with pytest.raises(InputError, match="got 3 samples, and the batch has 2 labels"):
            network(torch.zeros(3))
    assert not network[0]._forward_pre_hooks


def test_a_conditional_run_whose_networks_ignore_the_label_is_refused():
    body = """
        def networks(self, architecture):
            nets = super().networks(architecture)
            nets.d = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(192, 1), torch.nn.Flatten(0))
            return nets"""
    assert mine(body, conditioning="generator").train(1)
    with pytest.raises(InputError, match="`d` must see the label"):
        mine(body, conditioning="projection")


@pytest.mark.parametrize("streamed", [False, True])
def test_the_feed_gives_each_sample_its_label_and_replicas_their_parts(streamed, monkeypatch):
    array = np.arange(50, dtype=np.float32)[:, None]
    data = Subset(array, np.arange(5, 45), labels=np.arange(50) % 7)
    whole = Feed(data, 8, 0, CPU, labelled=True)
    monkeypatch.setattr(feed_module, "CHUNK_BYTES", 0 if streamed else 2**20)
    halves = [Feed(data, 8, 0, CPU, True, share) for share in (slice(0, 4), slice(4, 8))]
    assert bool(halves[0]._reader) == streamed
    for step in (0, 1, 2, 9, 10, 11, 1, 1):
        for feed in (whole, *halves):
            feed.load(step)
            assert torch.equal(feed.labels, feed.batch.flatten().long() % 7)
        assert torch.equal(whole.batch, torch.cat([half.batch for half in halves]))


@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 4), st.integers(0, 3), st.integers(1, 30))
def test_lazy_phases_run_in_their_cycles_and_penalties_count_as_no_update(d_steps, main, lazy, head_start, count):
    penalties = [Phase(None, (name,), interval=lazy, kind="penalty") for name in "dg"]
    ticks = Ticks([Phase(None, ("d",), d_steps), Phase(None, ("g",), interval=main), *penalties], head_start)
    order = [phase for tick in range(head_start + count * d_steps) for phase in ticks.phases_at(tick)]
    counts = [head_start + count * d_steps, math.ceil(count / main), *[math.ceil(count / lazy)] * 2]
    assert [order.count(phase) for phase in range(4)] == counts
    assert ticks.g_steps(head_start + count * d_steps) == counts[1]
    assert ticks.g_steps(ticks.d_steps(count) - 1) < count <= ticks.g_steps(ticks.d_steps(count))


def test_a_lazy_penalty_is_multiplied_by_its_interval_and_corrects_its_optimiser():
    def gradient(interval):
        settings = {"addons": [{"name": "r1", "interval": interval}], "d_norm": "none", "lr": 1e-12}
        (trainer := VariantUnderTest("nsgan").trainer(**settings)).train(1)
        return trainer, next(trainer.nets.d.parameters()).grad

    (_, two), (trainer, four) = gradient(2), gradient(4)
    torch.testing.assert_close(four, 2 * two, rtol=1e-4, atol=0)
    groups = {name: optimizer.param_groups[0] for name, optimizer in trainer.optimizers.items()}
    assert [(each["lr"] / 1e-12, *each["betas"]) for each in (groups["d"], groups["g"])] == [
        pytest.approx((0.8, 0.5**0.8, 0.999**0.8)),
        pytest.approx((1, 0.5, 0.999)),
    ]


def test_a_penalty_moves_no_weight_average():
    trainer = everything(ema=0.5)
    trainer.train(1)
    before = {name: tensor.clone() for name, tensor in trainer.generator.state_dict().items()}
    assert trainer.steps[2]().names[0] == "pull_loss"
    assert same_tensors(before, trainer.generator.state_dict())


def test_stages_and_schedules_count_images():
    trainer = everything(ema=0.5)
    ticks = trainer.train(10)
    assert values(ticks, "weight") == pytest.approx([1, 1 - 48 / 80, 0, 0])
    assert values(ticks, "seen") == pytest.approx([0, 1, 2, 2.048])
    assert [each.stage for each in (trainer.nets.g, trainer.nets.d, trainer.generator)] == [2, 2, 2]
    assert trainer.state()["optimizer.d.0.step"] == 4


def test_a_new_stage_asks_for_a_new_capture_and_a_stop_at_its_start_shows_the_one_before():
    trainer, loaded = everything(), nn.Identity()
    assert (trainer.enter_stage(), trainer.stage_end) == (False, 3)
    trainer.train(3)
    steps, state = trainer.steps, trainer.state()
    trainer.spec.enter(trainer.variant, loaded, 3)
    assert (trainer.generator.stage, loaded.stage, trainer.stage_end) == (0, 0, 6)
    assert [trainer.enter_stage(), trainer.enter_stage(), trainer.steps is steps] == [True, False, False]
    trainer.restore(state)
    assert trainer.generator.stage == 0


def test_all_of_them_resume_exactly_from_every_tick():
    falling = {"start": 0.9, "end": 0.1, "images": 100, "shape": "cosine"}
    settings = {
        "lr": falling | {"start": 1e-3, "end": 0},
        "betas": [0, falling],
        "ema": {"half_life": 64, "warmup": 0.5},
    }
    settings |= {"addons": ["lecam", "instance-noise", {"name": "r2", "interval": 2}], "conditioning": "concat"}
    whole, resumed = everything(**settings), everything(**settings)
    states = [whole.train(tick) and whole.state() for tick in range(1, 9)]
    for state in states[:-1]:
        resumed.restore(state)
        resumed.train(8)
        assert same_tensors(resumed.state(), states[-1])


def test_without_a_discriminator_each_update_is_a_tick():
    trainer = VariantUnderTest("vae").trainer("mlp", POINT, d_steps=5)
    assert [[update.names[0] for update in tick] for tick in trainer.train(2)] == [["g_loss"]] * 2
    assert (trainer.ticks.g_steps(2), trainer.nets.d) == (2, None)
    with pytest.raises(InputError, match="no phase updates `d`"):
        mine("def phases(self, d_steps):\n    return super().phases(d_steps)[1:]")


@pytest.mark.parametrize(
    ("shape", "expected"), [("linear", [4, 3.5, 3, 2, 2]), ("cosine", [4, 3.7071, 3, 2, 2]), ("step", [4, 4, 4, 2, 2])]
)
def test_schedules_by_hand(shape, expected):
    assert [Schedule(4, 2, 100, shape).at(images) for images in (0, 25, 50, 100, 999)] == pytest.approx(
        expected, abs=1e-4
    )


def test_the_average_has_a_short_memory_while_the_run_is_young():
    assert [Average(half_life=100).kept(images, 50) for images in (0, 1000, 2000, 10**6)] == [
        0,
        0.5,
        0.5**0.5,
        0.5**0.5,
    ]
    assert [Average(decay=0.9).kept(images, 50) for images in (1000, 10**6)] == [0.5, 0.9]


def test_a_half_life_counts_all_real_images_of_a_cycle():
    trainer = VariantUnderTest("nsgan").trainer("mlp", POINT, d_steps=2, ema={"half_life": 16, "warmup": None})
    before = [weight.clone() for weight in trainer.nets.g.parameters()]
    trainer.train(2)
    for old, new, averaged in zip(before, trainer.nets.g.parameters(), trainer.generator.parameters(), strict=True):
        torch.testing.assert_close(averaged - old, 0.75 * (new - old), atol=1e-7, rtol=0)


def test_rates_and_beta2_follow_their_schedules():
    rising = {"start": 0, "end": 0.8, "images": 64}
    trainer = VariantUnderTest("nsgan").trainer("mlp", POINT, d_lr=rising, betas=[0, rising])
    trainer.train(3)
    groups = [trainer.optimizers[name].param_groups[0] for name in "dg"]
    assert [(group["lr"], group["betas"][1]) for group in groups] == [(0.4, 0.4), (2e-4, 0.4)]


def test_adam_with_beta2_on_the_device_steps_as_pytorchs_does():
    ours, theirs = (nn.Parameter(torch.arange(6.0).view(2, 3)) for _ in range(2))
    optimizers = DeviceBetaAdam([ours], torch.tensor(0.1), (0.5, 0.9), CPU), torch.optim.Adam([theirs], 0.1)
    for beta in (0.9, 0.7, 0.99):
        ours.grad = theirs.grad = torch.randn(2, 3)
        optimizers[0].param_groups[0]["betas"][1].fill_(beta)
        optimizers[1].param_groups[0]["betas"] = 0.5, beta
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs)


def test_the_gradients_norm_is_clipped():
    trainer = VariantUnderTest("nsgan").trainer("mlp", POINT, max_grad_norm=1e-3)
    trainer.train(1)
    assert torch.cat([w.grad.flatten() for w in trainer.nets.d.parameters()]).norm().item() == pytest.approx(
        1e-3, rel=0.01
    )


def test_narrow_networks_get_higher_default_rates_and_given_ones_stay():
    body = "default_architecture = 'resnet'\nrate_exponent = 0.5\ndefaults = {'lr': 1e-3, 'd_lr': 2e-3}"
    subject = VariantUnderTest(str(variant_file("mine.py", body).resolve()))
    cases = {"width": 32}, {"width": 128}, {"width": 32, "lr": 0.5}, {"width": 32, "architecture": "dcgan"}
    rates = [[subject.spec(**case).training.rate(name) for name in "gd"] for case in cases]
    assert rates == [[2e-3, 4e-3], [1e-3, 2e-3], [0.5, 0.5], [1e-3, 2e-3]]


@pytest.mark.parametrize(
    ("scores", "clean"),
    [("nets.d(batch.real), nets.d(batch.fake)", True), ("nets.d[0](batch.real)[:, 0], nets.d(batch.fake)", False)],
)
def test_augmentation_acts_inside_d_unless_the_loss_goes_round_it(scores, clean):
    body = f"def scores(self, nets, batch):\n    self.real = batch.real\n    return {scores}"
    trainer, seen = mine(body, augment="color"), []
    trainer.nets.d[0].register_forward_pre_hook(lambda part, inputs: seen.append(inputs[0]))
    trainer.train(1)
    real = trainer.feed.batch / 127.5 - 1
    assert (torch.equal(trainer.variant.real, real), torch.equal(seen[0], real)) == (clean, False)
