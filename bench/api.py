"""The Python interface: run a grid, load its results, score images."""

import dataclasses
import logging
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bench.errors import InputError, unknown

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd

    from bench.metrics.scoring import Scoring
    from bench.runner.stored import StoredGenerator


def load(
    results: str | Path, table: Literal["results", "scores", "history"] = "results", superseded: bool = False
) -> "pd.DataFrame":
    """One table of a results folder, up to date even while its grid is running.

    With `superseded`, it also has the finished rows that the current grid lacks, and a column of that name.
    """
    from bench.store.building import NAMES
    from bench.store.tables import notices_of, read_tables

    if table not in NAMES:
        raise InputError(unknown("table", table, NAMES))
    found = read_tables(Path(results))
    for notice in notices_of(Path(results), found, superseded):
        logging.getLogger(__name__).warning("Notice: %s", notice)
    return getattr(found.together() if superseded else found.current, table).to_pandas()


def run(
    grid: str | Path | Mapping[str, Any], out: str | Path | None = None, *, quiet: bool = False, **options: Any
) -> "pd.DataFrame":
    """Do what `bench run` does, with its options by name, and return the results. Failed runs are rows of those."""
    from bench.grid.file import read_grid
    from bench.grid.source import from_dict
    from bench.schedule.dispatch import Options
    from bench.schedule.display import plain_console
    from bench.schedule.launch import launch
    from bench.store.tables import build, read_tables

    known = [field.name for field in dataclasses.fields(Options)]
    if stray := options.keys() - known:
        raise InputError(unknown("option", min(stray), known))
    for name in ("threads", "runs_per_device"):
        if (count := options.get(name)) is not None and not (isinstance(count, Integral) and int(count) > 0):
            raise InputError(f"{name}: should be a whole number of 1 or more, not {count!r}")
    parsed = read_grid(from_dict(grid) if isinstance(grid, Mapping) else grid)
    results = Path(out or Path("results", parsed.path.stem))
    launched = launch(parsed, results, Options(**options), plain_console(quiet))
    # Another command may have put its own grid into the folder meanwhile.
    return (build(results, launched.plan) if launched.replaced else read_tables(results)).current.results.to_pandas()


def generator(
    run: str | Path,
    only: str | Mapping[str, Any] | None = None,
    *,
    d_steps: int | None = None,
    devices: str | None = None,
    threads: int | None = None,
) -> "StoredGenerator":
    """A trained generator, with `.sample(n, seed=0, labels=None, truncation=None)`.

    `run` is a run's folder, or a results folder in which `only` names one, as in "variant=wgan,seed=0".
    """
    from bench.runner.hardware import explaining_gpu_errors
    from bench.runner.stored import StoredGenerator
    from bench.schedule.slots import one_device

    with explaining_gpu_errors():
        return StoredGenerator.load(Path(run), only, d_steps, one_device(devices, threads))


def scoring(
    features: str | None,
    weights: str | Path | None,
    metrics: "Sequence[str] | None",
    devices: str | None,
    threads: int | None = None,
    **reading: Any,
) -> "Scoring":
    from bench.metrics.evaluation import Evaluation
    from bench.metrics.features.weights import require_packages
    from bench.metrics.scoring import Scoring
    from bench.schedule.slots import one_device
    from bench.settings import validated

    evaluation = validated(Evaluation, features=features, weights=weights, metrics=metrics)
    require_packages(evaluation.features)
    return Scoring.of(evaluation, one_device(devices, threads), **reading)


def score(
    real: Any,
    fake: Any,
    *,
    features: str = "inception",
    weights: str | Path | None = None,
    metrics: "Sequence[str]" = ("fid",),
    devices: str | None = None,
    threads: int | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """What `bench score --json` prints. Each side is a tensor, an array, a path or a data set's name.

    `reading` takes the data keys, `real_range` and `fake_range`. Floats need a range.
    """
    from bench.runner.hardware import explaining_gpu_errors

    with explaining_gpu_errors():
        return scoring(features, weights, metrics, devices, threads, **reading).score(real, fake)
