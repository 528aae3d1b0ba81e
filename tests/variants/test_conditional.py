"""The variants with class heads or codes, against values worked out by hand."""

import itertools
import math

import pytest
import torch
from bench.variants.infogan import Codes
from bench.variants.san import Slice
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.functional import cross_entropy, normalize, relu

from bench import Batch, Networks
from bench.nets.mlp import PointMLP
from bench.plugins.catalog import variant_class
from bench.plugins.labels import labelled

LABELS = torch.tensor([0, 1, 2, 0, 0, 1])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def built(name, conditioning="generator", classes=3, values=2, **options):
    variant = variant_class(name)(**options)
    return variant, variant.networks(PointMLP((values,), 2, 16, "none", classes=classes, conditioning=conditioning))


def batch(labels=LABELS):
    return Batch(*torch.randn(3, len(labels), 2), labels)


def reached(value, network):
    slopes = torch.autograd.grad(value, list(network.parameters()), retain_graph=True, allow_unused=True)
    return any(slope is not None and slope.any() for slope in slopes)


def test_acgan_adds_the_cross_entropy_of_real_samples_for_d_and_of_fakes_for_g():
    (variant, nets), seen = built("acgan", class_weight=0.5), batch()
    (real, on_real), (fake, on_fake) = nets.d(seen.real, heads=True), nets.d(seen.fake, heads=True)
    hinge = relu(1 - real).mean() + relu(1 + fake).mean()
    torch.testing.assert_close(variant.d_loss(nets, seen).value, hinge + cross_entropy(on_real, LABELS) / 2)
    torch.testing.assert_close(variant.g_loss(nets, seen).value, cross_entropy(on_fake, LABELS) / 2 - fake.mean())
    assert torch.equal(nets.d(seen.real), real)


def test_the_twins_learn_on_one_side_each_and_cancel_for_g_when_equal():
    (variant, nets), seen = built("tac-gan"), batch()
    first, twin = (head(nets.d.trunk(side)) for head, side in zip(nets.d.heads, (seen.real, seen.fake), strict=True))
    expected = cross_entropy(first, LABELS) + cross_entropy(twin, LABELS)
    torch.testing.assert_close(variant.d_loss(nets, seen).stats["d_class_loss"], expected)
    assert variant.g_class_loss([9 * torch.eye(3)[LABELS], torch.zeros(6, 3)], LABELS) < -1
    nets.d.heads[1].load_state_dict(nets.d.heads[0].state_dict())
    torch.testing.assert_close(variant.g_loss(nets, seen).value, -nets.d(seen.fake).mean())


def test_adc_gan_has_one_softmax_and_gives_g_the_gap_between_two_logits():
    variant, logits, rows = variant_class("adc-gan")(), torch.randn(6, 6), range(6)
    gap = logits[rows, LABELS + 3] - logits[rows, LABELS]
    torch.testing.assert_close(variant.g_class_loss([logits], LABELS), gap.mean())
    assert variant.d_class_loss(*[[torch.zeros(6, 6)]] * 2, LABELS).item() == pytest.approx(2 * math.log(6))
    assert variant.d_class_loss([30 * torch.eye(6)[LABELS]], [30 * torch.eye(6)[LABELS + 3]], LABELS) < 1e-6


def contra_term(own, same, others):
    positive = math.exp(own / 0.5) + sum(math.exp(each / 0.5) for each in same)
    return -math.log(positive / (positive + sum(math.exp(each / 0.5) for each in others)))


def reac_term(own, same, others):
    gap = max(0.98 - own, 0) / 0.5
    return gap + math.log(math.exp(-gap) + sum(math.exp(max(each - 0.02, 0) / 0.5) for each in others))


@pytest.mark.parametrize(("name", "term"), [("contragan", contra_term), ("reacgan", reac_term)])
@given(labels=st.lists(st.integers(0, 2), min_size=1, max_size=6))
def test_a_contrastive_term_equals_its_formula_sample_by_sample(name, term, labels):
    features, table = torch.randn(len(labels), 4, generator=torch.Generator().manual_seed(0)), 3 * torch.eye(3, 4)
    units, terms = normalize(features), []
    for row, label in enumerate(labels):
        cosines = [(other == label, float(units[row] @ units[j])) for j, other in enumerate(labels) if j != row]
        terms.append(term(float(units[row, label]), *([c for s, c in cosines if s == side] for side in (True, False))))
    found = variant_class(name)(temperature=0.5).g_class_loss([features, table[labels]], torch.tensor(labels))
    assert found.item() == pytest.approx(sum(terms) / len(terms), abs=1e-5)


def test_contragans_term_is_zero_for_one_class():
    assert variant_class("contragan")().g_class_loss(torch.randn(2, 5, 4), torch.zeros(5, dtype=int)) == 0


def test_reacgans_term_counts_the_negatives_when_features_are_orthogonal_embeddings():
    found = variant_class("reacgan")().g_class_loss([torch.eye(3)[LABELS]] * 2, LABELS)
    assert found.item() == pytest.approx((3 * math.log(4) + 2 * math.log(5) + math.log(6)) / 6)


def test_with_one_class_the_multi_hinge_loss_is_the_hinge_loss():
    (variant, nets), seen = built("mhgan", classes=1), batch(0 * LABELS)
    nets.d.outputs.weight.data *= 30
    real, fake = (-nets.d(side, heads=True)[1].diff()[:, 0] for side in (seen.real, seen.fake))
    torch.testing.assert_close(variant.d_loss(nets, seen).value, relu(1 - real).mean() + relu(1 + fake).mean())
    matching = (nets.d.trunk(seen.real).mean(0) - nets.d.trunk(seen.fake).mean(0)).abs().mean()
    torch.testing.assert_close(variant.g_loss(nets, seen).value, 0.05 * relu(1 - fake).mean() + matching)


def test_infogans_term_is_log_10_for_a_uniform_q_and_reaches_g_and_q():
    variant, nets = built("infogan", "none", 0)
    z = torch.empty(6, 5).uniform_(-1, 1)
    exact = torch.cat([torch.zeros(6, 10), z[:, -2:]], 1)
    assert variant.code_loss(exact, z).item() == pytest.approx(math.log(10))
    assert variant.code_loss(exact + 1, z).item() == pytest.approx(math.log(10) + 1)
    seen, without = Batch(torch.randn(6, 2), nets.g(z), z), variant_class("infogan")(information=0)
    assert reached(variant.d_loss(nets, seen).value, nets.d.heads)
    assert reached(variant.g_loss(nets, seen).value - without.g_loss(nets, seen).value, nets.g)


def test_infogans_categories_are_equally_likely():
    inputs = Codes(10, 0)(torch.linspace(-1, 1, 1000)[:, None])
    assert inputs.sum(0).tolist() == [100] * 10


def test_on_frozen_features_san_turns_its_direction_to_the_gap_between_the_means():
    variant, nets = built("san", "none", 0)
    nets.d.trunk, nets.d.slice, seen = nn.Identity(), Slice(2, 1), batch()
    optimizer = torch.optim.SGD(nets.d.parameters(), 0.1)
    for _ in range(200):
        optimizer.zero_grad()
        variant.d_loss(nets, seen).value.backward()
        optimizer.step()
        nets.d.slice.weight.data = normalize(nets.d.slice.weight.data)
    gap = seen.real.mean(0) - seen.fake.mean(0)
    torch.testing.assert_close(nets.d.slice.weight[0], gap / gap.norm(), atol=1e-3, rtol=0)


def test_sans_second_term_leaves_the_features_alone_and_each_class_has_its_direction():
    (_, nets), seen = built("san", "projection"), batch()
    with labelled(nets, LABELS):
        first, second = nets.d(seen.real, heads=True)
    assert reached(first.sum(), nets.d.trunk) and not reached(second.sum(), nets.d.trunk)
    torch.testing.assert_close(first, (nets.d.trunk(seen.real) * nets.d.slice.weight[LABELS]).sum(1))


class Shifted(nn.Module):
    def __init__(self, means):
        super().__init__()
        self.means = nn.Parameter(means)

    def forward(self, z, labels):
        return self.means[labels] + z


def learnt_means(name, conditioning, means, start, deviation, steps, size):
    """Of a generator that only has to find each Gaussian class's mean, averaged over the last third."""
    variant, nets = built(name, conditioning, *means.shape)
    nets, history = Networks(Shifted(start.clone()), nets.d), []
    optimizers = [torch.optim.Adam(each.parameters(), 0.02, (0.0, 0.9), fused=True) for each in (nets.d, nets.g)]
    for _, (loss, optimizer) in itertools.product(
        range(steps), zip((variant.d_loss, variant.g_loss), optimizers, strict=True)
    ):
        labels, (noise, z) = torch.randint(len(means), (size,)), deviation * torch.randn(2, size, means.shape[1])
        with labelled(nets, labels):
            nets.zero_grad()
            loss(nets, Batch(means[labels] + noise, nets.g(z), z, labels)).value.backward()
        optimizer.step()
        history.append(nets.g.means.detach().clone())
    return torch.stack(history[-len(history) // 3 :]).mean(0)


@pytest.mark.parametrize(
    ("name", "conditioning", "apart"),
    [
        ("acgan", "generator", True),
        ("tac-gan", "generator", False),
        ("adc-gan", "generator", False),
        ("sngan", "projection", False),
    ],
)
def test_only_acgan_pushes_two_overlapping_classes_apart(name, conditioning, apart):
    means = torch.tensor([[-0.5], [0.5]])
    distance = learnt_means(name, conditioning, means, means, 1.0, steps=120, size=100).diff(dim=0).item()
    assert distance > 1.25 if apart else distance == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("name", "conditioning"),
    [(name, "generator") for name in ("acgan", "tac-gan", "adc-gan", "reacgan", "mhgan")]
    + [("nsgan", "concat"), ("nsgan", "projection"), ("san", "projection")],
)
def test_each_class_ends_nearest_to_its_own_centre(name, conditioning):
    """benchmarks/conditional-points.yaml has the 25 modes of the grid, and whole generators."""
    centres = torch.cartesian_prod(*[torch.tensor([-1.0, 1.0])] * 2)
    found = learnt_means(name, conditioning, centres, torch.zeros(4, 2), 0.3, steps=300, size=32)
    assert torch.cdist(found, centres).argmin(1).tolist() == [0, 1, 2, 3]
