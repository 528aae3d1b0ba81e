"""The `train` keys that are open to every variant: rates, their decay, and DiffAugment."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import generator_of, run, same_tensors, trainer
from torch import nn

from bench import InputError, Networks
from bench.plugins.settings import Training
from bench.train.augment import augment
from bench.train.lookahead import Lookahead
from bench.train.optimizers import decay_factor, make_optimizer


def test_each_player_has_its_own_rate():
    subject = trainer("nsgan", lr=1e-3, d_lr=1e-5)
    before = subject.state()
    subject.train(1)
    # Adam's first step is as long as its rate.
    for network, rate in {"g": 1e-3, "d": 1e-5}.items():
        moves = [
            (w - before[f"nets.{name}"]).abs().max() for name, w in subject.nets[network].named_parameters(network)
        ]
        assert max(moves).item() == pytest.approx(rate, rel=0.02)


@pytest.mark.parametrize(
    ("decay", "factors"),
    [("linear", [1, 0.75, 0.5, 0]), ("cosine", [1, 0.85355, 0.5, 0]), ("halving", [1, 1, 1, 0.5]), ("none", [1] * 4)],
)
def test_decay_by_hand(decay, factors):
    training = Training(decay=decay, decay_steps=100)
    assert [decay_factor(training, steps) for steps in (0, 25, 50, 100)] == pytest.approx(factors, abs=1e-5)


def test_augmentation_reads_nothing_to_the_host():
    assert augment(torch.zeros(2, 3, 8, 8, device="meta"), ["color", "translation", "cutout"]).is_meta


def test_the_rate_follows_the_generators_updates():
    subject = trainer("wgan", lr=1e-3, decay="linear", decay_steps=4)
    subject.train(11)
    assert [each.param_groups[0]["lr"] for each in subject.optimizers.values()] == [5e-4, 5e-4]


def test_with_decay_and_augmentation_a_shorter_run_is_a_prefix_of_a_longer_one(in_process):
    train = "{width: 4, decay: cosine, decay_steps: 16, augment: [colour, translation, cutout]}"
    whole = run("whole", epochs=[2, 4], train=train)
    for index, epochs in enumerate((2, 4)):
        row = run("parts", epochs=epochs, train=train).iloc[0]
        assert same_tensors(generator_of("parts", row), generator_of("whole", whole.iloc[index]))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"train": "{decay: linear}"}, "needs `decay_steps`"),
        ({"train": "{decay: linear, decay_steps: 7}"}, "would make 8 generator updates .* rate is 0 after 7"),
        ({"train": "{augment: color}", "datasets": "ring8"}, "holds points"),
        ({"train": "{d_norm: none}", "variants": "sngan"}, "g.yaml:1: sngan: is defined by `d_norm: spectral`"),
        ({"variants": "{name: pacgan, pack: 3}"}, "whole packs of 3, not 16"),
        ({"variants": "stackelberg", "batch_sizes": 8}, "8 equal parts"),
        ({"variants": "{name: began-cs, code: 3}"}, "remove `code`"),
        ({"variants": "magan"}, "would never update its generator"),
    ],
)
def test_the_grid_check_says_why_not(keys, message):
    with pytest.raises(InputError, match=message):
        run(**keys)


def test_a_head_start_is_not_counted_as_generator_updates(in_process):
    rows = run(variants="magan", epochs=[2, 3])
    assert rows[["d_steps", "g_steps"]].to_numpy().tolist() == [[8, 0], [12, 4]]
    assert run(variants="magan", epochs=None, steps=3).d_steps.tolist() == [11]


def test_a_given_lr_replaces_the_players_own_rates_below_it(in_process):
    variants = "[{name: unrolled, unroll: 1}, {name: nsgan, lr: 0.5}]"
    rows = run(variants=variants, datasets="{name: ring8, limit: 32}", train="{lr: 0.25, d_lr: 0.125}", epochs=1)
    trainings = [Training.model_validate_json(text, extra="ignore") for text in rows.settings]
    assert [(each.rate("g"), each.rate("d")) for each in trainings] == [(0.25, 0.125), (0.5, 0.5)]


@pytest.mark.parametrize("optimizer", ["adam", "adamax", "rmsprop", "sgd"])
def test_a_lookahead_steps_as_the_real_optimiser_does(optimizer):
    nets, points = Networks(nn.Identity(), nn.Linear(3, 2)), torch.randn(8, 3)
    real = make_optimizer(nets.d.parameters(), Training(optimizer=optimizer, lr=0.05), "d", torch.device("cpu"))
    nets.optimizers = {"d": real}

    def real_steps(count):
        for _ in range(count):
            real.zero_grad()
            nets.d(points).square().mean().backward()
            real.step()

    real_steps(2)
    future = Lookahead(nets, "d")
    for _ in range(3):
        future.step(future(points).square().mean())
    real_steps(3)
    torch.testing.assert_close(future.weights, dict(nets.d.named_parameters()))


@given(st.integers(5, 20))
def test_translation_shifts_by_up_to_an_eighth_and_fills_with_zeros(side):
    image, reach = torch.rand(3, side, side) + 1, int(side / 8 + 0.5)
    padded = nn.functional.pad(image, [reach] * 4)
    shifts = [padded[:, y : y + side, x : x + side] for y in range(2 * reach + 1) for x in range(2 * reach + 1)]
    matches = (
        (augment(image.expand(600, -1, -1, -1), ["translation"])[:, None] == torch.stack(shifts)).flatten(2).all(2)
    )
    assert matches.any(1).all()
    assert matches.any(0).all()


@given(st.integers(5, 20))
def test_cutout_clears_a_square_of_half_the_side_with_its_centre_anywhere(side):
    holes, size = augment(torch.ones(600, 1, side, side), ["cutout"])[:, 0] == 0, int(side / 2 + 0.5)
    heights, widths = holes.any(2).sum(1), holes.any(1).sum(1)
    assert torch.equal(holes.sum((1, 2)), heights * widths)
    assert (heights.min().item(), heights.max().item()) == (size - size // 2, size)
    assert abs(holes[:, 0].any(1).sum() - holes[:, -1].any(1).sum()) < 60


def test_colour_changes_each_image_on_its_own_and_lets_gradients_through():
    images = torch.tensor([-0.5, 0.5]).expand(2000, 3, 2, 2).clone().requires_grad_()
    changed = augment(images, ["color"])
    brightness, contrast = changed.mean((1, 2, 3)), (changed[..., 1] - changed[..., 0])[:, 0, 0]
    bounds = [bound.item() for values in (brightness, contrast) for bound in values.detach().aminmax()]
    assert bounds == pytest.approx([-0.5, 0.5, 0.5, 1.5], abs=0.01)
    changed.sum().backward()
    torch.testing.assert_close(images.grad, torch.ones_like(images))
