import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from bench.ops import eager, linear
from bench.ops.elu import ELU


@pytest.fixture(autouse=True)
def at_every_size(monkeypatch):
    monkeypatch.setattr(linear, "SMALLEST", 0)


def penalised_gradients(layer, sizes, bias):
    torch.manual_seed(0)
    count, inputs, hidden = sizes
    network = nn.Sequential(layer(inputs, hidden, bias), nn.Tanh(), layer(hidden, 1, bias))
    samples = torch.randn(inputs, count).T.requires_grad_()
    scores, weights = network(samples), list(network.parameters())
    slopes = torch.autograd.grad(scores.sum(), [samples, *weights], create_graph=True)
    (scores.mean() + sum(slope.square().mean() for slope in slopes)).backward()
    return [scores, samples.grad, *(weight.grad for weight in weights)]


@given(st.tuples(*[st.integers(1, 40)] * 3), st.booleans())
def test_outputs_and_gradients_of_penalties_equal_those_of_the_plain_layer(sizes, bias):
    fast, plain = (penalised_gradients(layer, sizes, bias) for layer in (linear.Linear, nn.Linear))
    torch.testing.assert_close(fast, plain, rtol=1e-4, atol=1e-4)


def test_the_idle_players_weight_gradient_is_not_computed(monkeypatch):
    monkeypatch.setattr(linear._OnlyWeight, "backward", None)
    layer, samples = linear.Linear(3, 2), torch.ones(1, 3, requires_grad=True)
    layer(samples).sum().backward(inputs=[samples])
    torch.testing.assert_close(samples.grad[0], layer.weight.sum(0))


@pytest.mark.parametrize("edited", ["input", "weight"])
def test_an_edit_in_place_before_the_backward_pass_is_an_error_as_in_the_plain_layer(edited):
    layer, samples = linear.Linear(3, 2), torch.ones(4, 3, requires_grad=True) * 1
    total = layer(samples).sum()
    with torch.no_grad():
        (samples if edited == "input" else layer.weight).mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        total.backward()


def test_gradients_under_vmap_and_torch_func_equal_those_of_the_plain_layers():
    def gradients(layer, activation):
        torch.manual_seed(0)
        network, samples = nn.Sequential(layer(3, 2), activation), torch.randn(5, 4, 3)
        torch.vmap(network)(samples).square().sum().backward()
        return network[0].weight.grad, torch.func.grad(lambda part: network(part).sum())(samples[0])

    torch.testing.assert_close(gradients(linear.Linear, ELU()), gradients(nn.Linear, nn.ELU()))


def test_the_plain_product_is_taken_where_a_private_operator_is_missing(monkeypatch, request):
    request.addfinalizer(eager._has_onednn.cache_clear)
    monkeypatch.setattr(eager, "PRIVATE", ["_gone"])
    monkeypatch.setattr(linear, "_product", None)
    eager._has_onednn.cache_clear()
    layer, samples = linear.Linear(3, 2), torch.ones(1, 3)
    assert torch.equal(layer(samples), nn.Linear.forward(layer, samples))
