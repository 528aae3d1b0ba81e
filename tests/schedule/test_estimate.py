"""`--estimate`. How close it comes is for benchmarks/estimates.py to show."""

import re
from pathlib import Path

import pytest
from support import CPU, cli, grid, run

from bench.files import write_text
from bench.schedule.probe import Timing, measure
from bench.store.plan import Plan

OPTIONS = "--devices", "cpu", "--threads", 1, "--runs-per-device", 2


def probing(monkeypatch, answer):
    probes = []

    def backend(tasks, *others):
        probes.extend(task.job for task in tasks)
        for task in tasks:
            answer(task.job)

    monkeypatch.setattr("bench.schedule.estimate.run_local", backend)
    return probes


def test_kinds_are_timed_once_and_their_costs_add_up(empty_cache, monkeypatch):
    def answer(probe):
        slow = probe.settings.spec.variant == "lsgan"
        training = Timing(setup=3, evaluation=1, ticks={0: 1, 4: 50 if slow else 2}, checkpoint=1000, generator=100)
        timing = Timing(evaluation=5, memory=10**9) if probe.measures else training
        write_text(probe.answer, timing.model_dump_json())

    probes = probing(monkeypatch, answer)
    keys = {"variants": "[{name: nsgan, lr: [0.1, 0.2]}, lsgan]", "epochs": [1, 2], "seeds": [0, 1]}
    output = cli("run", "--grid", grid(**keys), "--estimate", *OPTIONS).output
    assert (len(probes), Path("results").exists()) == (3, False)
    # A slot takes one run of 3 + 2 x 6 + 4 + 200 seconds, and two of 3 + 2 x 6 + 4 + 8.
    assert "Time: about 0:04:33\nMemory: about 1.0 GB a run, so 2.0 GB on the host\nDisk: about 13.2 kB" in output

    order = []
    monkeypatch.setattr("bench.schedule.dispatch.run_local", lambda tasks, *_: order.extend(tasks) or 0)
    cli("run", "--grid", "g.yaml", *OPTIONS)
    assert sorted(task.cost() for task in order) == [27] * 4 + [219] * 2
    assert "Time left: about 0:09:06, one run at a time" in cli("status").output
    assert all(each.evaluation_cost == 6 for each in Plan.read(Path("results/g")).runs)


def test_a_probe_measures_what_a_run_stores(empty_cache, in_process, monkeypatch):
    monkeypatch.setattr("bench.schedule.probe.TRAINING_SECONDS", 0.01)
    probing(monkeypatch, lambda probe: measure(probe, CPU))
    output = cli("run", "--grid", grid(epochs=[1, 2]), "--estimate", *OPTIONS).output
    run(epochs=[1, 2])
    stored = sum(path.stat().st_size for path in Path("results/g/runs").glob("*/[cgs]*/[0-9]*"))
    assert float(re.search(r"Disk: about ([\d.]+) kB", output)[1]) * 1000 == pytest.approx(stored, rel=0.1)
