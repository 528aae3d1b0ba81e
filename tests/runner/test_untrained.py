"""The score of a run's generator before training."""

import pytest
import torch
from support import CPU, counting_updates, run, same_tensors, trainer

from bench.runner.sampling import Sampler, estimate_statistics

pytestmark = pytest.mark.usefixtures("in_process")
SHORT = {"epochs": None, "steps": "[20, 40]"}


@pytest.mark.parametrize("variant", ["nsgan", "stackelberg"])
def test_the_seed_gives_the_generator_that_the_run_began_with(variant):
    begun, other = trainer(variant), trainer(variant)
    other.train(2)
    state = torch.get_rng_state()
    rebuilt = Sampler(other.generator, other.spec, CPU).untrained().generator
    assert torch.equal(state, torch.get_rng_state())
    estimate_statistics(begun.generator, begun.spec, CPU)
    assert same_tensors(rebuilt.state_dict(), begun.generator.state_dict())


def test_a_run_that_learns_nothing_stays_at_its_untrained_score():
    results = run(variants="{name: nsgan, lr: [1e-12, 3e-3]}", evaluate="{features: classifier, samples: 600}", **SHORT)
    idle, learning = (results[(results.lr == rate) & (results.steps == 40)].iloc[0] for rate in (1e-12, 3e-3))
    assert results.fid_untrained.nunique() == 1
    assert idle.fid == pytest.approx(idle.fid_untrained, rel=0.1)
    assert learning.fid != pytest.approx(learning.fid_untrained, rel=0.1)


def test_a_finished_run_gets_it_without_training():
    assert run(datasets="ring8", evaluate="{metrics: []}", **SHORT).hellinger_untrained.isna().all()
    with counting_updates() as made:
        results = run(datasets="ring8", evaluate="{samples: 200}", **SHORT)
    assert not made
    assert results.hellinger_untrained.gt(0.7).tolist() == [True, True]
