import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from bench.ops.convolutions import fastest


@given(st.sampled_from([(1, 1), (3, 3), (1, 7), (7, 1), (9, 3)]), *[st.integers(1, 20)] * 3, st.integers(1, 3))
def test_each_form_equals_the_plain_convolution(kernel, side, inputs, outputs, count):
    torch.manual_seed(0)
    conv = nn.Conv2d(inputs, outputs, kernel, padding=(kernel[0] // 2, kernel[1] // 2)).requires_grad_(False)
    maps = torch.randn(count, inputs, side, side).contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(fastest(conv, side)(maps), conv(maps).relu(), rtol=1e-5, atol=1e-5)
