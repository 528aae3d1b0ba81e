import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from bench.ops.deconvolution import ThinDeconv
from bench.ops.elu import ELU


@given(*[st.integers(1, 9)] * 3, st.sampled_from([3, 4]), st.booleans())
def test_a_thin_deconvolution_has_the_plain_outputs_and_gradients(count, channels, side, kernel, bias):
    def outcome(kind):
        torch.manual_seed(0)
        layer = kind(channels, 1, kernel, 2, 1, bias=bias).to(memory_format=torch.channels_last)
        maps = torch.randn(count, side, side, channels).permute(0, 3, 1, 2).requires_grad_()
        images, leaves = layer(maps), [maps, *layer.parameters()]
        slopes = torch.autograd.grad(images.sin().mean(), leaves, create_graph=True)
        return images, slopes, torch.autograd.grad(sum(slope.square().sum() for slope in slopes), leaves)

    torch.testing.assert_close(outcome(ThinDeconv), outcome(nn.ConvTranspose2d), rtol=1e-4, atol=1e-5)


@given(st.lists(st.floats(-200, 200, width=32).filter(lambda value: abs(value) > 1e-6), min_size=1))
def test_the_elu_has_the_plain_outputs_and_gradients(values):
    def outcome(layer):
        inputs = torch.tensor(values, requires_grad=True)
        outputs = layer(inputs)
        (slopes,) = torch.autograd.grad(outputs.sin().sum(), inputs, create_graph=True)
        return outputs, slopes, torch.autograd.grad(slopes.sum(), inputs), layer(inputs.bfloat16())

    torch.testing.assert_close(outcome(ELU()), outcome(nn.ELU()))
