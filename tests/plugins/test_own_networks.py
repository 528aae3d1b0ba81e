"""A generator and a critic as a user has them already, with nothing of ours inside."""

import pytest
import torch
from support import cli, grid, run, write
from torch.nn.utils import parametrize

from bench.errors import Refused
from bench.runner.conformance import VariantUnderTest, subjects_of

PLAIN = """
    from torch import nn
    from bench import Architecture

    class G(nn.Module):
        def __init__(self, latent, width, channels, side):
            super().__init__()
            self.first, self.last = nn.ConvTranspose2d(latent, width, side), nn.Conv2d(width, channels, 1)
        def forward(self, z):
            return self.last(self.first(z[:, :, None, None]).relu()).tanh()

    class D(nn.Module):
        def __init__(self, channels, width):
            super().__init__()
            self.first, self.last = nn.Conv2d(channels, width, 3), nn.LazyLinear(1)
        def forward(self, images):
            return self.last(self.first(images).relu().view(len(images), -1))

    class Mine(Architecture):
        default_width = 8
        factor: int = 1
        def generator(self):
            return G(self.latent, self.width, *self.shape[:2])
        def critic(self):
            return D(self.shape[0], self.factor * self.width)"""


def file(old="", new=""):
    return str(write("mine.py", PLAIN.replace(old, new)).resolve())


def test_they_pass_the_check_and_their_settings_are_axes(in_process, monkeypatch):
    monkeypatch.setattr("bench.runner.conformance.SIDES", [8])
    assert cli("check", file()).exit_code == 0
    data = "{name: fashion-mini, limit: 32, size: 8}"
    rows = run(variants="[nsgan, wgan-gp]", architectures="{name: ./mine.py, factor: [1, 2]}", datasets=data, epochs=3)
    assert (set(rows.status), rows.factor.tolist(), rows.d_parameters.nunique()) == ({"ok"}, [1, 2, 1, 2], 2)


def test_a_column_of_scores_is_flattened_and_sngan_gets_its_spectral_norm():
    plain, normalised = (VariantUnderTest(name, file()).trainer().nets.d for name in ("nsgan", "sngan"))
    assert plain(torch.zeros(5, 3, 8, 8)).shape == (5,)
    assert [parametrize.is_parametrized(layer) for d in (plain, normalised) for layer in d.children()] == [0, 0, 1, 1]


def test_only_a_network_that_cannot_take_the_faster_layout_keeps_its_own():
    nets = VariantUnderTest("nsgan", file()).trainer().nets
    assert [network.first.weight.is_contiguous() for network in (nets.g, nets.d)] == [False, True]


def test_networks_that_cannot_be_narrow_are_checked_at_their_own_width():
    (subject,) = subjects_of(
        file("nn.Conv2d(width, channels, 1)", "nn.Sequential(nn.GroupNorm(8, width), nn.Conv2d(width, channels, 1))")
    )
    assert subject.trainer().spec.training.width == 8


def test_networks_for_one_size_are_checked_at_that_size():
    (subject,) = subjects_of(file("*self.shape[:2]", "1, 32"))
    assert [shape for _, shape in subject.designs()] == [(1, 32, 32)]


def test_a_run_cannot_claim_a_norm_that_the_critic_ignores():
    with pytest.raises(Refused, match="so it cannot have `d_norm: layer`"):
        VariantUnderTest("dragan", file()).trainer()
    assert VariantUnderTest("dragan", file()).trainer(d_norm="none").train(1)
    reading = file("self.factor * self.width", "4 * len(self.d_norm)")
    assert VariantUnderTest("dragan", reading).trainer().nets.d.first.out_channels == 20


def test_networks_without_an_architecture_are_told_what_to_add():
    result = cli("check", file("Mine(Architecture)", "Mine"))
    assert result.exit_code == 2
    assert "subclass bench.Architecture and return them from `generator` and `critic`" in result.output


@pytest.mark.parametrize(
    ("old", "new", "variant", "message"),
    [
        (".tanh()", ".sigmoid()", "nsgan", "ends in a sigmoid"),
        ("*self.shape[:2]", "3, 8", "nsgan", "set the data's `size`"),
        ("", "", "dragan", "cannot have `d_norm: layer`"),
        ("", "", "{name: nsgan, conditioning: concat}", "must see the label"),
    ],
)
def test_a_dry_run_finds_networks_that_do_not_fit(old, new, variant, message):
    result = cli("run", "--grid", grid(variants=variant, architectures=file(old, new)), "--dry-run")
    assert (result.exit_code, message in result.output) == (2, True), result.output


def test_a_linear_output_is_taken_if_it_is_declared():
    path = write("mine.py", PLAIN.replace(".tanh()", "").replace("factor: int", "bounded = False\n        factor: int"))
    assert VariantUnderTest("nsgan", str(path.resolve())).trainer().train(1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".tanh()", ".tanh().flatten(1)", "gives samples of shape (8, 192), where a batch of the data has the shape"),
        (".tanh()", ".sigmoid()", "`generator` of Mine ends in a sigmoid"),
        (".tanh()", ".tanh() / 2 + 0.5", "values from 0 to 1, and images are in [-1, 1]"),
        (".tanh()", ".tanh() * 255", "values from -255 to 255"),
        (".tanh()", "", "set `bounded = False`"),
        (".tanh()", ".tanh(), z", "gives a tuple"),
        ("z[:, :, None, None]", "z", "fails on an input of shape (8, 64)"),
        ("G(self.latent", "G(100", "`default_latent`"),
        ("LazyLinear(1)", "LazyLinear(2)", "scores of shape (8, 2) for 8 samples"),
        ("-1))", "-1)).sigmoid()", "`critic` of Mine ends in a sigmoid"),
        ("def critic", "def discriminator", "has no `down`, from which critics"),
        ("return G(", "G(", "returns a NoneType"),
    ],
)
def test_a_wrong_shape_or_range_is_named(old, new, message):
    result = cli("check", file(old, new))
    assert (result.exit_code, message in result.output) == (1, True), result.output
    assert result.output.count("FAILED") == 1
