import math
from contextlib import suppress
from dataclasses import replace

import pytest
import torch
from torch import nn

from bench.nets import ARCHITECTURES, Architecture, Unsupported
from bench.nets.conditioning import ClassBatchNorm, JoinLabel

CLASSES = 3
LABELS = torch.tensor([0, 1, 2, 0, 1, 2])
OTHERS = LABELS.roll(1)


class Shallow(Architecture):
    """As a user writes one: no batch norm, and no linear layer at the critic's end."""

    depth: int = 1

    def down(self, outputs, norm):
        return [nn.Conv2d(self.shape[0], 4, 3), nn.Tanh(), nn.Conv2d(4, outputs, self.shape[-1] - 2), nn.Flatten()]

    def up(self, inputs, norm):
        return [nn.Linear(inputs, math.prod(self.shape)), nn.Unflatten(1, self.shape)]


FAMILIES = [family for kinds in ARCHITECTURES.values() for family in kinds.values()] + [Shallow]
GANS = [family for family in FAMILIES if family.up is not Architecture.up]


def design(family, conditioning, d_norm="none"):
    torch.manual_seed(0)
    shape = (2,) if family.takes == "points" else (3, 8, 8)
    return family(shape, 6, 4, d_norm, classes=CLASSES, conditioning=conditioning)


def shaken(network):
    """Some layers start at zero."""
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return network.eval()


def depends_on_labels(network, *inputs):
    outputs = [(torch.manual_seed(1), network(*inputs, labels=labels))[1] for labels in (LABELS, LABELS, OTHERS)]
    return torch.equal(*outputs[:2]) and (outputs[0] != outputs[2]).flatten(1).any(1).all()


@pytest.mark.parametrize("conditioning", ["generator", "concat", "projection"])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_generator_and_denoiser_reads_the_label(family, conditioning):
    architecture, verdicts = design(family, conditioning), []
    with suppress(Unsupported):
        verdicts.append(depends_on_labels(shaken(architecture.generator()), torch.randn(6, 6)))
    with suppress(Unsupported):
        samples = torch.randn(6, *architecture.shape)
        verdicts.append(depends_on_labels(shaken(architecture.denoiser()), samples, torch.rand(6)))
    assert verdicts and all(verdicts)


@pytest.mark.parametrize("conditioning", ["concat", "projection"])
@pytest.mark.parametrize("family", GANS)
def test_the_slope_of_each_critic_and_encoder_changes_with_the_label(family, conditioning):
    architecture = design(family, conditioning)
    samples = torch.randn(6, *architecture.shape, requires_grad=True)
    for network, shape in ((architecture.critic(), (6,)), (architecture.encoder(5), (6, 5))):
        outputs = [shaken(network)(samples, labels=LABELS), network(samples, labels=OTHERS)]
        first, second = (torch.autograd.grad(each.sum(), samples)[0] for each in outputs)
        assert outputs[0].shape == shape and (first != second).any()


@pytest.mark.parametrize("family", GANS)
def test_under_generator_the_critic_is_the_unconditional_one(family):
    plain, conditional = (design(family, name).critic().state_dict() for name in ("none", "generator"))
    torch.testing.assert_close(plain, conditional, rtol=0, atol=0)


def test_concat_appends_one_constant_plane_per_class():
    images = torch.randn(6, 2, 4, 4)
    planes = torch.eye(CLASSES)[LABELS][:, :, None, None].expand(-1, -1, 4, 4)
    assert torch.equal(JoinLabel(CLASSES)(images, LABELS), torch.cat([images, planes], 1))


def test_conditional_batch_norm_scales_plain_batch_norm_by_one_plus_its_gain():
    layer, maps = ClassBatchNorm(4, CLASSES), torch.randn(6, 4, 2, 2)
    plain = nn.BatchNorm2d(4, eps=1e-4)(maps)
    gain, bias = (each.weight.T[LABELS][:, :, None, None] for each in (layer.gain, layer.bias))
    torch.testing.assert_close(layer(maps, LABELS), (1 + gain) * plain + bias)
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    torch.testing.assert_close(layer(maps, LABELS), plain)


def test_the_last_batch_norm_of_the_residual_generator_is_plain():
    generator = design(ARCHITECTURES["resnet"]["images"], "projection").generator()
    assert [each.affine for each in generator.modules() if isinstance(each, nn.BatchNorm2d)] == [False, False, True]


def test_projection_adds_the_product_of_a_normalised_embedding_and_the_summed_features():
    critic = design(ARCHITECTURES["resnet"]["images"], "projection", "spectral").critic().eval()
    (trunk, head), images = critic[0], torch.randn(6, 3, 8, 8)
    features, table = trunk[:-1](images).sum((2, 3)), head.table.weight
    gap = ((table[LABELS] - table[OTHERS]) * features).sum(1)
    torch.testing.assert_close(critic(images, LABELS) - critic(images, OTHERS), gap)
    assert torch.linalg.matrix_norm(table, 2).item() == pytest.approx(1, abs=0.02)


def test_own_settings_survive_a_change_of_shape_and_tell_architectures_apart():
    deep = Shallow((1, 8, 8), 6, 4, "none", options={"depth": 3})
    assert replace(deep, shape=(2, 8, 8)).depth == 3 and Shallow.depth == 1
    assert len({deep, replace(deep), replace(deep, options={})}) == 2


def test_a_missing_method_is_named():
    with pytest.raises(Unsupported, match="Shallow has no `denoiser`"):
        design(Shallow, "none").denoiser()
