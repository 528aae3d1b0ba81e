"""The tests of `make gpu` skip in CI, where a change of names would break them unseen."""

import subprocess
import sys
from pathlib import Path


def test_one_training_path_of_make_gpu_runs_on_the_cpu():
    test = f"{Path(__file__).with_name('gpu')}/test_paths.py::test_captured_and_resumed[magan]"
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--device=cpu", test], capture_output=True, text=True
    )
    assert (result.returncode, "1 passed" in result.stdout) == (0, True), result.stdout
