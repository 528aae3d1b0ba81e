"""Results and checkpoints that a release wrote must open, whole, in every later one. Never rewrite these files."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import cli, counting_updates

import bench

FOLDERS = sorted(Path(__file__).parent.glob("format-1"))


@pytest.mark.parametrize("released", FOLDERS, ids=[folder.name for folder in FOLDERS])
def test_a_released_folder_opens_and_its_run_goes_on(released, in_process):
    shutil.copytree(released, ".", dirs_exist_ok=True)
    for table in ("results", "scores", "history"):
        stored = pd.read_parquet(f"out/{table}.parquet")
        Path(f"out/{table}.parquet").unlink()
        pd.testing.assert_frame_equal(bench.load("out", table)[stored.columns], stored)
    (before,) = bench.load("out").itertuples()
    assert cli("sample", f"out/runs/{before.run_id}", "-n", 1, "--out", "pictures").exit_code == 0
    Path("grid.yaml").write_text(Path("grid.yaml").read_text().replace("epochs: 2", "epochs: [2, 3]"))
    with counting_updates() as made:
        rows = bench.run("grid.yaml", "out", quiet=True, devices="cpu")
    assert made == [4, 5]
    assert rows[["run_id", "status"]].to_numpy().tolist() == [[before.run_id, "ok"]] * 2
    assert rows.sfd[0] == before.sfd
    assert rows.train_seconds[1] > before.train_seconds > 0
