import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import avg_pool2d, conv2d, interpolate

from bench.nets import ARCHITECTURES
from bench.nets.biggan import Attention
from bench.nets.progan import Growing
from bench.nets.resnet import Residual
from bench.nets.scaled import EqualisedConv, EqualisedLinear, MinibatchDeviation, smooth_down, smooth_up
from bench.nets.stylegan2 import StyledConv

FILTER = torch.outer(*[torch.tensor([1.0, 3, 3, 1])] * 2)[None, None] / 64


def design(name, side=16, width=4, **options):
    torch.manual_seed(0)
    return ARCHITECTURES[name]["images"]((3, side, side), 6, width, "none", options=options)


def parameters(network):
    return sum(weight.numel() for weight in network.parameters())


def cifar(name, **options):
    family = ARCHITECTURES[name]["images"]
    sizes = family.default_latent or 1, family.default_width, family.default_d_norm
    return family((3, 32, 32), *sizes, classes=10, conditioning="projection", options=options)


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("biggan", {}, (9_416_196, 2_415_170)),
        ("stylegan2", {"shortcuts": False}, (20_215_315, 23_089_664)),
        ("r3gan", {}, (20_781_952, 21_280_512)),
    ],
)
def test_the_published_networks_for_cifar10_have_the_published_parameter_counts(name, options, counts):
    with torch.device("meta"):
        architecture = cifar(name, **options)
        assert (parameters(architecture.generator()), parameters(architecture.critic())) == counts


@pytest.mark.parametrize("name", ["progan", "stylegan2", "r3gan", "biggan", "sagan"])
def test_an_unsupported_side_is_told_sides_that_work(name):
    family = ARCHITECTURES[name]["images"]
    assert all(family.objection((3, side, side)) for side in (4, 7, 9, 30, 36, 100))
    named = family.objection((3, 30, 30)).partition("one of ")[2].partition(", or")[0]
    assert [side for side in range(1, 129) if not family.objection((3, side, side))] == [*map(int, named.split(","))]


def test_attention_starts_as_the_identity_and_takes_its_softmax_over_unscaled_keys():
    layer, maps = Attention(16), torch.randn(2, 16, 4, 4)
    assert torch.equal(layer(maps), maps)
    layer.gamma.data.fill_(0.5)
    keys, values = (torch.max_pool2d(each(maps), 2).flatten(2) for each in (layer.key, layer.value))
    weights = torch.einsum("ncij,nck->nijk", layer.query(maps), keys).softmax(3)
    torch.testing.assert_close(layer(maps), maps + 0.5 * layer.output(torch.einsum("nijk,nck->ncij", weights, values)))


def grown(network, level, fade=None):
    (part,) = [module for module in network.modules() if isinstance(module, Growing)]
    part.level, part.fading = level, fade is not None
    part.fade.fill_(fade or 0)
    return network


@pytest.mark.parametrize("level", [1, 2])
def test_a_fade_leads_from_the_old_networks_to_the_grown_ones(level):
    architecture, z, images = design("progan"), torch.randn(4, 6), torch.randn(4, 3, 16, 16)
    for network, inputs in ((architecture.generator(), z), (architecture.critic(), images)):
        old, new = grown(network, level - 1)(inputs), grown(network, level)(inputs)
        torch.testing.assert_close(grown(network, level, 0.0)(inputs), old)
        torch.testing.assert_close(grown(network, level, 1.0)(inputs), new)
        assert not torch.allclose(old, new, atol=1e-3)


def test_the_first_stage_draws_and_sees_four_pixels_a_side():
    def blocky(images):
        return interpolate(avg_pool2d(images, 4), scale_factor=4)

    architecture, images = design("progan"), torch.randn(4, 3, 16, 16)
    fake, critic = grown(architecture.generator(), 0)(torch.randn(4, 6)), grown(architecture.critic(), 0)
    torch.testing.assert_close((fake, critic(images)), (blocky(fake), critic(blocky(images))))


def test_equalised_weights_are_stored_as_standard_normal_and_scaled_in_each_pass():
    torch.manual_seed(0)
    conv, dense = EqualisedConv(32, 32, 3, gain=2), EqualisedLinear(100, 100, rate=0.01, bias=1.0)
    assert (conv.weight.std().item(), dense.weight.std().item()) == pytest.approx((1, 100), rel=0.05)
    maps, values = torch.randn(2, 32, 4, 4), torch.randn(2, 100)
    torch.testing.assert_close(conv(maps), conv2d(maps, conv.weight * 2 / math.sqrt(288), padding=1))
    torch.testing.assert_close(dense(values), values @ dense.weight.T * 0.001 + 0.01)


@given(st.integers(1, 11), st.integers(1, 5))
def test_minibatch_deviation_is_that_of_each_samples_group(count, group):
    maps = torch.randn(count, 2, 3, 3, generator=torch.Generator().manual_seed(0))
    joined, size = MinibatchDeviation(group)(maps), min(group, count)
    assert torch.equal(joined[:, :2], maps)
    for index in range(count):
        members = (torch.arange(size) + index // size * size) % count
        expected = (maps[members].var(0, correction=0) + 1e-8).sqrt().mean()
        torch.testing.assert_close(joined[index, 2], expected.expand(3, 3))


def test_the_resampling_filter_is_1_3_3_1():
    maps = torch.randn(2, 1, 6, 6)
    bilinear = interpolate(maps, scale_factor=2, mode="bilinear")
    torch.testing.assert_close(smooth_up()(maps)[..., 1:-1, 1:-1], bilinear[..., 1:-1, 1:-1])
    torch.testing.assert_close(smooth_down()(maps), conv2d(maps, FILTER, stride=2, padding=1))


@pytest.mark.parametrize("up", [False, True])
def test_scaling_the_style_leaves_a_demodulated_layer_unchanged(up):
    layer, maps, style = StyledConv(4, 5, 6, up), torch.randn(2, 4, 4, 4), torch.randn(2, 6)
    before = layer(maps, style)
    for weight in layer.affine.parameters():
        weight.data *= 7
    torch.testing.assert_close(layer(maps, style), before, rtol=1e-4, atol=1e-4)


def test_a_demodulated_layer_equals_a_convolution_with_each_samples_own_weight():
    layer, maps, style = StyledConv(4, 5, 6), torch.randn(1, 4, 4, 4), torch.randn(1, 6)
    weight = layer.weight * layer.affine(style)[:, :, None, None]
    expected = conv2d(maps, weight / weight.square().sum((1, 2, 3), keepdim=True).sqrt(), padding=1)
    torch.testing.assert_close(layer(maps, style), layer.activation(expected), rtol=1e-4, atol=1e-4)


def test_styles_are_mixed_from_one_cut_onwards_in_training_only():
    mapping, z = design("stylegan2", mixing=0.5).generator().mapping, torch.randn(3, 6)
    plain = mapping.eval()(z)
    assert torch.equal(plain, plain[:, :1].expand(-1, 6, -1)) and not mapping.mean.any()
    kept = [(mapping.train()(z) == plain).all(2).all(0).tolist() for _ in range(200)]
    assert {tuple(each) for each in kept} == {(True,) * cut + (False,) * (6 - cut) for cut in range(1, 7)}
    assert 80 < sum(map(all, kept)) < 120
    torch.testing.assert_close(mapping.mean, (1 - 0.995**200) * plain.mean((0, 1)), rtol=1e-3, atol=1e-4)


def test_truncation_pulls_styles_towards_their_mean():
    mapping, z = design("stylegan2").generator().mapping.eval(), torch.randn(3, 6)
    plain, mean, mapping.psi = mapping(z), mapping.mean.normal_(), 0.25
    torch.testing.assert_close(mapping(z), 0.25 * plain + 0.75 * mean)


def test_every_block_of_r3gan_starts_as_the_identity():
    architecture, maps = design("r3gan", width=16), torch.randn(2, 16, 4, 4)
    for network in (architecture.generator(), architecture.critic()):
        blocks = [module for module in network.modules() if isinstance(module, Residual)]
        assert len(blocks) == 6 and all(torch.equal(block(maps), maps) for block in blocks)


@pytest.mark.parametrize(("name", "side"), [("unet", 8), ("unet", 28), ("mlp", 8)])
def test_a_denoiser_keeps_the_shape_and_reads_each_samples_own_time(name, side):
    denoiser, images = design(name, side).denoiser().eval(), torch.randn(2, 3, side, side)
    for weight in denoiser.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    first, second = (denoiser(images, torch.tensor([0.5, time])) for time in (0.1, 0.9))
    assert first.shape == images.shape and torch.equal(first[0], second[0]) and (first[1] != second[1]).any()
