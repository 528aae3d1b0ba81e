"""The ids that release 0.3.0 gave. If one changes, users' finished runs are superseded. Never rewrite them."""

import json
from pathlib import Path

import pytest
from pinning import GRIDS, planned_runs

RELEASED = json.loads(Path(__file__).with_name("released-ids.json").read_text())
UNIFORM = {"noise": "uniform"}
EARLIER_DEFAULTS = {
    "gan": {"d_norm": "none"},
    "dcgan": {"latent": 100},
    "wgan": {"latent": 100},
    "sngan": {"latent": 128},
    "r1": {"optimizer": "rmsprop", "lr": 1e-4, "gamma": 10.0},
    "rpgan": {"betas": (0, 0.9)},
    "loss-sensitive": {"latent": 100} | UNIFORM,
    "magan": {"latent": 50},
    "coulomb": {"latent": 32},
    **dict.fromkeys(["began", "began-cs", "sfgan"], UNIFORM),
}
EARLIER_ON_POINTS = {
    "r1": {"gamma": 0.1},
    "unrolled": {"latent": 256},
    **{name: {"latent": 2} for name in ("magan", "mmd-gan", "pacgan", "veegan")},
}
"""The changelog's upgrade step. Otherwise the noise had size 64 on points too."""


def earlier_keys(variant, kind):
    return (
        {"latent": 64}
        | EARLIER_DEFAULTS.get(variant, {})
        | (EARLIER_ON_POINTS.get(variant, {}) if kind == "points" else {})
    )


def runs(name, results=None):
    """The shipped grids follow today's defaults. The studies and users' grid need no keys."""
    return planned_runs(GRIDS[name], results, earlier_keys if name.startswith("grids/") else None)


def had_two_tanh(run):
    return run.planned.architecture == "shallow.py"


@pytest.mark.parametrize("name", RELEASED)
def test_a_folder_of_the_release_keeps_its_ids(name):
    for run_id in RELEASED[name]:
        Path("out/runs", run_id).mkdir(parents=True, exist_ok=True)
    for run, released in zip(runs(name, Path("out")), RELEASED[name], strict=True):
        assert (run.planned.run_id == released) != had_two_tanh(run)


@pytest.mark.parametrize("name", RELEASED)
def test_a_new_folder_gets_the_same_ids_unless_they_held_an_unread_value(name):
    for run, released in zip(runs(name), RELEASED[name], strict=True):
        training = run.spec.training
        unread = training.optimizer == "rmsprop" and training.betas != (0.5, 0.999)
        assert (run.planned.run_id == released) != (unread or had_two_tanh(run))
