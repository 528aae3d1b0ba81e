"""The ids that release 0.3.0 gave. If one changes, users' finished runs are superseded. Never rewrite them."""

import json
from pathlib import Path

import pytest
from pinning import GRIDS, planned_runs

RELEASED = json.loads(Path(__file__).with_name("released-ids.json").read_text())


def had_two_tanh(run):
    return run.planned.architecture == "shallow.py"


@pytest.mark.parametrize("name", RELEASED)
def test_a_folder_of_the_release_keeps_its_ids(name):
    for run_id in RELEASED[name]:
        Path("out/runs", run_id).mkdir(parents=True, exist_ok=True)
    for run, released in zip(planned_runs(GRIDS[name], Path("out")), RELEASED[name], strict=True):
        assert (run.planned.run_id == released) != had_two_tanh(run)


@pytest.mark.parametrize("name", RELEASED)
def test_a_new_folder_gets_the_same_ids_unless_they_held_an_unread_value(name):
    for run, released in zip(planned_runs(GRIDS[name]), RELEASED[name], strict=True):
        training = run.spec.training
        unread = training.optimizer == "rmsprop" and training.betas != (0.5, 0.999)
        assert (run.planned.run_id == released) != (unread or had_two_tanh(run))
