"""Lengths in images and seconds, and the evaluation at a budget that all rivals reach."""

import itertools
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, counting_updates, generator_of, grid, run, same_tensors, variant_file

import bench
from bench.grid.lengths import shared_stops
from bench.plugins.variant import Phase
from bench.runner import stopwatch
from bench.train.ticks import Ticks
from bench.train.trainer import Trainer

pytestmark = pytest.mark.usefixtures("in_process")
RIVALS = {"variants": "[nsgan, {name: nsgan, label: slow, d_steps: 4}]"}


def evaluated(column):
    scores = bench.load("results/g", "scores")
    return {arm: sorted(set(rows[column])) for arm, rows in scores.groupby("variant_arm")}


@pytest.fixture
def tick_of_a_second():
    """The clock moves only when a run trains."""
    now, train = [0.0], Trainer.train

    def slow(self, until, *arguments):
        now[0] += until - self.d_steps
        return train(self, until, *arguments)

    with mock.patch.object(Trainer, "train", slow), mock.patch.object(stopwatch, "time") as clock:
        clock.perf_counter = clock.thread_time = clock.monotonic = lambda: now[0]
        yield


def test_images_round_up_to_a_batch():
    results = run(epochs=None, images="[33, 1e2]", evaluate="{metrics: [sfd], samples: 64, every: 40 images}")
    assert results[["images", "images_seen", "d_steps"]].values.tolist() == [[33, 48, 3], [100, 112, 7]]
    assert evaluated("d_steps") == {"nsgan": [3, 5, 7]}


def test_a_row_by_seconds_equals_a_run_of_that_length(tick_of_a_second):
    timed = run(epochs=None, seconds="[2.5, 11]", evaluate="{metrics: [sfd], samples: 64, every: 5 seconds}")
    assert timed[["seconds", "d_steps", "train_seconds"]].values.tolist() == [[2.5, 3, 3], [11, 11, 11]]
    assert evaluated("d_steps") == {"nsgan": [3, 5, 10, 11]}
    counted = run("h", epochs=None, steps="[3, 11]")
    assert timed.sfd.tolist() == counted.sfd.tolist()
    assert timed.epochs.tolist() == counted.epochs.tolist()
    assert same_tensors(generator_of("g", timed.iloc[1]), generator_of("h", counted.iloc[1]))


def test_a_grid_by_seconds_goes_on_and_keeps_its_earlier_rows(tick_of_a_second):
    run(epochs=None, seconds=4)
    with counting_updates() as made:
        assert run(epochs=None, seconds=4).d_steps.tolist() == [4]
        assert run(epochs=None, seconds=6).d_steps.tolist() == [6]
    assert made == [4, 5]
    assert run(epochs=None, seconds=2).d_steps.tolist() == [2]
    assert sorted(bench.load("results/g", superseded=True).seconds) == [2, 4, 6]
    assert "1 done" in cli("status", "results/g").output
    assert cli("rescore", "results/g", "--metrics", "jsd").exit_code == 0
    assert bench.load("results/g").jsd.notna().all()


def test_a_divergence_counts_only_for_the_times_after_it(tick_of_a_second):
    body = """
        def __init__(self):
            super().__init__()
            self.register_buffer("count", torch.zeros(()))
        def after_d_step(self, nets, loss):
            self.count += 1
        def g_loss(self, nets, batch):
            return Loss(super().g_loss(nets, batch).value + (5 - self.count).log())
    """
    keys = {"variants": f"./{variant_file('late.py', body)}", "epochs": None}
    assert run(seconds="[8, 20]", **keys).status.tolist() == ["diverged"] * 2
    assert run(seconds="[3, 8, 30]", **keys).status.tolist() == ["ok", "diverged", "diverged"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"evaluate": "{every: 2 seconds}"}, "a grid by epochs cannot be evaluated by seconds"),
        ({"evaluate": "{every: 1.5 epochs}"}, "every: should be a valid integer"),
        ({"evaluate": "{every: 1.5.1 steps}"}, "'1.5.1' is no number"),
        ({"epochs": None, "seconds": 1, "evaluate": "{every: 2 steps}"}, "give both in seconds"),
        ({"epochs": None, "seconds": 1, "train": "{decay: linear, decay_steps: 9}"}, "after its rate has reached 0"),
        ({"epochs": None, "images": 0}, "images: should be greater than 0"),
    ],
)
def test_budgets_that_cannot_work_are_refused(keys, message):
    assert message in cli("run", "--grid", grid(**keys), "--dry-run").output


def test_a_grid_by_epochs_adds_an_evaluation_at_equal_updates():
    assert "Also evaluated: 1 runs at 2 generator updates" in cli("run", "--grid", grid(**RIVALS), "--dry-run").output
    results = run(**RIVALS)
    assert results.g_steps.tolist() == [8, 2]
    assert evaluated("g_steps") == {"nsgan": [2, 8], "slow": [2]}
    assert results.sfd[0] == run("alone").sfd[0]


def test_a_grid_by_steps_adds_one_at_equal_images():
    run(epochs=None, steps=2, **RIVALS)
    assert evaluated("images_seen") == {"nsgan": [32], "slow": [32, 128]}


def test_a_finished_run_trains_again_for_it_only_when_asked():
    run()
    with counting_updates() as made:
        output = cli("run", "--grid", grid(**RIVALS)).output
    assert "1 finished runs have no evaluation at 2 generator updates" in output
    assert made == list(range(8))
    assert evaluated("g_steps") == {"nsgan": [8], "slow": [2]}
    with counting_updates() as made:
        run(evaluate="{metrics: [sfd], samples: 64, equal_budgets: true}", **RIVALS)
    assert set(made) <= set(range(8))
    assert evaluated("g_steps") == {"nsgan": [2, 8], "slow": [2]}
    run(evaluate="{metrics: [sfd], samples: 64, equal_budgets: false}", **RIVALS)
    assert evaluated("g_steps") == {"nsgan": [8], "slow": [2]}


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 9)), min_size=1, max_size=4), st.integers(15, 99))
def test_the_shared_stop_has_the_most_updates_that_all_make(arms, end):
    ticks = [Ticks([Phase(None, ("d",), critic), Phase(None, ("g",))], head_start) for critic, head_start in arms]
    stops = shared_stops("epochs", list(zip(ticks, itertools.repeat(end))))
    assert max(stops) == end
    assert len({each.g_steps(stop) for each, stop in zip(ticks, stops, strict=True)}) == 1
