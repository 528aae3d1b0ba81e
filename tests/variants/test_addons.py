"""Each shipped add-on against values worked out by hand, and against the variant that has its term."""

import math

import pytest
import torch
from bench.variants.addons._warping import SYM6, Warp
from hypothesis import given
from hypothesis import strategies as st
from support import same_tensors, write
from torch import nn

from bench import Batch, Loss, Networks
from bench.plugins.catalog import addon_class, shipped_addons, variant_class
from bench.runner.conformance import CHECKS, POINT, VariantUnderTest

EAGER = {"ada": {"ramp": 64, "target": 0}, "apa": {"p": 0.5}, "top-k": {"start": 0.9, "decay": 0.8}}
"""Settings with which they act, and change their state, within a few updates."""


def made(name, **options):
    addon = addon_class(name)(**options)
    addon.batch_size = 64
    return addon


def trained(variant, ticks=3, **settings):
    trainer = VariantUnderTest(variant).trainer(**settings)
    trainer.train(trainer.ticks.head_start + ticks)
    return trainer


def weights(variant, ticks=3, **settings):
    return dict(trained(variant, ticks, **settings).nets.named_parameters())


class First(nn.Module):
    """Scores a sample by three times its first value."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(3.0))

    def forward(self, samples):
        return self.weight * samples.flatten(1)[:, 0]


def d_term(addon, real, fake, critic=None):
    variant, nets = variant_class("nsgan")(), Networks(nn.Identity(), critic or First())
    batch = addon.d_batch(Batch(real, fake, fake))
    return addon.d_term(variant, nets, batch, variant.scores(nets, batch))


@pytest.mark.parametrize("name", shipped_addons())
def test_conformance(name, monkeypatch):
    subject = VariantUnderTest("nsgan", addon={"name": name} | EAGER.get(name, {}))
    monkeypatch.setattr(VariantUnderTest, "designs", lambda self: [("dcgan", (3, 8, 8))])
    assert [check(subject) for check in CHECKS] == [None] * len(CHECKS)


@pytest.mark.parametrize("name", shipped_addons())
@pytest.mark.parametrize("variant", ["wgan-gp", "began", "veegan", "consensus", "pacgan", "loss-sensitive"])
def test_it_takes_effect_or_objects(variant, name):
    options = {"p": 0.5} if name in ("ada", "apa") else EAGER.get(name, {})
    if made(name, **options).objection(variant_class(variant)(), (3, 8, 8)):
        assert (variant, name) == ("consensus", "top-k")
        return
    # One tick draws the same noise for D's step, so a difference there is the add-on's doing.
    plain, changed = (
        trained(variant, 1, d_steps=1, addons=addons).nets for addons in ([], [{"name": name, **options}])
    )
    player = "g" if name == "top-k" else "d"
    gradients = [torch.cat([w.grad.flatten() for w in nets[player].parameters()]) for nets in (plain, changed)]
    assert not torch.equal(*gradients)


@pytest.mark.parametrize(
    ("variant", "base", "addons"),
    [
        ({"name": "r1", "gamma": 3}, {"name": "nsgan"}, [{"name": "r1", "weight": 3}]),
        (
            {"name": "rpgan", "gamma": 3},
            {"name": "rpgan", "gamma": 0},
            [{"name": n, "weight": 3} for n in ("r1", "r2")],
        ),
        ({"name": "wgan-gp"}, {"name": "wgan", "clip": 100}, ["gradient-penalty"]),
        ({"name": "nsgan"}, {"name": "nsgan"}, [{"name": "lecam", "start": 3}]),
    ],
)
def test_a_base_with_the_add_on_trains_as_the_variant_that_has_the_term(variant, base, addons):
    same = {"optimizer": "sgd", "lr": 0.01, "betas": [0, 0.9], "d_norm": "none", "d_steps": 1, "latent": 8}
    expected = weights(variant.pop("name"), **same | variant)
    torch.testing.assert_close(weights(base.pop("name"), addons=addons, **same | base), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(("name", "value"), [("r1", 2 / 2 * 9), ("r2", 2 / 2 * 9), ("gradient-penalty", 2 * 4)])
@pytest.mark.parametrize("interval", [1, 4])
def test_penalties_by_hand(name, value, interval):
    term = d_term(made(name, weight=2, interval=interval), torch.randn(4, 1, 3, 3), torch.randn(4, 1, 3, 3))
    assert term.value.item() == pytest.approx(value)


@pytest.mark.parametrize(
    ("addon", "rows"), [("r1", 3), ("r2", 3), ("lecam", 3), ("ada", 3), ("apa", 3), ("gradient-penalty", 4)]
)
def test_a_term_makes_no_pass_that_the_loss_has_made(addon, rows):
    trainer, seen = VariantUnderTest("nsgan").trainer(addons=[addon]), []
    trainer.nets.d.register_forward_pre_hook(lambda d, inputs: seen.append(len(inputs[0])))
    trainer.train(1)
    assert sum(seen) == rows * trainer.spec.batch_size


def test_r1_is_the_slope_at_the_image_before_augmentation():
    def penalty(**settings):
        update = VariantUnderTest("nsgan").trainer(d_norm="none", **settings).train(1)[0][0]
        return update.values[update.names.index("r1_unweighted")]

    path = str(
        write(
            "half.py", "from bench import AddOn\nclass Half(AddOn):\n    def augment(self, images): return images / 2"
        ).resolve()
    )
    # D has no biases at the start, so its slope is the same at half the image.
    assert penalty(addons=["r1", path]).item() == pytest.approx(penalty(addons=["r1"]).item() / 4, rel=1e-4)


def test_lecam_gives_eight_times_its_weight_for_settled_scores_of_one_and_minus_one():
    lecam, real = made("lecam"), torch.full((4, 1), 1 / 3)
    for _ in range(200):
        lecam.after(term := d_term(lecam, real, -real))
    assert term.value.item() == pytest.approx(8 * 0.3)
    assert d_term(lecam, -2 * real, 2 * real).value == 0


def test_lecam_only_copies_the_means_until_its_start():
    lecam, real = made("lecam", start=1), torch.full((4, 1), 1 / 3)
    lecam.after(first := d_term(lecam, real, -real))
    assert (first.value.item(), d_term(lecam, real, -real).value.item()) == pytest.approx((0, 8 * 0.3))


@pytest.mark.parametrize("name", ["ada", "apa"])
def test_the_controller_reaches_0_128_in_1000_sure_steps_and_goes_back_to_0(name):
    addon = made(name)
    for sign, steps, expected in ((1, 3, 0), (1, 997, 0.128), (0.5, 500, 0.064), (-1, 600, 0)):
        for _ in range(steps):
            addon.after(Loss(torch.zeros(()), sign=torch.tensor(float(sign))))
        assert addon.probability.item() == pytest.approx(expected, abs=1e-5)


def test_the_controller_reads_the_sign_of_the_real_scores():
    assert d_term(made("ada"), torch.tensor([[1.0], [2], [3], [-9]]), -torch.ones(4, 1)).stats["sign"] == 0.5


@pytest.mark.parametrize(("p", "share"), [(0, 0), (0.3, 0.3), (1, 1)])
def test_apa_swaps_in_the_detached_fake_of_the_same_label(p, share):
    real, fake = torch.zeros(2000, 2), torch.rand(2000, 2, requires_grad=True)
    shown = made("apa", p=p).d_batch(Batch(real, fake, fake)).real
    swapped = (shown == fake).all(1)
    assert (swapped | (shown == real).all(1)).all()
    assert (swapped.float().mean().item(), shown.requires_grad) == (pytest.approx(share, abs=0.03), False)


def test_sym6_is_an_orthonormal_low_pass_filter():
    taps = torch.tensor(SYM6, dtype=torch.float64)
    products = [(taps[shift:] @ taps[: len(taps) - shift]).item() for shift in range(0, 12, 2)]
    assert [taps.sum().item(), *products] == pytest.approx([math.sqrt(2), 1, 0, 0, 0, 0, 0], abs=1e-9)


def blob(x, y):
    return (-((x - 0.2) ** 2 + 3 * (y + 0.1) ** 2) * 8).exp()


@given(st.floats(-3, 3), st.floats(0.7, 1.3), st.floats(-0.2, 0.2))
def test_a_warp_shows_a_smooth_image_at_the_mapped_places(angle, scale, shift):
    y, x = torch.meshgrid(*[(torch.arange(32) + 0.5) / 16 - 1] * 2, indexing="ij")
    cosine, sine = scale * math.cos(angle), scale * math.sin(angle)
    warped = Warp()(
        blob(x, y)[None, None], torch.tensor([[[cosine, -sine], [sine, cosine]]]), torch.tensor([[shift, 0]])
    )
    expected = blob(cosine * x - sine * y + shift, sine * x + cosine * y)
    torch.testing.assert_close(warped[0, 0, 6:-6, 6:-6], expected[6:-6, 6:-6], atol=0.015, rtol=0)


def test_a_warp_has_a_second_derivative():
    warp, linear, shift = Warp().double(), torch.randn(1, 2, 2).double(), torch.randn(1, 2).double()
    images = torch.randn(1, 1, 4, 4, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: warp(x, linear, shift), images)
    assert torch.autograd.gradgradcheck(lambda x: warp(x, linear, shift).square(), images)


@pytest.mark.parametrize("channels", [1, 3])
def test_ada_draws_each_change_for_each_image(channels):
    images = torch.randn(channels, 8, 8).expand(2000, -1, -1, -1)
    assert torch.equal(made("ada", p=0, cutout=1).augment(images), images)
    colours = [0.9, 0.9, 0.95, *[0.9, 0.9] * (channels == 3)]
    for group, untouched in {"moves": 0.9**3, "geometry": 0.9**4, "color": math.prod(colours), "cutout": 0.9}.items():
        changed = made("ada", p=0.1, **dict.fromkeys(["moves", "geometry", "color"], 0) | {group: 1}).augment(images)
        assert (changed == images).flatten(1).all(1).float().mean().item() == pytest.approx(untouched, abs=0.035)


def test_adas_colours_have_the_published_spreads_and_are_not_clipped():
    ada, chroma = made("ada", p=1, moves=0, geometry=0), torch.tensor([1.0, -1, 0]).view(1, 3, 1, 1)
    changed = ada.augment(chroma.expand(4000, -1, -1, -1))
    lengths = (changed - changed.mean(1, keepdim=True)).flatten(1).norm(dim=1) / chroma.norm()
    assert lengths.log2().std().item() == pytest.approx(math.hypot(0.5, 1), abs=0.04)
    # The brightness N(0, 0.2²), times the contrast 2^N(0, 0.5²).
    assert changed.mean(1).std().item() == pytest.approx(0.2 * math.exp((0.5 * math.log(2)) ** 2), abs=0.01)


def test_consistency_is_zero_without_a_change_and_a_mean_with_one():
    real, fake = torch.randn(2, 64, 1, 2, 2)
    nets, batch = Networks(nn.Identity(), First()), Batch(real, fake, fake)
    still = made("consistency", form="icr", shift=0, sigma=0)
    assert (d_term(still, real, fake).value, still.g_term(variant_class("nsgan")(), nets, batch, ()).value) == (0, 0)
    for form, expected in {"cr": 10 * 9 * 1, "bcr": 10 * 9 * (1 + 1)}.items():
        addon = made("consistency", form=form)
        addon.changed = lambda images: images + 1
        assert d_term(addon, real, fake).value.item() == pytest.approx(expected)
    zcr, z = made("consistency", form="zcr"), torch.randn(20_000, 4)
    terms = d_term(zcr, z, z), zcr.g_term(variant_class("nsgan")(), nets, Batch(z, z, z), ())
    assert [term.value.item() for term in terms] == pytest.approx([20 * 9 * 0.05**2, -0.5 * 0.05**2], rel=0.04)


def test_consistency_shifts_by_up_to_an_eighth_with_mirrored_edges_and_flips_only_if_asked():
    images = torch.arange(8.0).expand(300, 1, 8, 8)
    rows = {
        flip: {tuple(row) for row in made("consistency", flip=flip).changed(images)[:, 0, 0].int().tolist()}
        for flip in (False, True)
    }
    assert rows[False] == {(0, *range(7)), (*range(8),), (*range(1, 8), 7)}
    assert rows[True] == rows[False] | {tuple(7 - value for value in row) for row in rows[False]}


def test_instance_noise_reaches_both_sides_in_both_steps_fades_and_is_not_scored():
    sigma = {"start": 0.5, "end": 0, "images": 32}
    trainer = VariantUnderTest("nsgan").trainer(addons=[{"name": "instance-noise", "sigma": sigma}])
    clean, gaps = [], []
    trainer.nets.d.register_forward_pre_hook(lambda d, inputs: clean.append(inputs[0]))
    trainer.nets.d[0].register_forward_pre_hook(lambda d, inputs: gaps.append((inputs[0] - clean[-1]).std().item()))
    trainer.train(1)
    trainer.nets.d(torch.zeros(2, 3, 8, 8))
    trainer.train(3)
    assert gaps == pytest.approx([0.5] * 3 + [0] + [0.25] * 3 + [0] * 3, abs=0.02)


def g_gradient(variant, nets, fake, addon=None):
    fake = fake.clone().requires_grad_()
    batch = Batch(torch.zeros_like(fake), fake, fake)
    loss = addon.g_loss(variant, nets, batch, variant.g_loss) if addon else variant.g_loss(nets, batch)
    return torch.autograd.grad(loss.value, fake)[0]


@pytest.mark.parametrize("name", ["nsgan", "loss-sensitive", "began", "rpgan"])
def test_top_k_gives_the_gradient_of_the_mean_over_the_best_fakes(name):
    trainer = VariantUnderTest(name).trainer("mlp", POINT, d_norm="none")
    variant, nets, fake = trainer.variant, trainer.nets, torch.randn(8, 2)
    best = variant.scores(nets, Batch(fake, fake, fake))[1].topk(3).indices
    expected = torch.zeros(8, 2).index_copy(0, best, g_gradient(variant, nets, fake[best]))
    torch.testing.assert_close(g_gradient(variant, nets, fake, made("top-k", start=3 / 8)), expected)
    assert torch.equal(g_gradient(variant, nets, fake, made("top-k")), g_gradient(variant, nets, fake))


def test_top_k_is_exact_under_batch_norm():
    trainer, fake = VariantUnderTest("nsgan").trainer(), torch.randn(8, 3, 8, 8, requires_grad=True)
    trainer.nets.d.insert(0, nn.BatchNorm2d(3))
    (expected,) = torch.autograd.grad(nn.functional.softplus(-trainer.nets.d(fake).topk(4).values).mean(), fake)
    torch.testing.assert_close(
        g_gradient(trainer.variant, trainer.nets, fake.detach(), made("top-k", start=0.5)), expected
    )


def test_k_falls_with_each_epoch_to_its_least_and_is_not_rounded():
    top_k, shares = made("top-k", decay=0.9, least=0.7), []
    for epoch in range(4):
        top_k.after_epoch(epoch + 1)
        shares.append(top_k.share.item())
    assert shares == pytest.approx([0.9, 0.81, 0.729, 0.7])


def test_in_a_joint_step_a_term_moves_only_its_own_player():
    plain, changed = (trained("consensus", 1, addons=addons).nets for addons in ([], [{"name": "r2", "weight": 100}]))
    assert same_tensors(*(dict(nets.g.named_parameters()) for nets in (plain, changed)))
    assert not same_tensors(*(dict(nets.d.named_parameters()) for nets in (plain, changed)))
