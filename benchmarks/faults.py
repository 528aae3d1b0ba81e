"""Kill workers and launchers and damage files at random, and check that the results equal an undisturbed grid's."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click
import pandas as pd
import psutil

import bench

GRID = """
variants: [nsgan, wgan-gp, began, magan]
datasets: {name: fashion-mini, limit: 128}
batch_sizes: 16
epochs: [3, LAST]
seeds: SEEDS
train: {width: 4, latent: 8, ema: 0.9, augment: cutout, decay: halving, decay_steps: 50}
evaluate: {features: classifier, samples: 128, metrics: [fid, kid, sfd], every: 2 epochs}
"""
TIMES = ["train_seconds", "eval_seconds", "setup_seconds", "sample_seconds", "contended"]
FAULTS = [("worker", signal.SIGKILL)] * 3 + [("launcher", n) for n in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)]
FILES = {
    "checkpoint": ["out/runs/*/checkpoints/[0-9]*"],
    "generator": ["out/runs/*/generators/[0-9]*"],
    "record": ["out/runs/*/record.json", "out/runs/*/copies/record*", "out/runs/*/settings.json"],
    "history": ["out/runs/*/history.parquet", "out/runs/*/copies/history*"],
    "plan": ["out/plan.json", "out/grids/[0-9]*", "out/threads.txt", "out/execution.txt", "out/*.parquet"],
    "cache": ["cache/*/[!.]*.*", "cache/data/[!.]*/[!.]*"],
}


def start(grid: Path, out: Path) -> subprocess.Popen[bytes]:
    options = ["--devices", "cpu", "--threads", "1", "--runs-per-device", "2", "--checkpoint-seconds", "0"]
    command = [sys.executable, "-m", "bench", "run", "--grid", str(grid), "--out", str(out), *options]
    # A shell starts background jobs with SIGINT ignored, and children inherit that.
    return subprocess.Popen(
        command,
        env=os.environ | {"BENCH_CACHE": str(out.parent / "cache")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def last_change(out: Path) -> int:
    return max((path.stat().st_mtime_ns for path in out.glob("runs/*/checkpoints")), default=0)


def damage(out: Path, dice: random.Random, hit: set[Path]) -> str | None:
    """As a crash leaves a file: cut, with a block of zeros, or gone."""
    kind, how = dice.choice(list(FILES)), dice.choice(["cut", "zeroed", "missing"])
    patterns = [pattern.replace("out", out.name, 1) for pattern in FILES[kind]]
    if not (paths := sorted(path for pattern in patterns for path in out.parent.glob(pattern) if path.stat().st_size)):
        return None
    hit.add(path := dice.choice(paths))
    start = dice.randrange(len(content := path.read_bytes()))
    rest = bytes(len(content[start : start + 4096])) + content[start + 4096 :] if how == "zeroed" else b""
    path.unlink() if how == "missing" else path.write_bytes(content[:start] + rest)
    return f"damaged {kind}"


def strike(launcher: subprocess.Popen[bytes], out: Path, dice: random.Random) -> str | None:
    """Most faults come while runs are writing, and some at any moment of the start. None if it came too late."""
    if dice.random() < 0.8:
        before = last_change(out)
        while last_change(out) == before and launcher.poll() is None:
            time.sleep(0.01)
    else:
        time.sleep(dice.uniform(0, 4))
    time.sleep(dice.uniform(0, 0.4))
    whom, number = dice.choice(FAULTS)
    with suppress(psutil.NoSuchProcess, IndexError):
        if launcher.poll() is None:
            workers = (own := psutil.Process(launcher.pid)).children()
            (own if whom == "launcher" else dice.choice(workers)).send_signal(number)
            if whom == "launcher":
                launcher.wait()
                psutil.wait_procs(workers, timeout=5)
            return f"{number.name} to a {whom}"
    return None


def require_equal(first: Path, second: Path, hit: set[Path]) -> None:
    """A damaged generator is rebuilt only once a score needs it."""
    for table in ("results", "scores", "history"):
        frames = [
            pd.read_parquet(out / f"{table}.parquet").drop(columns=TIMES, errors="ignore") for out in (first, second)
        ]
        pd.testing.assert_frame_equal(*frames, check_exact=True)
    weights = [path.relative_to(first) for path in first.glob("runs/*/generators/[0-9]*")]
    assert weights, "no generator was stored"
    for path in (path for path in weights if second / path not in hit):
        assert (first / path).read_bytes() == (second / path).read_bytes(), f"{path} differs"


@click.command(help=__doc__)
@click.option("--faults", "count", default=100)
@click.option("--seed", default=0)
def main(count: int, seed: int) -> None:
    dice, done, rounds = random.Random(seed), Counter[str](), 0
    with tempfile.TemporaryDirectory() as scratch:
        grid, unbroken = Path(scratch, "faults.yaml"), Path(scratch, "unbroken")
        grid.write_text(
            GRID.replace("LAST", "12" if count > 20 else "6").replace("SEEDS", "[0, 1]" if count > 20 else "0")
        )
        assert start(grid, unbroken).wait() == 0
        while done.total() < count:
            out = Path(scratch, f"broken-{(rounds := rounds + 1)}")
            launcher, hit = start(grid, out), set[Path]()
            while launcher.poll() != 0:
                if launcher.poll() is not None:
                    launcher = start(grid, out)
                if done.total() == count:
                    launcher.wait()
                    assert start(grid, out).wait() == 0 if launcher.returncode else True
                    break
                done.update(filter(None, [strike(launcher, out, dice)]))
                for _ in range(min(3, count - done.total()) if launcher.poll() else 0):
                    done.update(filter(None, [damage(out, dice, hit)]))
            require_equal(unbroken, out, hit)
        rows = len(bench.load(unbroken))
    click.echo(f"Faults: {done.total()} ({', '.join(f'{count} {fault}' for fault, count in sorted(done.items()))})")
    click.echo(f"Grids finished: {rounds}, of {rows} rows each. All tables and weights equal the undisturbed grid's.")


if __name__ == "__main__":
    main()
