"""A cut, zeroed or missing file is rebuilt or named, and the rest goes on."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import (
    DAMAGE,
    assert_same,
    assert_same_tables,
    cli,
    counting_updates,
    folder_of,
    generator_of,
    run,
    same_tensors,
    variant_file,
)

import bench
from bench.runner import checkpoints

pytestmark = pytest.mark.usefixtures("in_process")
damages = pytest.mark.parametrize("damage", DAMAGE)
EMD = "{metrics: [sfd, emd], samples: 64}"


def hit(damage, *patterns):
    paths = [path for pattern in patterns for path in Path("results/g").glob(pattern)]
    assert paths
    for path in paths:
        DAMAGE[damage](path)
    return paths


@damages
@pytest.mark.parametrize("name", ["plan.json", "runs/*/record.json", "runs/*/history.parquet", "runs/*/settings.json"])
def test_one_damaged_file_is_named_and_rebuilt_without_training(name, damage, caplog):
    run(epochs=[1, 2])
    shutil.copytree("results/g", "whole")
    (path,) = hit(damage, name)
    assert_same_tables("results/g", "whole")
    with counting_updates() as made:
        for command in (("status", "results/g"), ("run", "--grid", "g.yaml")):
            result = cli(*command)
            assert (result.exit_code, f"Missing or damaged: {path}" in result.output) == (0, True)
    assert (made, "Notice" in cli("status").output) == ([], False)
    assert_same_tables("results/g", "whole")


@damages
def test_other_files_are_passed_over_or_written_again(damage):
    run(epochs=1)
    run(variants="gan")
    hit(damage, "threads.txt", "*.parquet", "superseded/*", "grids/*", "runs/*/progress.json", "runs/*/copies/*")
    assert cli("status", "results/g").exit_code == 0
    assert "threads per run: 1" in cli("run", "--grid", "g.yaml").output
    assert bench.load("results/g", superseded=True).variant.tolist() == ["gan", "nsgan"]


@pytest.mark.parametrize("name", ["record.json", "history.parquet"])
def test_a_file_that_is_lost_with_its_copy_keeps_its_rows_and_is_trained_again(name):
    run(epochs=[1, 2, 3], variants="[nsgan, gan]")
    shutil.copytree("results/g", "whole")
    folder = folder_of("g", bench.load("whole").iloc[-1]).path.relative_to("results/g")
    hit("cut", f"{folder}/{name}", f"{folder}/copies/{name}.gz")
    Path("results/g/plan.json").touch()
    assert_same_tables("results/g", "whole")
    assert "1 done, 0 diverged, 0 running, 1 waiting" in cli("status", "results/g").output
    with counting_updates() as made:
        run(epochs=[1, 2, 3], variants="[nsgan, gan]")
    assert made == [*range(4 if name == "record.json" else 12)]
    hit("missing", "*.parquet")
    assert_same_tables("results/g", "whole")


def test_a_plan_that_is_lost_with_its_copy_leaves_the_tables_and_the_grid_runs_again():
    first = run()
    hit("cut", "plan.json", "grids/*.json")
    assert_same(bench.load("results/g"), first)
    assert "run the grid again" in cli("status", "results/g").output
    with counting_updates() as made:
        assert_same(run(), first)
    assert made == []


@damages
def test_a_damaged_checkpoint_gives_way_to_the_one_before(damage):
    run(epochs=[1, 2])
    hit(damage, "runs/*/checkpoints/*8.safetensors")
    with counting_updates() as made:
        resumed = run(epochs=[1, 2, 3]).iloc[-1]
    assert made == [*range(4, 12)]
    assert same_tensors(generator_of("g", resumed), generator_of("whole", run("whole", epochs=3).iloc[0]))


@damages
def test_a_damaged_generator_comes_from_a_checkpoint_or_is_trained_again_and_else_is_named(damage):
    (row, *_) = run(epochs=[1, 2, 3]).itertuples()
    hit(damage, "runs/*/generators/*")
    assert cli("sample", folder_of("g", row).path, "-n", 1, "--out", "last").exit_code == 0
    named = cli("rescore", "results/g", "--metrics", "emd")
    assert (named.exit_code, "000000004.safetensors: missing or damaged" in named.output) == (1, True)
    assert bench.load("results/g").emd.isna().tolist() == [True, False, False]
    with counting_updates() as made:
        rebuilt = run(epochs=[1, 2, 3], evaluate=EMD)
    assert made == [*range(4)]
    assert_same(rebuilt, run("whole", epochs=[1, 2, 3], evaluate=EMD))


def test_a_generator_that_comes_out_otherwise_is_not_scored_in_the_place_of_the_lost_one():
    variant_file(
        "mine.py", "def after_epoch(self, nets, epochs):\n  next(nets.g.parameters()).add_(os.path.exists('x'))"
    )
    run(variants="./mine.py", epochs=[1, 2, 3])
    hit("missing", "runs/*/generators/*4.safetensors")
    Path("x").touch()
    rows = run(variants="./mine.py", epochs=[1, 2, 3], evaluate=EMD)
    assert (rows.emd.isna().tolist(), "missing or damaged" in rows.error[0]) == ([True, False, False], True)


def test_a_replay_to_an_earlier_stop_keeps_its_latest_checkpoint(monkeypatch):
    def stop_there(self, state, clocks):
        save(self, state, clocks)
        raise OSError("killed")

    run(epochs=[5, 6])
    save = checkpoints.Checkpoints.save
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints.Checkpoints, "save", stop_there)
        run(epochs=[2, 5, 6])
    with counting_updates() as made:
        run(epochs=[2, 5, 6])
    assert made == []
    run("whole", epochs=[2, 5, 6])
    assert_same_tables("results/g", "results/whole")


def test_a_stored_statistic_with_the_name_of_a_column_still_opens():
    (row,) = run().itertuples()
    path = folder_of("g", row).history
    pq.write_table(pq.read_table(path).append_column("seed", pa.array([0.5])), path)
    Path("results/g/plan.json").touch()
    assert bench.load("results/g", "history")[["seed", "own_seed"]].to_numpy().tolist() == [[0, 0.5]]
