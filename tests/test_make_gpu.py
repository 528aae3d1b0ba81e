import os
import subprocess
import sys
from pathlib import Path

import psutil
from support import write

ROOT = Path(__file__).parents[1]
LEAVES_A_WORKER = """
    import signal, subprocess, sys
    worker = subprocess.Popen(["sleep", "600"], start_new_session=True)
    print("worker", worker.pid, flush=True)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.pause() if sys.argv[1] == "hangs" else sys.exit(3)
"""


def drive(script):
    """In a process of its own, since a runner ends all the children of its process."""
    command = [sys.executable, write("drive.py", script)]
    path = os.pathsep.join(filter(None, [str(ROOT / "benchmarks"), os.environ.get("PYTHONPATH")]))
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)


def test_a_part_that_fails_or_hangs_stops_no_other_and_leaves_no_process():
    write("part.py", LEAVES_A_WORKER)
    ended = drive("""
        import os, sys
        from pathlib import Path
        import gpu
        from parts import Part, Runner
        gpu.GATE = Part("gpu", "", 0, ["true"])
        limits = {"hangs": 3, "fails": 60}
        parts = [Part(name, "", limits[name], [sys.executable, "part.py", name]) for name in limits]
        parts.append(Part("next", "", 60, ["true"]))
        sys.exit(not gpu.check(Runner(Path("report"), Path.cwd(), os.environ), parts, rehearsal=False))
    """)
    report = Path("report").read_text()
    assert (ended.returncode, ended.stdout) == (1, report), ended.stderr
    assert report.endswith(
        "hangs     TIMED OUT\nfails     FAILED with status 3\nnext      passed\n\nVerdict: FAILED.\n"
    )
    workers = [int(line.split()[1]) for line in report.splitlines() if line.startswith("worker")]
    assert len(workers) == 2
    assert not any(map(psutil.pid_exists, workers))


def test_the_limits_leave_room_within_eight_minutes():
    ended = drive("import gpu\nprint(sum(part.seconds for part in [gpu.GATE, *gpu.parts(rehearsal=False)]))")
    assert float(ended.stdout) <= 8 * 60 - 10


def test_without_a_gpu_it_fails_and_says_why(tmp_path):
    """With a torch that sees no GPU, and is quick to import."""
    write("site/torch.py", "__version__ = '0'\nclass cuda:\n    is_available = lambda: False")
    command = ["make", "-C", ROOT, "gpu", f"PYTHON={sys.executable}", f"REPORT={tmp_path / 'report'}"]
    ended = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, capture_output=True)
    report = Path("report").read_text()
    assert ended.returncode
    assert "torch 0 can use no GPU" in report
    assert "ok      packages: click" in report
    assert "Verdict: FAILED, since there is no usable GPU" in report
    assert "== grid" not in report
