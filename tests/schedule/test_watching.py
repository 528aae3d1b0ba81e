"""What a user sees of a grid before and while it runs."""

import io
import os
import time
from pathlib import Path

import pytest
from rich.console import Console
from support import CPU, cli, grid, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import bench
from bench.runner import pulse
from bench.runner.run import execute
from bench.schedule import display
from bench.store.run_folder import RunFolder


def test_a_dry_run_fits_one_screen_and_lists_every_run_if_asked():
    keys = {"variants": f"{{name: nsgan, lr: {[n / 1000 for n in range(1, 30)]}}}", "seeds": [0, 1]}
    path = grid(datasets=f"{{name: ring8, limit: {list(range(20, 50))}}}", evaluate=None, **keys)
    lines = cli("run", "--grid", path, "--dry-run").output.splitlines()
    assert len(lines) <= 24
    assert {"Seeds (2): 0, 1", "Epochs (1): 2", "And 26 more data sets; see --list"} <= set(lines)
    assert sum(line.startswith("waiting") for line in cli("run", "--grid", path, "--list").output.splitlines()) == 1740
    assert not Path("results").exists()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_display_and_status_show_losses_the_latest_score_and_a_stall(is_terminal, monkeypatch):
    screen, statuses = io.StringIO(), []

    def backend(tasks, resources, shown, fail_fast, prepare):
        def stall(d_steps):
            shown.progress(tasks[0], d_steps)
            if d_steps == 8 and not statuses:
                folder = RunFolder(tasks[0].job.folder)
                os.utime(folder.heartbeat, (time.time() - 300,) * 2)
                wait_for(lambda: "STALLED? No update for 0:05" in screen.getvalue())
                with folder.lock():
                    statuses.append(cli("status").output)

        with shown:
            execute(tasks[0].job, CPU, stall)
        return 0

    console = Console(file=screen, force_terminal=is_terminal, width=250)
    monkeypatch.setattr(display, "plain_console", lambda quiet: console)
    monkeypatch.setattr("bench.schedule.dispatch.run_local", backend)
    for module, name in [(display, "LOOK_SECONDS"), (display, "HEARTBEAT_SECONDS"), (pulse, "HEARTBEAT_SECONDS")]:
        monkeypatch.setattr(module, name, 0.05 if module is display else 0)
    bench.run(grid(epochs=[1, 2]), devices="cpu", threads=1)
    history, first = bench.load("results/g", "history").iloc[-1], bench.load("results/g").sfd[0]
    line = f"update 8 of 8, d_loss {history.d_loss:.3g}, g_loss {history.g_loss:.3g}, SFD {first:.4g}; STALLED?"
    assert line in screen.getvalue()
    assert line in statuses[0]


def test_tensorboard_mirrors_each_point_once_also_of_runs_that_finished_without_it(in_process):
    variants = "{name: nsgan, label: ../mine}"
    cli("run", "--grid", grid(variants=variants, epochs=1))
    for epochs in ([1], [1, 2]):
        cli("run", "--grid", grid(variants=variants, epochs=epochs), "--track", "tensorboard")
        (place,) = Path("results/g/tensorboard").glob("fashion-mini/*mine/batch 16, seed 0, *")
        events, history = EventAccumulator(str(place)).Reload(), bench.load("results/g", "history")
        assert [each.step for each in events.Scalars("training/g_loss")] == history.d_steps.tolist()
        assert [each.value for each in events.Scalars("training/g_loss")] == pytest.approx(history.g_loss.tolist())
        scores = events.Scalars("scores/SFD, 64 samples, against train")
        assert [each.value for each in scores] == pytest.approx(bench.load("results/g").sfd.tolist())
        assert len(events.Images("samples")) == len(epochs)
    assert "unknown tracker 'wandb'" in cli("run", "--grid", grid(), "--track", "wandb").output
