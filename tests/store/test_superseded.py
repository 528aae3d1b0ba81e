"""A finished row is never lost, whatever becomes of the grid, the user's files or a later score."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from report.reading import Report
from support import assert_same, cli, counting_updates, folder_of, grid, run, variant_file, write

import bench
from bench.runner import sampling
from bench.schedule import dispatch

pytestmark = pytest.mark.usefixtures("in_process")
ANNOUNCED = "finished rows that the current grid lacks"


def test_the_rows_of_an_edited_grid_are_announced_and_come_back(caplog):
    first, history = run(variants="[nsgan, gan]", epochs=[1, 2]), bench.load("results/g", "history")
    edited = grid(variants="{name: nsgan, lr: 1e-3}")
    assert f"4 {ANNOUNCED}" in cli("run", "--grid", edited, "--dry-run").output
    for command in (("run", "--grid", edited), ("status",), ("report",)):
        assert f"4 {ANNOUNCED}" in cli(*command).output
    assert len(bench.load("results/g")) == 1
    rows = bench.load("results/g", superseded=True)
    pd.testing.assert_frame_equal(rows[rows.superseded][first.columns].reset_index(drop=True), first)
    assert_same(bench.load("results/g", "history", True).query("superseded")[history.columns], history)
    assert (
        bench.load("results/g", "scores", True).query("superseded and metric == 'sfd'").value.tolist()
        == first.sfd.tolist()
    )
    assert "[nsgan, gan]" in Path(f"results/g/grids/{rows.superseded_grid.iloc[-1]}.yaml").read_text()
    shown = cli("report", "--superseded").output
    assert ANNOUNCED not in shown
    assert all(name in shown for name in ("nsgan [results/g]", "nsgan [results/g, grid 001-g]", "\ngan "))
    with counting_updates() as made:
        pd.testing.assert_frame_equal(run(variants="[nsgan, gan]", epochs=[1, 2]), first)
    assert (made, bench.load("results/g", superseded=True).superseded.sum()) == ([], 1)


def test_dropped_seeds_and_lengths_rejoin_their_variant_and_a_new_label_supersedes_nothing():
    run(seeds=[0, 1], epochs=[1, 2])
    run(seeds=0, epochs=1)
    report = Report("results/g", superseded=True)
    assert [(row[0], row[2], row[4][-5:]) for row in report.rows("scores-fashion-mini")] == [
        ("nsgan", "1 epoch", "(n=2)"),
        ("nsgan", "2 epochs", "(n=2)"),
    ]
    assert not bench.load("results/g", "history", True).duplicated(["run_id", "d_steps"]).any()
    run(variants="{name: nsgan, label: other}", seeds=[0, 1, 2], epochs=[1, 2])
    assert not bench.load("results/g", superseded=True).superseded.any()
    assert len(list(Path("results/g/grids").glob("*.json"))) == 1


def test_grids_of_one_name_from_two_folders_keep_both_their_rows_whatever_they_sweep():
    for folder, values in (("a", "[1, 2]"), ("b", "[x, y]")):
        variant_file(f"{folder}/mine.py", "kind: int | str = 0")
        bench.run(grid(f"{folder}/g", variants=f"{{name: ./mine.py, kind: {values}}}"), quiet=True, devices="cpu")
    assert bench.load("results/g", superseded=True).kind.tolist() == ["x", "y", "1", "2"]


def test_a_superseded_search_is_reported_by_its_winners():
    run(tune="{trials: 2, ranges: {lr: [1e-3]}}", evaluate="{features: classifier, samples: 32}")
    run(variants="gan", evaluate="{features: classifier, samples: 32}")
    assert bench.load("results/g", superseded=True).role.fillna("").tolist() == ["", "trial", "trial", "winner"]
    assert Report("results/g", superseded=True).column("fid-final", "Variant") == ["gan", "nsgan"]


def test_a_grid_that_another_command_replaces_meanwhile_says_so_and_returns_its_own_rows(monkeypatch, capsys):
    backend = dispatch.run_local

    def with_another_grid_first(*arguments):
        monkeypatch.setattr(dispatch, "run_local", backend)
        bench.run(grid("other", variants="gan"), "results/g", quiet=True, devices="cpu")
        return backend(*arguments)

    monkeypatch.setattr(dispatch, "run_local", with_another_grid_first)
    assert bench.run(grid(), devices="cpu").variant.tolist() == ["nsgan"]
    assert "another command has put its grid into results/g" in capsys.readouterr().out
    assert bench.load("results/g", superseded=True).variant.tolist() == ["gan", "nsgan"]


def test_tables_whose_runs_were_deleted_are_not_overwritten():
    first = run()
    shutil.rmtree("results/g/runs")
    result = cli("run", "--grid", grid(variants="gan"))
    assert (result.exit_code, "would be lost" in result.output) == (2, True)
    pd.testing.assert_frame_equal(bench.load("results/g"), first)


def test_the_rows_of_a_deleted_run_stay_in_the_tables():
    first, history = run(variants="[nsgan, gan]"), bench.load("results/g", "history")
    shutil.rmtree(folder_of("g", first.iloc[1]).path)
    Path("results/g/plan.json").touch()
    pd.testing.assert_frame_equal(bench.load("results/g"), first)
    for seed in (1, 2):
        run(seeds=[0, seed])
        assert bench.load("results/g", superseded=True).query("variant == 'gan'").sfd.tolist() == [first.sfd[1]]
        kept = bench.load("results/g", "history", True).query("variant == 'gan'")
        assert (kept.d_loss.tolist(), kept.superseded.tolist()) == ([history.d_loss[1]], [True])


def test_a_row_stays_while_a_new_score_is_pending_or_has_failed(monkeypatch):
    first, more = run(), "{metrics: [sfd, emd], samples: 64}"
    with monkeypatch.context() as patch:
        patch.setattr(dispatch, "run_local", lambda *_: 0)
        pd.testing.assert_frame_equal(run(evaluate=more), first)
    assert "still to come for 1 finished result" in Report("results/g").findings
    assert cli("compare", "results/g", "results/g").exit_code == 2
    with monkeypatch.context() as patch:
        patch.setattr("bench.metrics.scores.pixel_distances.earth_movers_distance", lambda *_: int("oops"))
        (row,) = run(evaluate=more).itertuples()
    assert (row.status, row.sfd, pd.isna(row.emd), "oops" in row.error) == ("ok", first.sfd[0], True, True)
    (row,) = run(evaluate=more).itertuples()
    assert (row.emd > 0, pd.isna(row.error)) == (True, True)


def test_a_further_evaluation_that_is_pending_leaves_the_row_without_its_best_fid(monkeypatch):
    run(evaluate="{features: classifier, samples: 32}")
    monkeypatch.setattr(dispatch, "run_local", lambda *_: 0)
    rows = run(evaluate="{features: classifier, samples: 32, every: 1 epoch}")
    assert rows[["fid", "fid_best"]].isna().to_numpy().tolist() == [[False, True]]


@pytest.mark.parametrize("command", [("rescore", "results/g", "--samples", 200), ("run", "--grid", "g.yaml")])
def test_a_nan_sample_in_a_later_score_keeps_the_row_and_its_scores(command, monkeypatch):
    first, stored = run(), sampling.to_stored
    grid(evaluate="{metrics: [sfd], samples: 200}")
    monkeypatch.setattr(sampling, "to_stored", lambda samples: stored(samples * torch.nan))
    assert "no score: some samples were NaN" in cli(*command).output
    assert bench.load("results/g").status.tolist() == ["ok"]
    assert bench.load("results/g", "scores").query("metric == 'sfd'").value.tolist() == [first.sfd[0]]


def test_a_nan_sample_in_the_first_score_is_a_divergence(monkeypatch):
    stored = sampling.to_stored
    monkeypatch.setattr(sampling, "to_stored", lambda samples: stored(samples / (len(samples) != 50)))
    assert run(evaluate="{metrics: [sfd], samples: 50}").status.tolist() == ["diverged"]


def test_a_rescore_keeps_the_rows_of_failed_runs():
    variant_file("mine.py", "def after_epoch(self, nets, epochs):\n    if epochs == 2: raise ValueError('oops')")
    run(variants="./mine.py", epochs=[1, 2])
    assert cli("rescore", "results/g", "--metrics", "emd", "--threads", 1).exit_code == 0
    rows = bench.load("results/g")
    assert (rows.status.tolist(), rows.emd[0] > 0, rows.error[1]) == (["ok", "failed"], True, "oops")


def own_project():
    write("project/parts/scale.py", "HALF = 0.5")
    write("project/net.py", "from bench.nets.dcgan import DCGAN\nclass Net(DCGAN): pass")
    variant_file(
        "project/mine.py", "def networks(self, family):\n  from parts import scale\n  return super().networks(family)"
    )
    path = grid("project/g", variants="./mine.py", architectures="./net.py")
    return bench.run(path, "project/out", quiet=True, devices="cpu").iloc[0]


@pytest.mark.parametrize("fate", ["edited", "gone"])
def test_a_moved_folder_is_sampled_and_scored_without_the_users_files(fate):
    row = own_project()
    cli("sample", f"project/out/runs/{row.run_id}", "-n", 1, "--out", "before")
    Path("project/out").rename("moved")
    write("project/net.py", "raise ValueError") if fate == "edited" else shutil.rmtree("project")
    assert cli("sample", f"moved/runs/{row.run_id}", "-n", 1, "--out", "after").exit_code == 0
    assert Path("after/0000000.png").read_bytes() == Path("before/0000000.png").read_bytes()
    assert cli("rescore", "moved", "--metrics", "emd").exit_code == 0
    assert bench.load("moved").emd[0] > 0


@pytest.mark.parametrize("place", ["project", "elsewhere"])
def test_status_and_report_say_that_a_users_file_was_edited(place):
    own_project()
    Path("project").rename(place)
    write(f"{place}/parts/scale.py", "HALF = 0.5  # a comment is no edit")
    assert "Notice" not in cli("status", f"{place}/out").output
    write(f"{place}/parts/scale.py", "HALF = 0.25")
    assert "mine.py or net.py has been edited" in cli("status", f"{place}/out").output
    assert "mine.py or net.py has been edited" in Report(f"{place}/out").findings


def test_two_folders_with_other_scores_for_one_run_give_a_notice_and_one_answer_in_either_order():
    (row,) = run().itertuples()
    shutil.copytree("results/g", "results/h")
    path = Path("results/h/runs", row.run_id, "record.json")
    path.write_text(path.read_text().replace(json.dumps(row.sfd), "0.001"))
    Path("results/h/plan.json").touch()
    first, second = Report("results/g", "results/h"), Report("results/h", "results/g")
    assert first.rows("sfd-final") == second.rows("sfd-final") == Report("results/g").rows("sfd-final")
    assert all("1 run twice, with different scores" in report.findings for report in (first, second))
