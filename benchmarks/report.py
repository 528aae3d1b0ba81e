"""Time `bench report` on 1,000 simulated runs: python benchmarks/report.py [FOLDER]

The samples are noise, which does not compress: two data sets in grey and two in colour. A FOLDER keeps the runs.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "report"))
from simulated import Run, simulate

VARIANTS, DATASETS, BATCH_SIZES, SEEDS = 25, ("mnist", "fashion-mnist", "cifar10", "celeba"), (32, 64), 5
EPOCHS, LENGTHS, HISTORY_ROWS = 8, (2, 4, 8), 200
LIMIT_SECONDS, LIMIT_MEGABYTES = 20, 20


def runs() -> list[Run]:
    """About one in thirty diverges, one in twenty collapses and one in a hundred fails."""
    random, made = np.random.default_rng(0), []
    levels, paces = random.uniform(15, 90, VARIANTS), random.uniform(5, 60, VARIANTS)
    for dataset, index, batch_size, seed in itertools.product(DATASETS, range(VARIANTS), BATCH_SIZES, range(SEEDS)):
        scores = (levels[index] + 200 / np.arange(1, EPOCHS + 1) ** 1.5) * random.lognormal(0, 0.05, EPOCHS)
        if random.random() < 1 / 30:
            scores[random.integers(EPOCHS)] = np.nan
        made.append(
            Run(
                f"variant-{index}",
                seed,
                tuple(scores),
                paces[index] * (32 / batch_size) ** 0.5 * random.lognormal(0, 0.02),
                dataset,
                batch_size,
                error="out of memory" if random.random() < 1 / 100 else None,
                collapse_step=int(random.integers(100, 400)) if random.random() < 1 / 20 else None,
                settings={"d_steps": 5} if index % 5 == 1 else {"gamma": 0.5} if index % 8 == 2 else {},
            )
        )
    return made


def main(folder: Path) -> None:
    made = runs()
    if not (results := folder / "large").exists():
        simulate(results, made, LENGTHS, HISTORY_ROWS, sheets=True)
    command = [sys.executable, "-m", "bench", "report", str(results), "--out", str(folder / "report")]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    figures, tables = (len(list((folder / "report").glob(pattern))) for pattern in ("*/*.pdf", "*/*.csv"))
    megabytes = (folder / "report" / "index.html").stat().st_size / 1e6
    print(
        f"{len(made):,} runs: {seconds:.1f} s for {figures} figures, {tables} tables and a page of {megabytes:.1f} MB"
    )
    print(f"CPU time: {sum(os.times()[2:4]):.1f} s")
    if seconds > LIMIT_SECONDS or megabytes > LIMIT_MEGABYTES:
        sys.exit(f"That is more than {LIMIT_SECONDS} s or {LIMIT_MEGABYTES} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
