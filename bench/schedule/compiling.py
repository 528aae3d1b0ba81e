"""Whether `execution: auto` compiles on a CPU, which a results folder decides once."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from bench.files import digest, write_text
from bench.grid.expand import Run
from bench.schedule.threads import stored_conditions

FILE = "execution.txt"
FREE_OF_COST = {"lr", "g_lr", "d_lr", "betas", "decay", "decay_steps"}
TICKS_PER_KIND, TICKS_PER_RUN = 12_000, 1_000
"""What repays the compiler and each run's trace. Both their cost and the gain grow with the number of operators."""


def kind_of(run: Run) -> str:
    """Runs of one kind do the same work in a step. Of a rate or a weight it matters only whether it is 0."""
    planned = run.planned
    settings = {key: value for key, value in planned.settings.items() if key not in FREE_OF_COST}
    settings = {key: bool(value) if isinstance(value, float) else value for key, value in settings.items()}
    shape = run.spec.shape, run.spec.classes, planned.batch_size
    return digest(planned.code_hash, planned.architecture, settings, *shape)


def _repays(runs: Sequence[Run]) -> bool:
    runs = list({run.planned.run_id: run for run in runs if run.spec.training.execution == "auto"}.values())
    cells = {(run.planned.variant_arm, run.data.hash, run.spec.batch_size): run for run in runs}
    kinds = set(map(kind_of, cells.values()))
    planned = (run.planned for run in runs)
    ticks = sum(each.times[-1] / each.cost if each.times else each.stops[-1] for each in planned)
    return ticks > TICKS_PER_KIND * len(kinds) + TICKS_PER_RUN * len(runs)


def compiles(results: Path, runs: Sequence[Run]) -> bool:
    """Compiled steps round otherwise, so a folder keeps its choice. Without the file, its runs tell what that was."""
    with suppress(FileNotFoundError):
        if (choice := (results / FILE).read_bytes().strip()) in (b"compiled", b"eager"):
            return choice == b"compiled"
    if not any(results.glob("runs/*/")):
        return _repays(runs)
    return any(each.execution == "compiled" for each in stored_conditions(results))


def fix_compiling(results: Path, runs: Sequence[Run]) -> None:
    with FileLock(results / f".{FILE}.lock"):
        write_text(results / FILE, "compiled\n" if compiles(results, runs) else "eager\n")
