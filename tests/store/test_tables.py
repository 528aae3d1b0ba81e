import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from support import run

import bench
from bench import InputError
from bench.store.record import Conditions

pytestmark = pytest.mark.usefixtures("in_process")
CONTRACT = """run_id variant dataset architecture batch_size epochs seed status error d_steps g_steps images_seen
g_parameters d_parameters train_seconds eval_seconds setup_seconds device threads runs_per_device precision execution
d_accuracy d_accuracy_real d_accuracy_fake d_auc fid fid_best fid_features fid_samples kid sfd modes"""


def test_the_contracts_columns_are_there_and_unmeasured_ones_are_null():
    run(evaluate="{metrics: []}")
    results = pd.read_parquet("results/g/results.parquet")
    assert set(CONTRACT.split()) <= set(results.columns)
    assert results[["fid", "fid_features", "fid_samples", "kid", "modes", "error"]].isna().all(axis=None)
    assert results.fid.dtype == float
    assert json.loads(pq.read_schema("results/g/results.parquet").metadata[b"gan_bench"])["format"] == 2
    assert pd.read_parquet("results/g/scores.parquet").empty


def test_swept_settings_get_columns_without_hiding_any():
    results = run(
        variants="[{name: wgan-gp, penalty: [1, 2], execution: [auto, eager]}, "
        "{name: gan, betas: [[0, 0.9], [0.5, 0.9]]}]"
    )
    assert results.penalty.fillna(0).tolist() == [1, 2, 1, 2, 0, 0]
    assert results.betas.tolist()[-2:] == ["[0.0, 0.9]", "[0.5, 0.9]"]
    assert (set(results.execution), set(results.execution_setting)) == ({"eager"}, {"auto", "eager"})


def test_tables_are_rebuilt_from_the_runs_and_open_without_them():
    expected = run()
    Path("results/g/runs/stray").touch()
    shutil.copytree("results/g", "bare", ignore=shutil.ignore_patterns("runs", "plan.json"))
    Path("results/g/results.parquet").write_bytes(b"")
    for folder in ("results/g", "bare"):
        pd.testing.assert_frame_equal(bench.load(folder), expected)


def test_a_newer_format_is_refused():
    run()
    (record,) = Path("results/g/runs").glob("*/record.json")
    record.write_text(record.read_text().replace('"format":2', '"format":3,"new":0'))
    with pytest.raises(InputError, match="newer gan-bench"):
        run()


def test_a_run_resumed_elsewhere_has_conditions_of_its_own():
    here, there = (Conditions(device=name, threads=1, runs_per_device=1, execution="eager") for name in "ab")
    assert here.then(here) == here
    assert len({here, there, here.then(there), here.then(there).then(here)}) == 4


def test_a_finished_grid_keeps_its_tables_unless_another_release_wrote_them(monkeypatch):
    run()
    run()
    table = Path("results/g/results.parquet")
    written = table.stat().st_ino
    run()
    assert table.stat().st_ino == written
    monkeypatch.setattr("bench.store.tables.VERSION", "later")
    run()
    assert table.stat().st_ino != written
