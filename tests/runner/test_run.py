"""The rules of measurement, through whole runs."""

import errno
import time
from pathlib import Path

import pandas as pd
import pytest
from support import (
    CPU,
    assert_same,
    clothes,
    counting_updates,
    folder_of,
    generator_of,
    image_folder,
    run,
    same_tensors,
    variant_file,
)

import bench
from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.runner import checkpoints, training
from bench.runner.evaluator import Monitor

pytestmark = pytest.mark.usefixtures("in_process")
FID = "{features: classifier, samples: 100%s}"


def test_each_length_equals_a_run_of_that_length_alone():
    keys = {"variants": "[wgan-gp, began, veegan]", "evaluate": FID % ""}
    together = run("together", epochs="[2, 3, 4]", **keys)
    for epochs in (3, 4):
        assert_same(together[together.epochs == epochs], run(f"alone{epochs}", epochs=epochs, **keys))


def test_evaluating_every_epoch_changes_no_weight():
    keys = {"variants": "[dcgan, veegan, {name: began, d_norm: spectral}]", "epochs": 3}
    often, once = run("often", evaluate="{metrics: [sfd], samples: 64, every: 1 epoch}", **keys), run("once", **keys)
    for first, second in zip(often.itertuples(), once.itertuples(), strict=True):
        assert same_tensors(generator_of("often", first), generator_of("once", second))


def test_raising_epochs_continues_and_a_shorter_length_is_added_without_loss():
    keys = {"variants": "[wgan, began]", "evaluate": "{metrics: [sfd], samples: 64, equal_budgets: false}"}
    run(epochs=2, **keys)
    with counting_updates() as made:
        continued = run(epochs="[2, 4]", **keys)
    assert made == [*range(8, 16)] * 2
    assert_same(continued, run("whole", epochs="[2, 4]", **keys))
    assert_same(bench.load("results/g", "history"), bench.load("results/whole", "history"))
    assert_same(run(epochs="[2, 3, 4]", **keys), run("three", epochs="[2, 3, 4]", **keys))
    assert bench.load("results/g", "history").d_steps.tolist() == [8, 12, 16] * 2
    assert_same(bench.load("results/g", "history"), bench.load("results/three", "history"))


def test_the_same_command_again_does_nothing(monkeypatch):
    first = run()
    monkeypatch.setattr("support.execute", None)
    pd.testing.assert_frame_equal(run(), first)


def test_other_evaluation_settings_score_again_without_training(monkeypatch):
    first = run(evaluate=FID % ", every: 1 epoch")
    monkeypatch.setattr("bench.runner.run.TrainingRun", None)
    second = run(evaluate="{features: classifier, samples: 50, every: 1 epoch}")
    assert (first.fid_samples[0], second.fid_samples[0], second.fid_real_samples[0]) == (100, 50, 50)
    assert second.train_seconds[0] == first.train_seconds[0]
    assert set(bench.load("results/g", "scores").samples) == {50, 100}


def test_fid_best_counts_the_periodic_evaluations_and_not_other_lengths():
    results = run(variants="{name: nsgan, lr: 0.02}", epochs="[1, 3, 5]", evaluate=FID % ", every: 2 epochs")
    fid = bench.load("results/g", "scores").query("metric == 'fid'").set_index("epochs").value
    assert results.fid_best.tolist() == [fid[1], min(fid[2], fid[3]), min(fid[2], fid[4], fid[5])]


def test_counts_with_65_images_and_with_fewer_batches_than_critic_steps():
    results = run(variants="[nsgan, wgan]", datasets="{name: fashion-mini, limit: 65}", batch_sizes=64, epochs=11)
    assert results[["d_steps", "g_steps", "images_seen"]].values.tolist() == [[11, 11, 704], [11, 2, 704]]


def test_forty_images_run_with_the_counts_really_used():
    image_folder("few", clothes()[0][:40], clothes()[1][:40] % 2)
    (row,) = run(datasets="./few", evaluate="{features: classifier}").itertuples()
    assert (row.status, row.fid_samples, row.fid_real_samples) == ("ok", 10_000, 36)


def test_a_sleep_inside_evaluation_is_not_training_time(monkeypatch):
    """The clock is made to jump by an hour in place of a real sleep."""
    slept, clock, accuracy = [], time.perf_counter, training.discriminator_accuracy
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + sum(slept))
    monkeypatch.setattr(
        training, "discriminator_accuracy", lambda *arguments: slept.append(3600) or accuracy(*arguments)
    )
    results = run(epochs="[1, 2]")
    assert (results.train_seconds + results.setup_seconds < 3600).all()
    assert results.eval_seconds.between(3600, 7200).all()


def test_a_nan_is_a_divergence_and_earlier_rows_stay_ok():
    body = """
    def __init__(self):
        super().__init__()
        self.register_buffer("left", torch.tensor(5.5))

    def g_loss(self, nets, batch):
        self.left -= 1
        return Loss(super().g_loss(nets, batch).value + self.left.sqrt())
    """
    variant_file("nan.py", body)
    results = run(variants="[./nan.py, nsgan]", epochs="[1, 2, 3]")
    assert results.status.tolist() == ["ok", "diverged", "diverged", "ok", "ok", "ok"]
    assert results.error[1] == "g_loss became NaN or infinite at discriminator update 6"
    assert results.sfd.isna().tolist() == [False, True, True, False, False, False]


def test_an_edited_variant_is_a_new_run_and_never_one_more_seed():
    variant_file("mine.py", "a = 1")
    first = run(variants="./mine.py")
    variant_file("mine.py", "a = 2")
    second = run(variants="./mine.py")
    assert len(second) == 1
    assert second.run_id[0] != first.run_id[0]
    assert len(list(Path("results/g/runs").iterdir())) == 2


def test_a_truncated_checkpoint_gives_way_to_the_one_before(caplog):
    (row, _) = run(epochs="[1, 2]").itertuples()
    newest = max(folder_of("g", row).checkpoints.iterdir())
    newest.write_bytes(newest.read_bytes()[:-100])
    with counting_updates() as made:
        resumed = run(epochs="[1, 2, 4]")
    assert made == [*range(4, 16)]
    assert_same(resumed, run("whole", epochs="[1, 2, 4]"))
    assert sorted(path.stem for path in folder_of("g", row).checkpoints.iterdir()) == ["000000004", "000000016"]


def test_a_full_disk_fails_the_run_and_loses_nothing(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    run(epochs=1)
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save", full)
        broken = run(epochs="[1, 2]")
    assert broken.status.tolist() == ["ok", "failed"]
    assert "No space left" in broken.error[1]
    with counting_updates() as made:
        resumed = run(epochs="[1, 2]")
    assert made == [*range(4, 8)]
    assert_same(resumed, run("whole", epochs="[1, 2]"))


def test_history_holds_losses_accuracy_k_and_distances():
    results = run(
        variants="[nsgan, began]",
        datasets="[{name: fashion-mini, limit: 3200, size: 8}, {name: ring8, limit: 3200}]",
        batch_sizes=128,
        epochs=6,
    )
    history = bench.load("results/g", "history")
    assert history.groupby("run_id").d_steps.agg(list).tolist() == [[25, 50, 75, 100, 125, 150]] * 4
    assert history[["d_loss", "g_loss", "d_accuracy_real", "d_accuracy_fake"]].notna().all(axis=None)
    assert (history.k.notna() == (history.variant == "began")).all()
    assert (history.sfd.notna() == (history.dataset == "fashion-mini")).all()
    assert (history.modes.notna() == (history.dataset == "ring8")).all()
    assert results.never_diverse.notna().tolist() == [True, True, False, False]


def test_a_gan_learns():
    results = run(
        variants="{name: dcgan, lr: 1e-3, width: 8}",
        datasets="fashion-mini",
        batch_sizes=32,
        epochs=None,
        steps="[1, 400]",
        evaluate=FID % "0",
    )
    assert results.fid[1] < results.fid[0] / 2


@pytest.mark.parametrize(
    ("spreads", "never_diverse"),
    [([None] * 9 + [0.5], None), ([None] * 4 + [0.5] * 6, False), ([None] * 4 + [0.01] * 6, None), ([0.01] * 10, True)],
)
def test_a_spread_that_an_earlier_release_did_not_record_is_not_read_as_zero(spreads, never_diverse):
    monitor = Monitor(prepare(DataSpec(name="fashion-mini")), CPU)
    history = [
        {"d_steps": step, "g_steps": step, "sfd": 1.0, "pixel_spread": each} for step, each in enumerate(spreads)
    ]
    assert monitor.collapse(history, 10).never_diverse is never_diverse
