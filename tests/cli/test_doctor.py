import sys
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import psutil
import pytest
import torch
from support import CPU, cli, write

from bench.doctor import examination, host, trials
from bench.files import file_sha256
from bench.metrics.features.weights import PUBLISHED
from bench.runner import conformance
from bench.train.fast import capture

CUDA = torch.device("cuda")


def only(findings):
    (finding,) = findings
    return finding


@pytest.fixture
def requiring(monkeypatch):
    """The installed metadata may be older than the checkout."""
    return lambda *lines: monkeypatch.setattr(metadata, "requires", lambda name: lines)


def test_a_machine_without_compiler_or_weights_is_sound(empty_cache, requiring, monkeypatch):
    requiring("torch>=2")
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = cli("doctor")
    assert result.exit_code == 0, result.output
    for line in (
        f"ok      torch: {torch.__version__}",
        f"ok      cache: {empty_cache}",
        "note    compiler: no-such-compiler: No such file or directory\n        Long grids run faster",
        "note    weights inception: not in the cache (96 MB)",
        "note    GPU: torch sees none, so runs use the CPU\n        CUDA_VISIBLE_DEVICES is ''",
        "4 updates ran\nAll that is needed works.",
    ):
        assert line in result.output


def test_a_crash_a_hang_and_an_unwritable_cache_are_reported_and_stop_nothing(requiring, monkeypatch):
    script = """
        import json, os, signal, sys
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES")
        def say(**finding):
            print("noise\\nfinding " + json.dumps({"verdict": "ok", "text": "ran"} | finding), flush=True)
        if sys.argv[1] == "gpus":
            for index, entry in enumerate("456"):
                say(subject=f"GPU {index}", gpu=entry)
        elif gpu == "4":
            print("last words", file=sys.stderr, flush=True)
            os.kill(os.getpid(), signal.SIGKILL)
        elif gpu == "5":
            open("pid", "w").write(str(os.getpid()))
            signal.pause()
        else:
            say()
    """
    requiring()
    monkeypatch.setattr(examination, "TRIAL", (sys.executable, str(write("trial.py", script))))
    monkeypatch.setattr(examination, "TRIAL_SECONDS", 3)
    monkeypatch.setenv("BENCH_CACHE", "trial.py/cache")
    result = cli("doctor")
    assert result.exit_code == 1
    for line in (
        "trial.py/cache cannot be written: Not a directory\n        Set BENCH_CACHE",
        "ok      CPU: ran",
        "FAILED  GPU 0: the trial was killed by SIGKILL. last words\n        Check the driver",
        "FAILED  GPU 1: the trial did not end within 3 s",
        "ok      GPU 2: ran\nFailed: 3",
    ):
        assert line in result.output
    assert not psutil.pid_exists(int(Path("pid").read_text()))


def test_a_missing_or_old_package_fails_and_a_missing_extra_does_not(requiring):
    requiring("click>=8", "numpy>=99", "absent", "elsewhere; sys_platform == 'none'", "optional; extra == 'slurm'")
    found = {(each.verdict, each.subject): each.text for each in host.packages()}
    assert found["ok", "packages"] == f"click {metadata.version('click')}"
    assert found["FAILED", "packages"] == f"numpy {metadata.version('numpy')} is not >=99, absent is missing"
    assert found["note", "extra slurm"] == "optional is missing"


def test_a_package_that_does_not_load_is_named(monkeypatch):
    monkeypatch.syspath_prepend(write("broken.py", "raise RuntimeError('torchvision::nms does not exist')").parent)
    monkeypatch.setattr(trials, "LOADED_LATE", ["broken"])
    failure = list(trials.imports())[-1]
    assert (failure.verdict, failure.text) == ("FAILED", "RuntimeError: torchvision::nms does not exist")


def test_weights_are_sound_damaged_or_missing(empty_cache, monkeypatch):
    sound = write(PUBLISHED["inception"].path, "weights")
    monkeypatch.setitem(
        PUBLISHED, "inception", replace(PUBLISHED["inception"], checksum=f"sha256:{file_sha256(sound)}")
    )
    write(PUBLISHED["dinov2"].path, "cut")
    found = {each.subject.split()[1]: each for each in trials.weights()}
    verdicts = [found[name].verdict for name in ("inception", "inception-torchvision", "dinov2")]
    assert verdicts == ["ok", "note", "FAILED"]
    assert str(PUBLISHED["dinov2"].path) in found["dinov2"].text


def failing(message, kind=RuntimeError):
    def fail(*arguments, **options):
        raise kind(message)

    return fail


def test_a_gpu_that_cannot_start_is_explained(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_name", failing("The NVIDIA driver on your system is too old\nMore"))
    finding = only(trials.updates(torch.device("cuda", 99)))
    assert (finding.verdict, finding.text) == ("FAILED", "RuntimeError: The NVIDIA driver on your system is too old")
    assert "update the driver" in finding.remedy


def test_a_full_gpu_is_explained(monkeypatch):
    monkeypatch.setattr("bench.runner.hardware.device_name", lambda device: "A100")
    monkeypatch.setattr(conformance.VariantUnderTest, "trainer", failing("CUDA out of memory."))
    assert only(trials.updates(CUDA)).remedy.startswith("Free its memory")


def test_a_failed_capture_is_only_a_note(monkeypatch):
    monkeypatch.setattr(capture, "can_capture", lambda device: True)
    monkeypatch.setattr(capture, "try_capture", failing("capture failed", capture.CaptureBroke))
    assert [(each.verdict, each.text) for each in trials.updates(CPU)][1:] == [("note", "capture failed")]
