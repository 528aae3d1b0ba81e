"""ProGAN, StyleGAN2, R3GAN, and the two references that are no GANs."""

import math

import pytest
import torch
from bench.variants.vae import PixelDecoder, divergence
from torch import nn
from torch.nn.functional import avg_pool2d, binary_cross_entropy, interpolate

from bench import Batch, Networks
from bench.nets import ARCHITECTURES
from bench.plugins.catalog import variant_class
from bench.runner.conformance import VariantUnderTest


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def design(name, side=8):
    return ARCHITECTURES[name]["images"]((1, side, side), 4, 4, "none")


def blocky(images, factor):
    return interpolate(avg_pool2d(images, factor), scale_factor=factor)


class Sloped(nn.Module):
    """Its gradient has a norm of 2 on any 8x8 image."""

    def forward(self, images):
        return images.flatten(1).sum(1) / 4


def test_progan_adds_the_drift_of_the_real_scores():
    real, fake = torch.randn(2, 4, 1, 8, 8)
    nets, variant = Networks(nn.Identity(), Sloped()), variant_class("progan")()
    expected = nets.d(fake).mean() - nets.d(real).mean() + 10 + 0.001 * nets.d(real).square().mean()
    torch.testing.assert_close(variant.d_loss(nets, Batch(real, fake, fake)).value, expected)


def test_with_the_published_stages_32_pixels_have_faded_in_after_3_6_million_images():
    variant = variant_class("progan")(per_stage=1_200_000)
    assert variant.stages(design("progan", 32)) == list(range(0, 3_600_001, 600_000))
    assert variant.stages(design("dcgan", 32)) == [0]


@pytest.mark.parametrize(("stage", "old", "new"), [(0, 4, 4), (1, 4, 2), (2, 2, 2), (3, 2, 1), (4, 1, 1)])
def test_progans_real_images_fade_in_with_the_networks(stage, old, new):
    variant, real = variant_class("progan")(per_stage=800), torch.randn(2, 1, 16, 16)
    nets = variant.networks(design("progan", 16))
    variant.enter(nets, stage)
    expected = 0.75 * blocky(real, old) + 0.25 * blocky(real, new)
    torch.testing.assert_close(variant.prepare(nets, real, torch.tensor(100.0)), expected)
    assert [value.item() for name, value in nets.named_buffers() if name.endswith("fade")] == [0.25, 0.25]


@pytest.mark.parametrize(
    ("name", "settings"),
    [("progan", {"per_stage": 64}), ("stylegan2", {"r1_interval": 3, "path_interval": 2}), ("r3gan", {})],
)
def test_stages_lazy_penalties_and_schedules_resume_exactly_from_every_tick(name, settings):
    whole, resumed = (VariantUnderTest(name).trainer(name, (1, 8, 8), **settings) for _ in range(2))
    states = [(whole.train(tick), whole.state())[1] for tick in range(7)]
    for tick in reversed(range(6)):
        resumed.restore(states[tick])
        resumed.train(tick + 1)
        torch.testing.assert_close(resumed.state(), states[tick + 1], rtol=0, atol=0)


def test_progan_starts_adam_afresh_where_a_fade_begins_and_ends():
    trainer = VariantUnderTest("progan").trainer("progan", (1, 8, 8), per_stage=64)
    steps = [(trainer.train(tick), trainer.state()["optimizer.g.0.step"].item())[1] for tick in range(1, 8)]
    assert steps == [1, 2, 1, 2, 1, 2, 3]


@pytest.mark.parametrize(
    ("gamma", "replicas", "used"), [(10, 1, 10), (None, 1, 0.0002 * 64 / 4), (None, 2, 0.0002 * 64 / 8)]
)
def test_stylegan2s_r1_sums_over_the_pixels_and_its_weight_follows_the_whole_batch(gamma, replicas, used, monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: replicas > 1)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: replicas)
    images = torch.randn(4, 1, 8, 8)
    loss = variant_class("stylegan2")(gamma=gamma).r1(Networks(nn.Identity(), Sloped()), Batch(images, None, images))
    assert loss.value.item() == pytest.approx(used / 2 * 4)


def test_the_path_length_is_the_root_mean_square_over_layers_on_half_a_batch():
    class Sums(nn.Module):
        """An image of 8x8 that is 3 times the first of the four w."""

        def forward(self, styles):
            counts.append(len(styles))
            return 3 * styles[:, 0].reshape(-1, 1, 8, 8)

    variant, counts = variant_class("stylegan2")(), []
    nets = variant.networks(design("stylegan2"))
    nets.g.synthesis = Sums()
    variant.mean_length.fill_(0.5)
    loss = variant.path(nets, Batch(None, None, torch.randn(2000, 4)))
    length = loss.stats["path_length"].item()
    variant.track(nets, loss)
    assert counts == [1000] and length == pytest.approx(3 / math.sqrt(4), rel=0.02)
    assert variant.mean_length.item() == pytest.approx(0.5 + 0.01 * (length - 0.5))
    assert loss.value.item() == pytest.approx(2 * (length - variant.mean_length.item()) ** 2, rel=0.03)


def test_stylegan2s_penalties_are_lazy_and_left_out_at_a_weight_of_zero():
    def penalties(**options):
        phases = variant_class("stylegan2")(**options).phases(1)
        return [(phase.updates, phase.interval) for phase in phases if phase.kind == "penalty"]

    assert penalties() == [(("d",), 16), (("g",), 4)]
    assert (penalties(path_weight=0), penalties(gamma=0)) == ([(("d",), 16)], [(("g",), 4)])


def test_the_divergence_is_zero_at_the_prior_and_a_half_for_each_mean_of_one():
    assert divergence(torch.tensor([[0.0] * 3, [1.0] * 3]), torch.zeros(2, 3)).tolist() == [0, 1.5]


@pytest.mark.parametrize("name", ["dcgan", "began"])
def test_the_vae_sums_the_cross_entropy_of_pixels_in_0_to_1(name):
    variant, real, noise = variant_class("vae")(), torch.rand(3, 1, 8, 8) * 2 - 1, torch.randn(3, 4)
    nets = variant.networks(design(name))
    mean, log_variance = nets["encoder"](real).chunk(2, 1)
    rebuilt = nets.g(mean + log_variance.exp().sqrt() * noise)
    error = binary_cross_entropy((rebuilt + 1) / 2, (real + 1) / 2, reduction="sum")
    expected = (error + divergence(mean, log_variance).sum()) / 3
    torch.testing.assert_close(variant.g_loss(nets, Batch(real, None, noise)).value, expected)


def test_a_generator_keeps_its_images_as_a_decoder_wherever_its_tanh_is():
    z = torch.randn(3, 4)
    for generator in (nn.Tanh(), nn.Sequential(nn.Identity(), nn.Tanh())):
        torch.testing.assert_close(PixelDecoder(generator, bounded=True)(z), z.tanh())


def exact_field(x, time, mean=2.0, deviation=0.5):
    t = time[:, None]
    return mean + (x - t * mean) * (t * deviation**2 - 1 + t) / (t**2 * deviation**2 + (1 - t) ** 2)


@pytest.mark.parametrize(("solver", "steps", "deviation"), [("euler", 200, 0.5), ("midpoint", 8, 0.5), ("euler", 1, 0)])
def test_the_exact_field_of_a_gaussian_carries_noise_to_it(solver, steps, deviation):
    variant, z, calls = variant_class("flow-matching")(solver=solver, solver_steps=steps), torch.randn(50, 1), []
    samples = variant.sample(lambda *inputs: (calls.append(1), exact_field(*inputs))[1], z)
    torch.testing.assert_close(samples, 2 + deviation * z, atol=0.015, rtol=0)
    assert len(calls) == variant.evaluations()


def test_the_flows_loss_is_least_for_the_field_that_its_sampler_needs():
    variant, (z, noise) = variant_class("flow-matching")(), torch.randn(2, 100_000, 1)

    def loss(field):
        torch.manual_seed(1)
        return variant.g_loss(Networks(field), Batch(2 + noise / 2, None, z)).value.item()

    # The variance that no field can explain, integrated over time, is πs/2.
    assert loss(exact_field) == pytest.approx(math.pi / 4, rel=0.02)
    assert loss(lambda x, time: exact_field(x, 1 - time)) > 1.5
