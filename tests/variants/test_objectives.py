"""Each loss against a value worked out by hand."""

import math

import pytest
import torch
from torch import nn

from bench import Batch, Networks
from bench.nets import Autoencoder
from bench.nets.mlp import PointMLP
from bench.plugins.catalog import variant_class


def softplus(value):
    return math.log(1 + math.exp(value))


def linear(*rows, flat=True):
    layer = nn.Linear(len(rows[0]), len(rows), bias=False)
    layer.weight.data = torch.tensor(rows, dtype=torch.float32)
    return nn.Sequential(layer, *[nn.Flatten(0)] * flat)


def losses(name, critic, real, fake, **options):
    variant, nets = variant_class(name)(**options), Networks(nn.Identity(), critic)
    batch = Batch(torch.tensor(real), torch.tensor(fake), torch.tensor(fake))
    return variant, nets, variant.d_loss(nets, batch), variant.g_loss(nets, batch)


REAL, FAKE = [[1.0, 0.0], [2.0, 1.0]], [[0.0, 2.0], [-1.0, 1.0]]
LOGISTIC = (softplus(-3) + softplus(-6) + softplus(0) + softplus(-3)) / 2
"""The critic 3x scores the real samples 3 and 6, and the fake ones 0 and -3."""


@pytest.mark.parametrize(
    ("name", "d_loss", "g_loss"),
    [
        ("gan", LOGISTIC, -(softplus(0) + softplus(-3)) / 2),
        ("nsgan", LOGISTIC, (softplus(0) + softplus(3)) / 2),
        ("dcgan", LOGISTIC, (softplus(0) + softplus(3)) / 2),
        ("wgan", -1.5 - 4.5, 1.5),
        ("wgan-gp", -6 + 10 * 4, 1.5),
        ("stackelberg", LOGISTIC, (softplus(0) + softplus(3)) / 2),
        ("lsgan", ((4 + 25) / 2 + 9 / 2) / 2, (1 + 16) / 2 / 2),
        ("sngan", 0 + 1 / 2, 1.5),
        ("r1", LOGISTIC + 10 / 2 * 9, (softplus(0) + softplus(3)) / 2),
        ("rpgan", (softplus(-3) + softplus(-9)) / 2 + 10 / 2 * (9 + 9), (softplus(3) + softplus(9)) / 2),
    ],
)
def test_critic_losses(name, d_loss, g_loss):
    _, _, d, g = losses(name, linear([3, 0]), REAL, FAKE, **{"gamma": 10} if name in ("r1", "rpgan") else {})
    assert (d.value.item(), g.value.item()) == pytest.approx((d_loss, g_loss))
    assert [side.tolist() for side in d.scores] == [[3, 6], [0, -3]]


def test_the_penalty_has_one_norm_and_one_mixing_weight_per_sample():
    seen = []
    critic = nn.Sequential(nn.Flatten(), linear([1.5] * 4))
    critic.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0].detach().flatten(1)))
    _, _, d, _ = losses("wgan-gp", critic, torch.ones(5, 1, 2, 2).tolist(), torch.zeros(5, 1, 2, 2).tolist())
    assert d.stats["gradient_penalty"].item() == 4
    assert (seen[2] == seen[2][:, :1]).all()
    assert len(seen[2].unique()) == 5
    d.value.backward()
    # d/dw of 10 (|w| - 1)² is 40 w/|w| = 20 each, and the Wasserstein term adds -1.
    assert critic[1][0].weight.grad.flatten().tolist() == pytest.approx([19] * 4)


def test_wgan_clips_every_parameter():
    critic = nn.Sequential(linear([3, -2], flat=False), nn.BatchNorm1d(1), nn.Flatten(0))
    variant, nets, d, _ = losses("wgan", critic, REAL, FAKE, clip=0.25)
    with torch.no_grad():
        variant.after_d_step(nets, d)
    assert [weight.flatten().tolist() for weight in critic.parameters()] == [[0.25, -0.25], [0.25], [0]]


def test_loss_sensitive():
    # L is 0 and 1 on real, 2 and 1 on fake; the mean distances are 1.5 and 1.5, so the hinges are 0 and 1.5.
    _, _, d, g = losses("loss-sensitive", linear([0, 1]), REAL, FAKE, margin=1, real_weight=2)
    assert (d.value.item(), g.value.item()) == (2 * 0.5 + 0.75, 1.5)
    assert d.scores[1].tolist() == [-2, -1]


HALF = ([0.5, 0], [0, 0.5])


def test_began_and_its_balance():
    # An autoencoder that halves leaves errors of 0.5 (real) and 1 (fake).
    variant, nets, d, g = losses(
        "began", linear(*HALF, flat=False), REAL, [[2.0, 2.0], [-2.0, 2.0]], gamma=3, lambda_k=0.5
    )
    assert (d.value.item(), g.value.item(), d.stats["convergence"].item()) == (0.5, 1, 1)
    assert d.scores[0].tolist() == [-0.25, -0.75]
    variant.after_d_step(nets, d)
    assert variant.k.item() == 0.25
    batch = Batch(torch.tensor(REAL), torch.full((2, 2), 2.0), torch.zeros(2))
    assert variant.d_loss(nets, batch).value.item() == 0.25
    for balance, bound in ((9.0, 1), (-9.0, 0)):
        d.stats["balance"] = torch.tensor(balance)
        variant.after_d_step(nets, d)
        assert variant.k.item() == bound


def test_sfgan_takes_moments_across_the_batch():
    # Real: means (1.5, 0.5) and deviations (0.5, 0.5). Fake: (-0.5, 1.5) and (0.5, 0.5). Half of each is lost.
    _, _, d, g = losses("sfgan", linear(*HALF, flat=False), REAL, [[0.0, 4.0], [-2.0, 2.0]], alpha=2)
    assert d.value.item() == pytest.approx(math.sqrt(0.75**2 + 0.25**2 + 2 * 0.25**2 / 2))
    assert g.value.item() == pytest.approx(math.sqrt(0.5**2 + 1.5**2 + 2 * 0.5**2 / 2))


def test_consensus_follows_the_regularised_field():
    def field(w, t):
        """D(x) = w x, one real sample at 1, one fake at t."""
        sigmoid = 1 / (1 + math.exp(-w * t))
        return -1 / (1 + math.exp(w)) + t * sigmoid, -w * (1 - sigmoid)

    def half_norm(w, t):
        return sum(v * v for v in field(w, t)) / 2

    w, t, h = 0.7, -0.4, 1e-6
    slopes = (
        (half_norm(w + h, t) - half_norm(w - h, t)) / (2 * h),
        (half_norm(w, t + h) - half_norm(w, t - h)) / (2 * h),
    )
    nets, one = Networks(linear([t], flat=False), linear([w])), torch.ones(1, 1)
    loss = variant_class("consensus")(gamma=10).joint_loss(nets, Batch(one, nets.g(one), one))
    loss.value.backward()
    gradients = [net[0].weight.grad.item() for net in (nets.d, nets.g)]
    assert gradients == pytest.approx([v + 10 * slope for v, slope in zip(field(w, t), slopes, strict=True)], rel=1e-4)
    assert loss.stats["g_loss"].item() == pytest.approx(softplus(-w * t))


def test_veegan():
    class Pair(nn.Module):
        def forward(self, z, samples):
            return z[:, 0] + samples[:, 1]

    # F doubles. Generated pairs have logits 1 + 2 and 0 + 1; real ones 2 + 0 and 4 + 1.
    nets = Networks(nn.Identity(), Pair(), reconstructor=linear([2, 0], [0, 2], flat=False))
    variant = variant_class("veegan")(spread=0)
    batch = Batch(torch.tensor(REAL), torch.tensor(FAKE), torch.tensor([[1.0, 4.0], [0.0, 0.0]]))
    expected = (softplus(-3) + softplus(-1) + softplus(2) + softplus(5)) / 2
    assert variant.d_loss(nets, batch).value.item() == pytest.approx(expected)
    # z - F(fake) is (1, 0) and (2, -2).
    assert variant.g_loss(nets, batch).value.item() == (3 + 1) / 2 + (0.5 + 4) / 2


def test_dragan_penalises_the_slope_just_above_the_real_samples():
    seen, critic = [], linear([3, 0])
    critic.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0].detach()))
    _, _, d, _ = losses("dragan", critic, REAL * 500, FAKE * 500, penalty=10)
    assert d.value.item() == pytest.approx(LOGISTIC + 10 * 4)
    # The deviation of 1, 0, 2 and 1 is √½, and the product of two uniform numbers has the mean ¼.
    shift = (seen[2] - seen[0]) / (0.5 * math.sqrt(0.5))
    assert 0 <= shift.min() < shift.max() <= 1
    assert shift.mean().item() == pytest.approx(0.25, abs=0.03)


def test_r1_penalises_real_samples_alone():
    class HalfSquare(nn.Module):
        def forward(self, samples):
            return samples.square().sum(1) / 2

    _, _, d, _ = losses("r1", HalfSquare(), REAL, [[0.0, 0.0], [9.0, 0.0]])
    assert d.stats["gradient_penalty"].item() == pytest.approx((1 + 5) / 2)


def test_ebgan():
    # Halving leaves the energies 1/8 and 5/8 (real), 1/2 and 1/4 (fake). The fakes' codes are 45° apart.
    _, _, d, g = losses(
        "ebgan", Autoencoder(linear(*HALF, flat=False), nn.Identity()), REAL, FAKE, margin=0.4, pull_away=0.1
    )
    assert (d.value.item(), g.value.item()) == pytest.approx((3 / 8 + 0.15 / 2, 3 / 8 + 0.1 * 0.5))


def test_magan_and_its_margin():
    # The summed energies are 1/4 and 5/4 (real), 1 and 1/2 (fake).
    variant, nets, d, g = losses("magan", linear(*HALF, flat=False), REAL, FAKE, pretrain=2)
    assert (d.value.item(), g.value.item()) == (0.75, 0.75)
    margins = []
    for epoch, (real, fake) in enumerate([(9, 9), (4, 9), (3, 5), (3, 6), (2, 5), (5, 7), (2, 1), (2, 1.5)], 1):
        for wobble in (-1, 1):
            d.stats |= {"real_energy": torch.tensor(real + wobble), "fake_energy": torch.tensor(fake)}
            variant.after_d_step(nets, d)
        variant.after_epoch(nets, epoch)
        margins.append(variant.margin.item())
    assert margins == [0, 4, 4, 3, 3, 3, 3, 3]
    batch = Batch(torch.tensor(REAL), torch.tensor(FAKE), torch.zeros(2))
    assert variant.d_loss(nets, batch).value.item() == 0.75 + (2 + 2.5) / 2


def test_began_cs():
    # Half of each batch has the norm √6 / 2. The codes are half the noise, so they miss it by 0.5 on average.
    _, _, d, g = losses("began-cs", Autoencoder(linear(*HALF, flat=False), nn.Identity()), REAL, FAKE, constraint=0.1)
    assert (d.value.item(), g.value.item()) == pytest.approx((math.sqrt(6) / 4 + 0.05, math.sqrt(6) / 4))


def mean_kernel(kernel, first, second):
    return sum(kernel(math.dist(a, b)) for a in first for b in second) / (len(first) * len(second))


def test_mmd_gan():
    def mean(first, second):
        return mean_kernel(lambda gap: sum(math.exp(-(gap**2) / (2 * s * s)) for s in (1, 2, 4, 8, 16)), first, second)

    critic = Autoencoder(linear([1, 0], [0, 1], flat=False), linear(*HALF, flat=False))
    variant, nets, d, g = losses("mmd-gan", critic, REAL, FAKE, clip=0.01)
    # The fakes' mean code is above the real one only in the second of two dimensions, by 1.
    expected = math.sqrt(mean(REAL, REAL) + mean(FAKE, FAKE) - 2 * mean(REAL, FAKE)) - 16 * 0.5
    assert (d.value.item(), g.value.item()) == pytest.approx((8 * (3 / 8 + 3 / 8) - expected, expected))
    assert d.scores[0][0].item() == pytest.approx(mean(REAL[:1], REAL[1:]) - mean(REAL[:1], FAKE), rel=1e-5)
    assert d.scores[1][0].item() == pytest.approx(mean(FAKE[:1], REAL) - mean(FAKE[:1], FAKE[1:]), rel=1e-5)
    with torch.no_grad():
        variant.after_d_step(nets, d)
    assert [weight.max().item() for weight in critic.parameters()] == pytest.approx([0.01, 0.5])


def test_coulomb():
    def potential(point):
        return sum(
            sign * mean_kernel(lambda gap: (gap**2 + 1) ** -0.5, [point], side)
            for sign, side in ((1, FAKE), (-1, REAL))
        )

    _, _, d, g = losses("coulomb", linear([3, 0]), REAL, FAKE, epsilon=1, dimension=3)
    expected = sum((3 * point[0] - potential(point)) ** 2 for point in REAL + FAKE) / 2
    assert (d.value.item(), g.value.item()) == pytest.approx((expected, -1.5))


def test_pacgan_shows_packs_of_one_kind():
    nets = variant_class("pacgan")(pack=2).networks(PointMLP((2,), 2, 4, "none"))
    _, _, d, _ = losses("pacgan", nn.Sequential(nets.d[0], linear([1, 10, 100, 1000])), REAL, FAKE)
    assert [side.tolist() for side in d.scores] == [[1201], [920]]
    assert d.value.item() == pytest.approx(920)
    assert nets.d(torch.zeros(5, 2)).shape == (2,)


def one_dimensional_game(w, t):
    """D(x) = w x, one real sample at 1, and one fake at t."""
    nets, one = Networks(linear([t], flat=False), linear([w])).double(), torch.ones(1, 1).double()
    return nets, Batch(one, nets.g(one), one)


def d_loss_and_slope(w, t):
    return softplus(-w) + softplus(w * t), -1 / (1 + math.exp(w)) + t / (1 + math.exp(-w * t))


def test_unrolled_differentiates_through_the_discriminators_steps():
    def expected(t, w=0.75):
        for _ in range(3):
            w -= 0.5 * d_loss_and_slope(w, t)[1]
        return -d_loss_and_slope(w, t)[0]

    nets, batch = one_dimensional_game(0.75, -0.5)
    nets.optimizers = {"d": torch.optim.SGD(nets.d.parameters(), 0.5)}
    loss = variant_class("unrolled")(unroll=3).g_loss(nets, batch).value
    loss.backward()
    assert loss.item() == pytest.approx(expected(-0.5))
    assert nets.g[0].weight.grad.item() == pytest.approx((expected(-0.5 + 1e-6) - expected(-0.5 - 1e-6)) / 2e-6)
    assert nets.d[0].weight.item() == 0.75


def test_grad_reg_penalises_the_gradient_of_the_discriminators_parameters():
    def expected(t):
        loss, slope = d_loss_and_slope(0.75, t)
        return 0.5 * slope**2 - loss

    nets, batch = one_dimensional_game(0.75, -0.5)
    loss = variant_class("grad-reg")(eta=0.5).g_loss(nets, batch).value
    loss.backward()
    assert loss.item() == pytest.approx(expected(-0.5))
    assert nets.g[0].weight.grad.item() == pytest.approx((expected(-0.5 + 1e-6) - expected(-0.5 - 1e-6)) / 2e-6)


def test_stackelberg_shares_a_batch_in_training_and_draws_generators_in_evaluation():
    mixture = variant_class("stackelberg")(generators=2).networks(PointMLP((2,), 2, 4, "none")).g
    mixture[0], mixture[1] = linear([1.0], flat=False), linear([-1.0], flat=False)
    z = torch.arange(1.0, 1001.0)[:, None]
    assert mixture(z[:4]).flatten().tolist() == [1, 2, -3, -4]
    drawn = mixture.eval()(z)
    assert torch.equal(drawn.abs(), z)
    assert 0.4 < (drawn[:500] > 0).float().mean() < 0.6
