import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from published import publish
from support import cli, clothes, folder_of, grid, image_folder, run

import bench
from bench import InputError
from bench.grid.shipped import find_grid
from bench.metrics.features import classifier
from bench.metrics.features.extractor import threads

pytestmark = pytest.mark.usefixtures("in_process")
FID = "{features: classifier, samples: 64}"


def test_a_dry_run_shows_what_is_done_and_changes_nothing():
    first = cli("run", "--grid", grid(), "--dry-run")
    assert first.output.startswith("Grid: g.yaml\n")
    assert "64 28x28 grey images (0..255), 1,000 held out; classes (10)" in first.output
    assert not Path("results").exists()
    run()
    lines = cli("run", "--grid", grid(seeds=[0, 1]), "--dry-run").output
    assert re.search(r"done .* seed 0.*\nwaiting .* seed 1.*\nRuns: 2 .* 1 done, 1 to do", lines)


def test_the_full_grid_is_planned_without_a_download(server):
    output = cli("run", "--grid", "full.yaml", "--dry-run").output
    assert output.splitlines()[0] == f"Grid: {find_grid('full.yaml')}"
    epoch = sum(count // size * size for count in (60_000, 60_000, 50_000, 162_770) for size in (16, 32, 64, 128))
    assert f"Runs: 640 (2,560 rows, {8 * 5 * 40 * epoch:,} training images in all)" in output
    assert "To download: 1,729 MB" in output
    assert server.requests == []


def test_the_full_grid_shortened_is_fetched_run_offline_and_reported(served_inception, server, monkeypatch):
    for name in ("mnist", "kannada-mnist", "cifar10", "celeba"):
        publish(server, monkeypatch, name)
    text = find_grid("full.yaml").read_text()
    shorter = {"variants": "wgan-gp", "batch_sizes": 8, "epochs": 1, "seeds": 0}
    for key, value in shorter.items():
        text = re.sub(f"(?m)^{key}: .*", f"{key}: {value}", text)
    Path("full.yaml").write_text(text.replace("samples: 10000", "samples: 3") + "train: {width: 2}\n")
    assert cli("fetch", "--grid", "full.yaml").exit_code == 0
    server.requests.clear()
    assert cli("run", "--grid", "full.yaml", "--devices", "cpu").exit_code == 0
    results = pd.read_parquet("results/full/results.parquet")
    assert (len(results), set(results.status), set(results.fid_features)) == (4, {"ok"}, {"inception"})
    assert results[["fid", "kid", "fid_floor", "copies", "d_auc"]].notna().all(axis=None)
    assert server.requests == []
    assert re.search(r"Variant +Batch +Length +mnist +kannada-mnist +cifar10 +celeba", cli("report").output)


def test_missing_or_truncated_weights_stop_a_grid_before_it_trains(server, stand_in_weights):
    missing = cli("run", "--grid", grid(evaluate=None))
    assert missing.exit_code == 2
    assert re.search("could not download .*place the file by hand at .*6726825d.pth", missing.output)
    Path("cut.pth").write_bytes(stand_in_weights.read_bytes()[:9000])
    cut = cli("run", "--grid", grid(evaluate="{weights: cut.pth}"))
    assert (cut.exit_code, "truncated" in cut.output) == (2, True)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--grid", "quik.yaml"], "did you mean 'quick.yaml'"),
        (["report"], "no results under"),
        (["report", "."], "holds no results"),
        (["rescore", "."], "not a folder that `bench run` wrote"),
        (["sample", ".", "-n", 1, "--out", "x"], "not a run's folder"),
        (["score", "a", "b"], "no such file or folder"),
        (["score", "a", "b", "--metrics", "fdi"], "did you mean 'fid'"),
    ],
)
def test_bad_input_exits_with_status_2(arguments, message):
    result = cli(*arguments)
    assert (result.exit_code, message in result.output) == (2, True)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("variants", "penalty: 10"),
        ("datasets", "celeba"),
        ("architectures", "infogan"),
        ("metrics", "kid"),
        ("grids", "full.yaml"),
    ],
)
def test_list(kind, name):
    assert name in cli("list", kind).output


def test_threads_are_fixed_when_a_folder_is_made():
    run()
    assert "threads per run: 1" in cli("run", "--grid", "g.yaml").output
    assert "begun with --threads 1" in cli("run", "--grid", "g.yaml", "--threads", 2).output


def test_sample_writes_the_images_that_a_run_was_scored_on(classifier_weights):
    (row,) = run(
        datasets="fashion-mini", batch_sizes=256, epochs=1, evaluate="{features: classifier, samples: 5000}"
    ).itertuples()
    command = "sample", folder_of("g", row).path, "-n", 5000, "--out", "fakes"
    assert cli(*command).exit_code == 0
    scored = json.loads(cli("score", "fashion-mini", "fakes", "--features", "classifier", "--json").stdout)
    assert scored["fid"] == pytest.approx(row.fid, rel=1e-5)
    assert scored["protocol"]["weights"] == row.fid_weights
    assert "is not empty" in cli(*command).output


def test_one_generator_scores_the_same_under_any_training_batch_size():
    small, large = run(datasets="{name: fashion-mini, limit: 256}", batch_sizes=[2, 256], epochs=1).itertuples()
    shutil.copy(folder_of("g", small).generator(128), folder_of("g", large).generator(1))
    cli("rescore", "results/g", "--features", "classifier", "--metrics", "fid")
    values = bench.load("results/g", "scores").query("metric == 'fid'").value
    assert (len(values), values.nunique()) == (2, 1)


def test_rescore_adds_scores_and_keeps_the_earlier_ones(monkeypatch):
    before = run(evaluate=FID, epochs=[1, 2])
    monkeypatch.setattr("bench.runner.run.TrainingRun", None)
    assert cli("rescore", "results/g", "--metrics", "kid,precision,is,class_coverage").exit_code == 0
    assert cli("rescore", "results/g", "--samples", 32).exit_code == 0
    after, scores = pd.read_parquet("results/g/results.parquet"), pd.read_parquet("results/g/scores.parquet")
    assert after[["kid", "sample_precision", "is", "class_coverage"]].notna().all(axis=None)
    assert after[["fid", "fid_samples", "precision"]].equals(before[["fid", "fid_samples", "precision"]])
    assert scores.query("metric == 'fid'").samples.tolist() == [64, 32, 64, 32]
    assert "Scoring 0 runs" in cli("rescore", "results/g", "--samples", 32).output


def test_rescore_can_keep_to_the_final_rows_of_one_batch_size():
    run(epochs=[1, 2], batch_sizes=[16, 32], tune="{trials: 2, ranges: {lr: [1e-3]}}", evaluate=FID)
    assert cli("rescore", "results/g", "--metrics", "emd", "--final", "--batch-size", 32).exit_code == 0
    scores = bench.load("results/g", "scores").query("metric == 'emd'")
    assert scores[["role", "batch_size", "epochs"]].to_numpy().tolist() == [["winner", 32, 2]]
    assert "has no batch size 8; it has 16, 32" in cli("rescore", "results/g", "--batch-size", 8).output


def test_a_run_never_replaces_tables_that_came_without_their_runs():
    run()
    shutil.copytree("results/g", "kept", ignore=shutil.ignore_patterns("runs", "plan.json"))
    assert "would be lost" in cli("run", "--grid", grid(epochs=1), "--out", "kept").output
    assert bench.load("kept").epochs.tolist() == [2]


def test_rescore_prepares_the_data_again_and_refuses_changed_data(empty_cache):
    image_folder("mine", clothes()[0][:40])
    run(datasets="./mine")
    shutil.rmtree(empty_cache)
    assert cli("rescore", "results/g", "--metrics", "emd").exit_code == 0
    shutil.rmtree(empty_cache)
    image_folder("mine", clothes()[0][40:80])
    assert "no longer the data" in cli("rescore", "results/g", "--metrics", "jsd").output


def test_changed_data_gets_new_reference_features(classifier_weights):
    def score():
        return bench.score("real", "fake", features="classifier", weights=classifier_weights)["fid"]

    image_folder("real", clothes()[0][:20])
    image_folder("fake", clothes()[0][20:40])
    assert score() > 1
    image_folder("real", clothes()[0][20:40])
    assert score() < 1e-4


def test_statistics_files_in_both_directions(stand_in_weights, classifier_weights):
    image_folder("real", clothes()[0][:5])
    image_folder("fake", clothes()[0][5:10])

    def score(*arguments):
        return cli("score", *arguments, "--weights", stand_in_weights, "--json")

    assert score("real", "ours.npz", "--save-stats").exit_code == 0
    assert "need a new file" in score("real", "ours.npz", "--save-stats").output
    with np.load("ours.npz") as ours:
        np.savez_compressed("theirs.npz", mu=ours["mu"], sigma=ours["sigma"])
    values = [
        json.loads(score(*pair).stdout)["fid"]
        for pair in (("real", "fake"), ("ours.npz", "fake"), ("fake", "theirs.npz"))
    ]
    assert values == pytest.approx([values[0]] * 3, rel=1e-5)
    assert "give only fid" in score("ours.npz", "fake", "--metrics", "kid").output
    for name in ("ours.npz", "theirs.npz"):
        assert "made with inception" in score(name, "fake", "--features", "inception-torchvision").output


def test_tensors_are_scored_and_floats_need_their_range():
    images = torch.from_numpy(clothes()[0][:50])
    assert bench.score(images / 127.5 - 1, images, metrics=["emd"], range=(-1, 1))["emd"] == 0
    with pytest.raises(InputError, match="floats need their range"):
        bench.score(images / 255, images, metrics=["emd"])


def test_images_of_mixed_sizes_are_not_resized_in_silence():
    image_folder("mixed", [clothes()[0][0], clothes()[0][1, :, :20, :20]])
    assert "differ in size" in cli("score", "mixed", "mixed", "--metrics", "emd").output
    assert "EMD: 0  (2 real, 2 fake)" in cli("score", "mixed", "mixed", "--metrics", "emd", "--size", 16).output


def test_the_classifier_is_announced_and_keeps_to_one_thread(empty_cache, monkeypatch):
    seen, loss = set(), classifier.cross_entropy
    monkeypatch.setattr(classifier, "cross_entropy", lambda *given: seen.add(torch.get_num_threads()) or loss(*given))
    monkeypatch.setattr(classifier, "STEPS", 5)
    image_folder("few", clothes()[0][:40], clothes()[1][:40] % 2)
    command = "run", "--grid", grid(datasets="./few", evaluate=FID), "--threads", 1
    with threads(2):
        assert "a classifier for the scores on few is trained" in cli(*command).output
    assert seen == {1}
    assert "classifier" not in cli(*command[:2], grid(datasets="./few", evaluate=FID, epochs=3), "--dry-run").output


def test_score_and_sample_take_a_thread_count(monkeypatch):
    (row,), counts = run().itertuples(), []
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    assert cli("sample", folder_of("g", row).path, "-n", 2, "--out", "fake", "--threads", 3).exit_code == 0
    assert cli("score", "fake", "fake", "--metrics", "emd", "--threads", 5).exit_code == 0
    assert counts == [3, 5]
