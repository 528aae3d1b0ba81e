import pytest
import torch
from torch.nn.functional import conv2d, conv_transpose2d

from bench.ops.filters import filtered


def derivatives(function, maps):
    outputs = function(maps)
    (slopes,) = torch.autograd.grad(outputs.sin().sum(), maps, create_graph=True)
    return outputs, slopes, torch.autograd.grad(slopes.square().sum(), maps)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("stride", "padding"), [(1, 1), (1, 2), (2, 1)])
def test_a_filter_has_the_plain_first_and_second_derivatives(stride, padding, transposed):
    taps, maps = torch.randn(4, 4).double(), torch.randn(2, 3, 6, 6).double().requires_grad_()
    plain = conv_transpose2d if transposed else conv2d
    torch.testing.assert_close(
        derivatives(lambda maps: filtered(maps, taps, stride, padding, transposed), maps),
        derivatives(lambda maps: plain(maps, taps.expand(3, 1, 4, 4), None, stride, padding, groups=3), maps),
    )
