import threading
import time
from unittest.mock import MagicMock

import pytest
import torch

from bench import InputError
from bench.schedule import local, slots
from bench.schedule.process import Worker
from bench.schedule.slots import Resources, choose_gpus
from bench.schedule.task import Task


@pytest.fixture
def gpus(monkeypatch):
    def install(listed, count, busy=()):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed) if listed is not None else monkeypatch.delenv(
            "CUDA_VISIBLE_DEVICES", raising=False
        )
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(slots, "gpu_processes", lambda index: ["1"] * (index in busy))
        monkeypatch.setattr(slots, "device_name", str)
        monkeypatch.setattr(slots, "cpu_count", lambda: 16)

    return install


@pytest.mark.parametrize(
    ("listed", "count", "expected"),
    [
        (None, 2, ["0", "1"]),
        ("2,5", 2, ["2", "5"]),
        ("GPU-8932f937", 1, ["GPU-8932f937"]),
        ("MIG-3c1b/1/0", 1, ["MIG-3c1b/1/0"]),
        ("1,-1,0", 1, ["1"]),
        ("NoDevFiles", 0, []),
        ("-1", 0, []),
        ("", 0, []),
    ],
)
def test_slots_stay_inside_the_inherited_list(listed, count, expected, gpus):
    gpus(listed, count)
    assert list(choose_gpus(None).values()) == expected


def test_devices_count_within_the_visible_ones_and_idle_ones_come_first(gpus):
    gpus("2,5", 2, busy=[0])
    assert choose_gpus(None) == choose_gpus("cuda:1") == {1: "5"}
    assert choose_gpus("0") == {0: "2"}
    assert choose_gpus("CPU") == {}
    with pytest.raises(InputError, match="numbered 0 to 1"):
        choose_gpus("5")


def test_cores_are_divided_among_runs(gpus):
    gpus("", 0)
    shapes = [
        Resources.of(None, runs, threads, None) for runs, threads in ((100, None), (4, None), (1, None), (100, 4))
    ]
    assert [(len(machine.slots), machine.threads) for machine in shapes] == [(16, 1), (4, 4), (2, 8), (4, 4)]
    gpus("2,5", 2)
    assert Resources.of(None, 100, None, 2).slots == ["2", "5", "2", "5"]


def test_each_worker_sees_one_gpu(monkeypatch):
    monkeypatch.setattr("subprocess.Popen", popen := MagicMock())
    for gpu in ("GPU-8932f937", None):
        Worker(gpu, 1).start()
    assert [call.kwargs["env"]["CUDA_VISIBLE_DEVICES"] for call in popen.call_args_list] == ["GPU-8932f937", ""]


def test_slots_are_leased_and_the_longest_run_goes_first(monkeypatch):
    """The long run lasts until all short ones are done, which they can only be on the other slot."""
    done, finished = {"a": [], "b": []}, threading.Event()

    def worker(gpu, threads):
        def run(job, progress):
            done[gpu].append(job)
            time.sleep(0.01)
            assert finished.wait(30) if job == 9 else True
            if sum(map(len, done.values())) == 4:
                finished.set()

        return MagicMock(gpu=gpu, run=run)

    monkeypatch.setattr(local, "Worker", worker)
    monkeypatch.setattr(Task, "cost", lambda task: task.job)
    monkeypatch.setattr(Task, "replicas", 1)
    tasks = [Task(None, length, None) for length in (1, 9, 3, 2)]
    assert local.run_local(tasks, Resources({0: "a", 1: "b"}, 1, 1), MagicMock(), False, list) == 0
    assert sorted(done.values()) == [[3, 2, 1], [9]]
