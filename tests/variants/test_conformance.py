"""What must hold for every shipped variant."""

import pytest
import torch
from training_paths import AUTOENCODING

from bench import Batch, labelled
from bench.plugins.catalog import shipped_variants, variant_class
from bench.runner.conformance import CHECKS, IMAGE, POINT, VariantUnderTest
from bench.train import trainer as trainer_module

pytestmark = pytest.mark.parametrize("variant", shipped_variants())


def subject(variant):
    """Without the defaults that only take time."""
    few = {"d_steps": min(variant_class(variant).defaults.get("d_steps", 1), 2), "latent": 8}
    return VariantUnderTest(variant, settings=few | ({"solver_steps": 2} if variant == "flow-matching" else {}))


@pytest.mark.parametrize("check", CHECKS)
def test_conformance(variant, check, monkeypatch):
    """On its own networks, on points, and on one more architecture in turn. `bench check` tries them all."""
    other = AUTOENCODING[list(shipped_variants()).index(variant) % len(AUTOENCODING)]
    designs = [*dict.fromkeys([VariantUnderTest(variant).designs()[0], ("mlp", POINT), (other, IMAGE)])]
    monkeypatch.setattr(VariantUnderTest, "designs", lambda self: designs)
    assert check(subject(variant)) is None


def test_the_fast_path_equals_a_plain_loop(variant, monkeypatch):
    """Against contiguous weights, per-tensor optimisers and a backward pass through everything."""

    def build():
        trainer = subject(variant).trainer(d_steps=1, lr=1e-5, betas=[0.5, 0.9])
        trainer.d_steps = trainer.ticks.head_start
        return trainer

    def plain_optimizer(weights, training, network, device, share):
        kind = {"adam": torch.optim.Adam, "adamax": torch.optim.Adamax}.get(training.optimizer)
        rate, betas = training.lr * share, [beta**share for beta in training.betas]
        return kind(weights, rate, betas) if kind else torch.optim.RMSprop(weights, rate)

    # Its values would follow the layout.
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.randn(like.shape))
    fast = build()
    fast.try_cycles(1)
    monkeypatch.setattr(trainer_module, "make_optimizer", plain_optimizer)
    monkeypatch.setattr(trainer_module, "to_device", lambda network, device: None)
    plain = build()
    start, gradients = plain.state(), {}
    plain.feed.load(plain.d_steps)
    real, labels = plain.prepared(plain.feed.batch / 127.5 - 1), plain.feed.labels
    for phase in (phase for phase in plain.variant.phases(1) if phase.repeats):
        z = trainer_module.draw_noise(plain.spec.training, 16, plain.device, plain.noise_shape)
        with labelled(plain.nets, labels):
            fake = plain.nets.g(z) if phase.fakes else None
            fake = fake if fake is None or "g" in phase.updates else fake.detach()
            loss = phase.loss(plain.nets, Batch(real, fake, z, labels))
        plain.nets.zero_grad()
        (phase.interval * loss.value).backward()
        for name in phase.updates:
            gradients |= {key: weight.grad for key, weight in plain.nets[name].named_parameters(name)}
            plain.optimizers[name].step()
        with torch.no_grad():
            (phase.after or (lambda *_: None))(plain.nets, loss)
    for (name, weight), other in zip(fast.nets.named_parameters(), plain.nets.parameters(), strict=True):
        torch.testing.assert_close(weight.grad, gradients[name], rtol=1e-3, atol=1e-5)
        clear = weight.grad is None or gradients[name].abs() > 1e-6
        moves = [(each - start[f"nets.{name}"])[clear] for each in (weight, other)]
        torch.testing.assert_close(*moves, rtol=0.02, atol=2e-7)
