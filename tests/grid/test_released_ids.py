"""The ids that release 0.3.0 gave. If one changes, users' finished runs are superseded. Never rewrite them."""

import json
from pathlib import Path

import pytest
from pinning import GRIDS, planned_runs

RELEASED = json.loads(Path(__file__).with_name("released-ids.json").read_text())


@pytest.mark.parametrize("name", RELEASED)
def test_a_folder_of_the_release_keeps_its_ids(name):
    for run_id in RELEASED[name]:
        Path("out/runs", run_id).mkdir(parents=True, exist_ok=True)
    assert [run.planned.run_id for run in planned_runs(GRIDS[name], Path("out"))] == RELEASED[name]
