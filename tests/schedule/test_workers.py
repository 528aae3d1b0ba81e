"""The scheduler with real worker processes."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from support import BENCH, cli, grid, variant_file, wait_for

import bench

CPU = "--devices", "cpu", "--threads", 1, "--runs-per-device", 2


def faulty(name, line):
    body = f"""
    def g_loss(self, nets, batch):
        if not os.path.exists("mended"):
            {line}
        return super().g_loss(nets, batch)
    """
    return variant_file(f"{name}.py", body)


def test_every_kind_of_failure_is_shown_recorded_and_tried_again():
    faulty("raises", "raise KeyError('oops')")
    faulty("memory", "torch.empty(2**50)")
    faulty("killed", "os.kill(os.getpid(), 9)")
    faulty("nan", "print('noise'); return Loss(batch.fake.sum() / 0)")
    path = grid(variants="[gan, ./raises.py, ./killed.py, nsgan, ./memory.py, ./nan.py, dcgan]")
    result = cli("run", "--grid", path, *CPU)
    rows = bench.load("results/g").set_index("variant")
    assert result.exit_code == 1
    assert rows.status.tolist() == ["ok", "failed", "failed", "ok", "failed", "diverged", "ok"]
    for name, cause in {"raises": "KeyError: 'oops'", "killed": "killed by SIGKILL", "memory": "allocate"}.items():
        assert cause in rows.error[name]
        assert (
            f"{rows.error[name]}; log: {Path('results/g/runs', rows.run_id[name], 'log.txt').resolve()}"
            in result.output
        )
    assert "Traceback" in Path("results/g/runs", rows.run_id["raises"], "log.txt").read_text()
    assert "\x1b" not in result.output
    Path("mended").touch()
    again = cli("run", "--grid", path, *CPU)
    assert (again.exit_code, "4 done, 3 to do" in again.output) == (0, True)
    assert bench.load("results/g").status.value_counts().to_dict() == {"ok": 6, "diverged": 1}


def test_fail_fast_stops_at_the_first_failure():
    faulty("raises", "raise KeyError('oops')")
    result = cli("run", "--grid", grid(variants="./raises.py", seeds=[0, 1, 2]), "--fail-fast", *CPU[:-1], 1)
    assert result.exit_code == 1
    assert bench.load("results/g").status.tolist() == ["failed"]


def is_alive(pid):
    return subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()[:1] not in (
        "",
        "Z",
    )


@pytest.mark.parametrize(("number", "runs"), [(signal.SIGINT, 2), (signal.SIGTERM, 1), (signal.SIGKILL, 1)])
def test_no_worker_outlives_the_launcher(number, runs):
    faulty("slow", "open(f'{os.getpid()}.pid', 'w').close(); time.sleep(600)")
    command = [*BENCH, "run", "--grid", grid(variants="./slow.py", seeds=[*range(runs)]), *map(str, CPU)]
    # A shell starts background jobs with SIGINT ignored, and children inherit that.
    launcher = subprocess.Popen(
        command, stdout=-1, stderr=-1, text=True, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    )
    wait_for(lambda: len(list(Path().glob("*.pid"))) == runs)
    os.kill(launcher.pid, number)
    assert "Traceback" not in launcher.communicate(timeout=60)[1]
    assert launcher.returncode == (-9 if number == signal.SIGKILL else 128 + number)
    wait_for(lambda: not any(is_alive(path.stem) for path in Path().glob("*.pid")))
    assert bench.load("results/g").empty


def test_two_commands_on_one_folder_train_each_run_once_in_workers_that_live_on():
    variant_file(
        "counted.py",
        "def networks(self, family):\n    print('worker', os.getpid())\n    return super().networks(family)",
    )
    command = [
        *BENCH,
        "run",
        "--grid",
        grid(variants="./counted.py", seeds=list(range(6)), epochs=10),
        *map(str, CPU[:-1]),
        "1",
    ]
    assert [
        launcher.wait() for launcher in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    ] == [0, 0]
    logs = [path.read_text() for path in Path("results/g/runs").glob("*/log.txt")]
    assert [log.count("checkpoint at update 40") for log in logs] == [1] * 6
    assert len({line for log in logs for line in log.splitlines() if line.startswith("worker")}) <= 2
    assert bench.load("results/g").seed.tolist() == list(range(6))


def test_a_run_that_hangs_is_ended_and_frees_its_slot():
    faulty("hangs", "time.sleep(600)")
    result = cli("run", "--grid", grid(variants="[./hangs.py, nsgan]"), "--stall-seconds", 8, *CPU[:-1], 1)
    rows = bench.load("results/g")
    assert (result.exit_code, rows.status.tolist()) == (1, ["failed", "ok"])
    assert rows.error[0].startswith("stalled: no update for 0:00:08")
    assert 'hangs.py", line' in Path("results/g/runs", rows.run_id[0], "stall.txt").read_text()
