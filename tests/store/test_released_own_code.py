"""A folder of release 0.3.0 with users' files, a weight average and a run that its grid dropped. Never rewrite it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from report.reading import Report
from support import cli, counting_updates, write

import bench

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture(autouse=True)
def stored(scratch_folder):
    """It names the users' files by where they were when it was written, so they are put there in its settings."""
    shutil.copytree(Path(__file__).with_name("format-1-own-code"), ".", dirs_exist_ok=True)
    for path in Path().glob("out/runs/*/settings.json"):
        path.write_text(path.read_text().replace('"/tmp/study/', json.dumps(f"{Path.cwd()}/")[:-1]))
    return {table: pd.read_parquet(f"out/{table}.parquet") for table in ("results", "scores", "history")}


def run_again(epochs="[1, 2, 3]"):
    write("grid.yaml", Path("grid.yaml").read_text().replace("[1, 2, 3]", epochs))
    with counting_updates() as made:
        result = cli("run", "--grid", "grid.yaml", "--out", "out", "--devices", "cpu")
    assert result.exit_code == 0
    return result.output, made


def test_it_opens_whole_and_reports(stored):
    for table, frame in stored.items():
        Path(f"out/{table}.parquet").unlink()
        pd.testing.assert_frame_equal(bench.load("out", table)[frame.columns], frame)
    assert bench.load("out", superseded=True).query("superseded").variant.tolist() == ["lsgan"] * 3
    assert "4 done" in cli("status", "out").output
    output = cli("report", "out", "--superseded").output
    assert all(
        text in output for text in ("\nmine ", "\nlsgan ", "weight averages of 1 run were scored by release 0.3")
    )


def test_its_generators_sample_as_they_were_trained(stored):
    for row in stored["results"].drop_duplicates("run_id").itertuples():
        assert cli("sample", f"out/runs/{row.run_id}", "-n", 2, "--out", row.variant).exit_code == 0
    for path in Path("shallow-samples").iterdir():
        before, after = (np.asarray(Image.open(each), int) for each in (path, Path("nsgan", path.name)))
        assert abs(before - after).max() <= 1


def test_its_runs_go_on_from_their_checkpoints(stored):
    _, made = run_again("[1, 2, 3, 4]")
    # The architecture that had two tanh is a new run.
    assert made == [6, 7, 6, 7, *range(8), 6, 7]
    rows, before = bench.load("out", superseded=True), stored["results"].query("variant != 'averaged'")
    assert set(rows.status) == {"ok"}
    assert rows.query("superseded").variant.tolist() == ["nsgan"] * 3 + ["lsgan"] * 3
    assert len(before[["run_id", "epochs", "sfd", "train_seconds"]].merge(rows)) == len(before)
    Path("mine.py").unlink()
    assert cli("sample", f"out/runs/{rows.run_id[0]}", "-n", 1, "--out", "pictures").exit_code == 0


def test_corrected_numbers_come_from_what_is_stored_and_the_old_ones_stay_apart(stored):
    shutil.copytree("out", "old")
    output, made = run_again()
    assert (made, "3 rows have discriminator accuracy from release 0.3" in output) == ([*range(6)], True)
    rows, scores = (bench.load("out", table).query("variant == 'averaged'") for table in ("results", "scores"))
    before = stored["results"].query("variant == 'averaged'")
    assert (rows.d_auc.isna().tolist(), set(rows.d_accuracy_revision)) == ([True, False, False], {2})
    assert scores.query("metric == 'd_auc' and revision == 1").value.tolist() == before.d_auc.tolist()
    assert scores.query("metric == 'sfd' and ema_revision == 1").value.tolist() == before.sfd.tolist()
    assert (
        scores.query("metric == 'sfd' and ema_revision == 2").value.tolist() == rows.sfd.tolist() != before.sfd.tolist()
    )
    both = Report("old", "out")
    (cell,) = [row[3] for row in both.tables["sfd-final"].cells if row[0].text == "averaged"]
    assert (cell.numbers["mean"], cell.numbers["n"]) == (rows.sfd.iloc[-1], 1)
    captions = [table.caption for name, table in both.tables.items() if name.startswith("accuracy")]
    assert ["release 0.3" in caption for caption in captions] == [False, True]
    assert run_again()[1] == []


def test_an_edit_of_its_users_file_is_noticed():
    write("terms.py", "def drift(scores):\n    return scores.mean()")
    assert "mine.py has been edited" in cli("status", "out").output
