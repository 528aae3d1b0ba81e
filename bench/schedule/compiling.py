"""Whether `execution: auto` compiles on a CPU, which a results folder decides once."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from bench.files import digest, write_text
from bench.grid.expand import Run
from bench.schedule.threads import stored_conditions
from bench.store.plan import PlannedRun

FILE = "execution.txt"
FREE_OF_COST = {"lr", "g_lr", "d_lr", "betas", "decay", "decay_steps"}
TICKS_TO_COMPILE = {"points": 12_000, "images": 4_000}
"""What repays the compiler. Both its cost and the gain grow with the number of operators."""
TRACES_PER_COMPILATION = 12
"""Each run makes and checks a trace of its own."""


def kind_of(run: Run) -> str:
    """Runs of one kind do the same work in a step. Of a rate or a weight it matters only whether it is 0."""
    planned = run.planned
    settings = {key: value for key, value in planned.settings.items() if key not in FREE_OF_COST}
    settings = {key: bool(value) if isinstance(value, float) else value for key, value in settings.items()}
    shape = run.spec.shape, run.spec.classes, planned.batch_size
    return digest(planned.code_hash, planned.architecture, settings, *shape)


def cell_of(run: PlannedRun) -> tuple[object, ...]:
    return run.variant_arm, run.dataset_arm, run.batch_size, run.role, run.trial


def cells_of(runs: Sequence[Run]) -> dict[tuple[object, ...], Run]:
    """One run for all seeds."""
    return {cell_of(run.planned): run for run in runs}


def kinds_of(runs: Sequence[Run]) -> dict[str, Run]:
    """One run of each."""
    return {kind_of(run): run for run in cells_of(runs).values()}


def _repays(runs: Sequence[Run]) -> bool:
    runs = list({run.planned.run_id: run for run in runs if run.spec.training.execution == "auto"}.values())
    compiling = sum(TICKS_TO_COMPILE[run.spec.kind] for run in kinds_of(runs).values())
    traces = sum(TICKS_TO_COMPILE[run.spec.kind] for run in runs) / TRACES_PER_COMPILATION
    planned = (run.planned for run in runs)
    ticks = sum(each.times[-1] / each.cost if each.times else each.stops[-1] for each in planned)
    return ticks > compiling + traces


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
