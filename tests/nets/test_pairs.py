import copy
from unittest.mock import Mock

import pytest
import torch

from bench.nets import ARCHITECTURES
from bench.nets.pairs import joint_forward


@pytest.mark.parametrize("norm", ["none", "layer", "batch", "spectral"])
@pytest.mark.parametrize("architecture", ["began", "dcgan", "infogan", "mlp", "resnet"])
def test_scores_gradients_and_state_equal_those_of_two_passes(architecture, norm):
    joint = ARCHITECTURES[architecture]["images"]((3, 16, 16), 6, 4, norm).critic().double()
    apart = copy.deepcopy(joint)
    joint.forward = Mock(wraps=joint.forward)
    real, fake = torch.randn(2, 5, 3, 16, 16, dtype=torch.float64)
    outcomes = []
    for network, (first, second) in ((joint, joint_forward(joint, real, fake)), (apart, (apart(real), apart(fake)))):
        (first.square().mean() - second.mean()).backward()
        outcomes.append([first, second, *network.buffers(), *(weight.grad for weight in network.parameters())])
    torch.testing.assert_close(*outcomes)
    assert joint.forward.call_count == (1 if norm in ("none", "layer") else 2)


def test_an_unknown_layer_sees_the_batches_apart():
    class Centred(torch.nn.ReLU):
        def forward(self, values):
            return values - values.mean()

    scores = joint_forward(torch.nn.Sequential(Centred()), torch.ones(2), torch.zeros(2))
    assert torch.cat(scores).tolist() == [0] * 4


def test_a_layer_with_a_hook_gets_two_passes():
    layer = torch.nn.utils.spectral_norm(torch.nn.Linear(9, 9))
    apart, (real, fake) = copy.deepcopy(layer), torch.randn(2, 3, 9)
    torch.testing.assert_close(joint_forward(layer, real, fake), (apart(real), apart(fake)))


@pytest.mark.parametrize("architecture", ["progan", "stylegan2"])
def test_no_group_of_the_minibatch_deviation_mixes_real_and_fake_samples(architecture):
    critic = ARCHITECTURES[architecture]["images"]((3, 8, 8), 6, 4, "none").critic()
    real, fake = torch.randn(2, 6, 3, 8, 8)
    torch.testing.assert_close(joint_forward(critic, real, fake), (critic(real), critic(fake)))
