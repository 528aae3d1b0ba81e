"""One grid gives the same numbers on every back end, whatever happens to its jobs."""

import signal
import subprocess
from pathlib import Path

import pandas as pd
import torch
from support import BENCH, TIMES, cli, grid, variant_file, wait_for

import bench

HELD = """
def after_epoch(self, nets, epochs):
    mark = f"{FOLDER}/held-{torch.initial_seed()}"
    if epochs == 2 and os.path.exists(f"{FOLDER}/hold") and not os.path.exists(mark):
        open(mark, "w").write("_".join(os.environ.get(f"SLURM_ARRAY_{part}_ID", "") for part in ("JOB", "TASK")))
        time.sleep(600)
"""


def study(**keys):
    """Once there is a file `hold`, each seed of the user's variant hangs once, in its second epoch."""
    variant_file("held.py", HELD.replace("{FOLDER}", str(Path.cwd())))
    evaluate = "{features: classifier, samples: 100, metrics: [fid, sfd]}"
    return grid(**{"variants": "[./held.py, began]", "epochs": [1, 3], "seeds": [0, 1], "evaluate": evaluate} | keys)


def start(path, backend, *options):
    command = [*BENCH, "run", "--grid", path, "--backend", backend, "--out", backend, "--threads", "1", *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(launcher, status=0):
    output = launcher.communicate(timeout=400)[0]
    assert launcher.returncode == status, output
    return output


def held_job(seed):
    wait_for(lambda: Path(f"held-{seed}").exists() and Path(f"held-{seed}").read_text())
    return Path(f"held-{seed}").read_text()


def queue():
    return subprocess.run(["squeue", "--noheader"], capture_output=True, text=True, check=True).stdout


def assert_equal_to_local(backend, resumed):
    for table in ("results", "scores", "history"):
        frames = [bench.load(folder, table) for folder in ("local", backend)]
        pd.testing.assert_frame_equal(
            *(f.drop(columns=[*TIMES, "runs_per_device"], errors="ignore") for f in frames), check_exact=True
        )
    assert bench.load(backend).status.tolist() == ["ok"] * 8
    assert sum("resumed at update 4" in log.read_text() for log in Path(backend).glob("runs/*/log.txt")) == resumed


def test_slurm_equals_local_after_a_requeue_and_a_timeout(slurm):
    path = study(cluster="{gpus: 0, partition: main, time_limit: 2 min, memory_gb: 1.5, sbatch: {comment: test}}")
    finish(start(path, "local"))
    Path("hold").touch()
    launcher = start(path, "slurm")
    preempted, _ = held_job(0), held_job(1)
    assert "2 running, 2 waiting" in cli("status", "slurm").output
    subprocess.run(["scontrol", "requeue", preempted], check=True)
    finish(launcher)
    assert any("this job is timed-out" in log.read_text() for log in Path("slurm").glob("runs/*/log.txt"))
    assert_equal_to_local("slurm", resumed=2)


def test_slurm_shows_failures_and_cancels_its_jobs_when_stopped(slurm):
    assert "Slurm refused the jobs" in finish(start(study(cluster="{partition: absent}"), "slurm"), status=2)
    variant_file("raises.py", "def g_loss(self, nets, batch):\n    raise KeyError('oops')")
    Path("hold").touch()
    launcher = start(study(variants="[./raises.py, ./held.py]"), "slurm", "--devices", "cpu")
    cancelled, _ = held_job(0), held_job(1)
    subprocess.run(["scancel", cancelled], check=True)
    wait_for(lambda: "3 failed" in cli("status", "slurm").output)
    launcher.send_signal(signal.SIGTERM)
    output = finish(launcher, status=143)
    assert "KeyError: 'oops'; log:" in output
    assert "ended before its run did" in output
    wait_for(lambda: not queue())


def test_slurm_runs_replicas_as_the_tasks_of_one_job(slurm):
    path = grid(variants="[{name: nsgan, replicas: 2}, lsgan]", cluster="{gpus: 0, memory_gb: 1.5}")
    for backend in ("local", "slurm"):
        finish(start(path, backend))
    local, remote = (bench.load(folder) for folder in ("local", "slurm"))
    assert remote.device.str.startswith("2 x ").tolist() == [True, False]
    assert remote.sfd.tolist() == local.sfd.tolist()


def test_ray_equals_local_after_a_node_is_stopped(ray_cluster):
    doomed = ray_cluster.add_node(num_cpus=2)
    path = study(cluster=f"{{gpus: 0, address: '{ray_cluster.address}'}}")
    finish(start(path, "local"))
    Path("hold").touch()
    launcher = start(path, "ray")
    held_job(0), held_job(1)
    ray_cluster.remove_node(doomed, allow_graceful=False)
    ray_cluster.add_node(num_cpus=2)
    finish(launcher)
    assert_equal_to_local("ray", resumed=2)


def test_ray_asks_for_a_gpu_and_waits_for_a_node_that_has_one(ray_cluster):
    """Where the node's GPU is only declared, the run gets there and fails for lack of CUDA."""
    ray_cluster.add_node(num_cpus=1)
    launcher = start(grid(cluster=f"{{address: '{ray_cluster.address}'}}"), "ray")
    assert any("Waiting for a node with CPU: 1, GPU: 1" in line for line in iter(launcher.stdout.readline, ""))
    assert "1 waiting" in cli("status", "ray").output
    ray_cluster.add_node(num_cpus=1, num_gpus=1)
    finish(launcher, status=0 if torch.cuda.is_available() else 1)
    row = bench.load("ray").iloc[0]
    assert row.execution == "graph" if torch.cuda.is_available() else "NVIDIA" in row.error or "CUDA" in row.error
