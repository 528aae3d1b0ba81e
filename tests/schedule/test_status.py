import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import cli, folder_of, grid, run, variant_file

from bench.store.plan import Plan
from bench.store.record import Heartbeat
from bench.store.run_folder import RunFolder
from bench.store.status import RunStatus, seconds_left


def add_waiting(name, **keys):
    """Plan more runs, and do none."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bench.schedule.dispatch.run_local", lambda *_: 0)
        run(name, **keys)


def test_status_counts_each_state_and_needs_no_torch(in_process):
    variant_file("nan.py", "def g_loss(self, nets, batch):\n    return Loss(batch.fake.sum() / 0)")
    variant_file("raises.py", "def g_loss(self, nets, batch):\n    raise ValueError('oops')")
    failed = run(variants="[nsgan, ./nan.py, ./raises.py]").iloc[2]
    add_waiting(
        "g",
        variants="[nsgan, ./nan.py, ./raises.py, gan, wgan-gp]",
        epochs=2,
        train="{width: 4, latent: 8, d_steps: 1}",
    )
    results = Path("results/g")
    with RunFolder.of(results, Plan.read(results).runs[3].run_id).lock():
        code = "import sys; sys.modules['torch'] = None; from bench.cli import main; main(['status'])"
        lines = subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.splitlines()
    assert lines[:4] == [
        "Results: results/g (the newest)",
        "Runs: 5; 1 done, 1 diverged, 1 running, 1 waiting, 1 failed",
        "running   gan on fashion-mini, batch 16, seed 0: update 0 of 8",
        f"failed    raises on fashion-mini, batch 16, seed 0: oops; log: {folder_of('g', failed).log}",
    ]
    assert lines[4].startswith("Time left: about 0:00:")
    assert cli("status", "results").exit_code == 2


def test_time_left_follows_the_pace_of_the_running_runs(in_process):
    add_waiting("g", epochs=1000, seeds=[0, 1, 2, 3], evaluate="{metrics: []}")
    results = Path("results/g")
    runs = Plan.read(results).runs
    assert seconds_left([RunStatus.of(each, results).pace() for each in runs]) is None
    first, second = (RunFolder.of(results, each.run_id) for each in runs[:2])
    with first.lock(), second.lock():
        for folder in (first, second):
            folder.heartbeat.write_text(Heartbeat(start=1000, d_steps=2000, seconds=100).model_dump_json())
        # Of 4 x 4,000 updates, 12,000 remain, and two runs do 20 a second.
        assert seconds_left([RunStatus.of(each, results).pace() for each in runs]) == pytest.approx(600, rel=0.02)


def test_a_short_form_of_the_fault_injection():
    script = Path(__file__).parents[2] / "benchmarks" / "faults.py"
    result = subprocess.run([sys.executable, script, "--faults", "4", "--seed", "1"], capture_output=True, text=True)
    assert (result.returncode, result.stdout[:9]) == (0, "Faults: 4"), result.stderr


@pytest.mark.parametrize(
    ("cluster", "options", "message"),
    [
        ("{time_limit: '12:00'}", [], "g.yaml:7: time_limit: should be like '90 min'"),
        ('{partition: "a\\n#SBATCH"}', [], "g.yaml:7: partition"),
        ("{gpu: 1}", [], "did you mean 'gpus'"),
        ("{cpus: 2}", ["--threads", 4], "needs cpus: 4"),
        ("{gpus: 1}", ["--devices", "0,1"], "slurm hands out the GPUs"),
        ("{gpus: 1}", ["--runs-per-device", 2], "only Ray's GPUs"),
    ],
)
def test_bad_cluster_settings(cluster, options, message):
    result = cli("run", "--grid", grid(cluster=cluster), "--backend", "slurm", "--dry-run", *options)
    assert result.exit_code == 2
    assert message in result.output


@pytest.mark.parametrize(
    ("text", "minutes"), [("90 min", 90), ("1.5h", 90), ("2 Days", 2880), ("12:00:00", 720), ("1-01:01:01", 1502)]
)
def test_time_limits(text, minutes):
    from bench.grid.file import read_grid

    assert read_grid(grid(cluster=f"{{time_limit: '{text}'}}")).cluster.time_limit == minutes


@pytest.mark.parametrize("training", [True, False])
def test_status_shows_a_stall_in_training_and_none_in_a_long_score(training, in_process):
    add_waiting("g")
    folder = RunFolder.of(Path("results/g"), Plan.read(Path("results/g")).runs[0].run_id)
    with folder.lock():
        folder.heartbeat.write_text(Heartbeat(start=0, d_steps=2, seconds=1, training=training).model_dump_json())
        os.utime(folder.heartbeat, (time.time() - 3600,) * 2)
        assert ("update 2 of 8; STALLED? No update for 1:00:" in cli("status").output) == training
