"""One run in several processes."""

import ipaddress
import subprocess
import threading
from pathlib import Path
from unittest.mock import MagicMock

import psutil
import pytest
from support import BENCH, folder_of, generator_of, grid, same_tensors, variant_file, wait_for

import bench
from bench.errors import InputError
from bench.schedule import local
from bench.schedule.slots import Resources
from bench.schedule.task import Task

HELD = """
def after_epoch(self, nets, epochs):
    if epochs == 2 and os.path.exists("hold") and torch.distributed.get_rank() == 1:
        open(f"{os.getpid()}.pid", "w").close()
        time.sleep(600)
"""


def test_a_killed_replica_ends_its_peer_and_the_run_resumes_exactly():
    path = grid(variants=f"{{name: ./{variant_file('held.py', HELD)}, replicas: 2}}", epochs=[1, 3])
    command = [*BENCH, "run", "--grid", path, "--devices", "cpu", "--threads", "1"]
    whole = bench.run(path, out="results/whole", quiet=True, devices="cpu", threads=1)
    assert whole.device.str.startswith("2 x cpu").all()

    Path("hold").touch()
    launcher = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    wait_for(lambda: list(Path().glob("*.pid")))
    workers = [child for child in psutil.Process(launcher.pid).children() if "bench.schedule.worker" in child.cmdline()]
    listening = [each for worker in workers for each in worker.net_connections() if each.status == "LISTEN"]
    assert len(workers) == 2
    assert listening
    assert all(ipaddress.ip_address(each.laddr.ip).is_loopback for each in listening)
    psutil.Process(int(next(Path().glob("*.pid")).stem)).kill()
    assert "killed by SIGKILL" in launcher.communicate(timeout=60)[0]
    assert not any(worker.is_running() for worker in workers)

    Path("hold").unlink()
    resumed = bench.run(path, quiet=True, devices="cpu", threads=1)
    assert "resumed at update 4" in folder_of("g", resumed.iloc[1]).log.read_text()
    assert same_tensors(generator_of("whole", whole.iloc[1]), generator_of("g", resumed.iloc[1]))


def test_a_run_gets_a_gpu_for_each_replica_and_other_runs_fill_the_rest(monkeypatch):
    """The first wide run lasts until the narrow ones are done, which they can only be beside it."""
    teams, filled = {}, threading.Event()

    def run_together(team, job, progress):
        teams[job] = sorted(worker.gpu for worker in team)
        if {1, 2} <= teams.keys():
            filled.set()
        assert job != 9 or filled.wait(30)
        return None, team[0]

    monkeypatch.setattr(local, "Worker", lambda gpu, threads: MagicMock(gpu=gpu))
    monkeypatch.setattr(local, "run_together", run_together)
    monkeypatch.setattr(Task, "cost", lambda task: task.job)
    monkeypatch.setattr(Task, "replicas", property(lambda task: 1 + (task.job > 5)))
    tasks = [Task(None, length, None) for length in (1, 9, 8, 2)]
    assert local.run_local(tasks, Resources({0: "a", 1: "b", 2: "c"}, 1, 1), MagicMock(), False, list) == 0
    assert (teams[9], teams[2], teams[1], len(teams[8])) == (["a", "b"], ["c"], ["c"], 2)
    assert local.run_local(tasks, Resources({0: "a", 1: "b"}, 1, 2), MagicMock(), False, list) == 0
    assert teams[9] == teams[8] == ["a", "b"]


@pytest.mark.parametrize(
    ("resources", "message"),
    [(Resources({0: "a"}, 1, 4), "needs as many GPUs, and there are 1"), (Resources({}, 1, 1, "ray"), "or Slurm")],
)
def test_replicas_that_have_no_place_are_refused(resources, message):
    with pytest.raises(InputError, match=message):
        resources.check_replicas(2)
