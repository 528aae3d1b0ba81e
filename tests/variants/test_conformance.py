"""What must hold for every shipped variant."""

import pytest
import torch

from bench import Batch
from bench.plugins.catalog import shipped_variants
from bench.runner.conformance import CHECKS, VariantUnderTest
from bench.train import trainer as trainer_module

pytestmark = pytest.mark.parametrize("variant", shipped_variants())


@pytest.mark.parametrize("check", CHECKS)
def test_conformance(variant, check):
    assert check(VariantUnderTest(variant)) is None


def test_the_fast_path_equals_a_plain_loop(variant, monkeypatch):
    """Against contiguous weights, per-tensor optimisers and a backward pass through everything."""

    def build():
        trainer = VariantUnderTest(variant).trainer(d_steps=1, lr=1e-5)
        trainer.d_steps = trainer.ticks.head_start
        return trainer

    def plain_optimizer(weights, training, *_):
        kind = {"adam": torch.optim.Adam, "adamax": torch.optim.Adamax}.get(training.optimizer)
        return kind(weights, training.lr, training.betas) if kind else torch.optim.RMSprop(weights, training.lr)

    fast = build()
    fast.try_cycles(1)
    monkeypatch.setattr(trainer_module, "make_optimizer", plain_optimizer)
    monkeypatch.setattr(trainer_module, "to_device", lambda network, device: None)
    plain = build()
    start, gradients = plain.state(), {}
    plain.feed.load(plain.d_steps)
    for phase in (phase for phase in plain.variant.phases(1) if phase.repeats):
        z = trainer_module.draw_noise(plain.spec.training, 16, plain.device)
        fake = plain.nets.g(z) if "g" in phase.updates else plain.nets.g(z).detach()
        loss = phase.loss(plain.nets, Batch(plain.feed.batch / 127.5 - 1, fake, z))
        plain.nets.zero_grad()
        loss.value.backward()
        for name in phase.updates:
            gradients |= {key: weight.grad for key, weight in plain.nets[name].named_parameters(name)}
            plain.optimizers[name].step()
        with torch.no_grad():
            (phase.after or (lambda *_: None))(plain.nets, loss)
    for (name, weight), other in zip(fast.nets.named_parameters(), plain.nets.parameters(), strict=True):
        torch.testing.assert_close(weight.grad, gradients[name], rtol=1e-3, atol=1e-5)
        clear = gradients[name].abs() > 1e-6
        moves = [(each - start[f"nets.{name}"])[clear] for each in (weight, other)]
        torch.testing.assert_close(*moves, rtol=0.02, atol=2e-7)
