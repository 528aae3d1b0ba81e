"""What `run`, `status`, `report` and `load` all say about a results folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bench.errors import InputError
from bench.store.code import code_hash, is_file
from bench.store.plan import PLAN, Plan, UsersCode
from bench.store.record import readable
from bench.store.run_folder import RunFolder

MOST_FILES = 3


def superseded(results: Path, count: int) -> Iterator[str]:
    if count:
        yield (
            f"{results} also holds {count:,} finished row{'s' * (count > 1)} that the current grid lacks; "
            "`bench report --superseded` and `bench.load(..., superseded=True)` show them"
        )


def damage(files: Sequence[Path]) -> Iterator[str]:
    if files:
        more = f" and {len(files) - MOST_FILES:,} more" * (len(files) > MOST_FILES)
        yield f"Missing or damaged: {', '.join(map(str, files[:MOST_FILES]))}{more}. Running the grid rebuilds them"


def damaged_plan(results: Path) -> list[Path]:
    return [results / PLAN] if (results / "runs").is_dir() and not readable(Plan, results / PLAN) else []


def _code_of(results: Path, plan: Plan) -> Iterator[UsersCode]:
    if plan.code is not None:
        yield from plan.code
        return
    for run in {run.code_hash: run for run in plan.runs}.values():
        if stored := RunFolder.of(results, run.run_id).stored_settings():
            recipe = stored["recipe"]
            yield UsersCode(variant=recipe["variant"], architecture=recipe["architecture"], hash=stored["code_hash"])


def _now_at(name: str, results: Path, plan: Plan) -> str:
    """A user's file may have moved along with the results."""
    if is_file(name) and plan.folder:
        moved = Path(os.path.normpath(results.resolve() / os.path.relpath(name, plan.folder)))
        return str(moved) if moved.is_file() else name
    return name


def edited_code(results: Path, plan: Plan) -> Iterator[str]:
    """A file that is gone is no cause for a notice: the runs have their copies."""
    edited = {}
    for code in _code_of(results, plan):
        names = [_now_at(name, results, plan) for name in (code.variant, code.architecture, *code.addons)]
        if (files := list(filter(is_file, names))) and all(Path(name).is_file() for name in files):
            unchanged = False
            with suppress(InputError):
                unchanged = code_hash(*names) == code.hash
            edited[" or ".join(Path(name).name for name in files)] = not unchanged
    for title in (title for title, changed in edited.items() if changed):
        yield f"{title} has been edited since the grid ran; these numbers are from the earlier code"
