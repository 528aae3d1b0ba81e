from pathlib import Path

import pytest
from support import assert_same, cli, counting_updates, folder_of, run, write

import bench
from bench.store.cleaning import in_use
from bench.store.run_folder import RunFolder

pytestmark = pytest.mark.usefixtures("in_process")


def files():
    return {path for path in Path("results").rglob("*") if path.is_file() and not path.name.endswith(".lock")}


def test_it_shows_what_would_go_and_deletes_only_when_told_what():
    run(seeds=[0, 1])
    run()
    before = files()
    for options in ([], ["--checkpoints", "--superseded", "--dry-run"]):
        output = cli("clean", "results/g", *options).output
        assert all(words in output for words in ("kB in 2 runs. A longer run", "kB in 1 run. Their rows stay"))
        assert files() == before
    assert cli("clean", "results").exit_code == 2
    assert not Path("results/.clean.lock").exists()


def test_checkpoints_go_and_the_results_stay(monkeypatch):
    results = run(seeds=[0, 1, 2])
    done, without_generator, unfinished = (folder_of("g", row) for row in results.itertuples())
    without_generator.generator(8).unlink()
    unfinished.write(unfinished.read().model_copy(update={"snapshots": {}}))
    mine = write(done.checkpoints / "best.safetensors", "mine")
    before = files()
    cli("clean", "results/g", "--checkpoints")
    assert (before - files(), mine.exists()) == ({done.checkpoint(8)}, True)
    with counting_updates() as made:
        assert_same(run(seeds=[0, 1, 2]), results)
    assert not made


def test_superseded_runs_go_but_for_their_rows_and_the_files_of_others():
    gone, annotated, linked = (folder_of("g", row).path for row in run(seeds=[1, 2, 3]).itertuples())
    run()
    (linked / "generators").rename("archive")
    (linked / "generators").symlink_to(Path("archive").resolve())
    others = [write(annotated / "notes.txt", "mine"), write("results/g/runs/mine/log.txt", "mine")]
    tables = {name: bench.load("results/g", name, superseded=True) for name in ("results", "scores", "history")}
    cli("clean", "results/g", "--superseded")
    assert not gone.exists()
    assert all(path.exists() for path in [*others, Path("archive/000000008.safetensors")])
    assert [path.name for path in annotated.iterdir()] == ["notes.txt"]
    run()
    for name, table in tables.items():
        assert_same(bench.load("results/g", name, superseded=True)[table.columns], table)


def test_a_running_grid_is_left_alone(monkeypatch):
    row = run().iloc[0]
    before = files()
    for lock in (in_use(Path("results/g")), RunFolder.of(Path("results/g"), row.run_id).lock()):
        with lock:
            assert "a grid is running there" in cli("clean", "results/g", "--checkpoints").output
    assert files() == before
    seen = []
    monkeypatch.setattr("bench.schedule.dispatch.run_local", lambda *_: seen.append(cli("clean", "results/g")) or 0)
    run(seeds=1)
    assert seen[0].exit_code == 2
