"""The runs that a reader must know about before trusting a mean."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bench.report.analysis.study import ARM, RUN, LoadedResults, last_finished
from bench.report.render.cells import whole
from bench.report.render.document import Cell, Table

COPYING = 0.05
LONGEST_ERROR = 160
KEY = [*ARM, "batch_size", "seed", "run_id"]


@dataclass(frozen=True)
class Trouble:
    run: tuple[str, str, int, int, str]
    """Its data set, variant, batch size, seed and id."""
    kind: str
    detail: str


def troubles(study: LoadedResults) -> Iterator[Trouble]:
    lost = study.results[study.results.status != "ok"].drop_duplicates([*RUN, "status"])
    for row in lost[[*KEY, "status", "error"]].itertuples(index=False):
        error = row.error if len(row.error) <= LONGEST_ERROR else f"{row.error[:LONGEST_ERROR]}..."
        yield Trouble(row[:5], row.status, f"{row.status}: {error}")
    last = last_finished(study.results)
    for row in last[[*KEY, "collapsed", "collapse_step", "never_diverse", "copies"]].itertuples(index=False):
        if row.collapsed is True:
            yield Trouble(row[:5], "collapsed", f"collapsed at generator update {row.collapse_step:,.0f}")
        if row.never_diverse is True:
            yield Trouble(row[:5], "never became diverse", "never became diverse")
        if row.copies > COPYING:
            yield Trouble(row[:5], "copied training images", f"{row.copies:.0%} of its samples copy a training image")


def trouble_tables(study: LoadedResults) -> Iterator[Table]:
    runs: dict[tuple, list[str]] = defaultdict(list)
    for trouble in troubles(study):
        runs[trouble.run].append(trouble.detail)
    rows: list[list[Cell | str]] = [
        [dataset, variant, whole(batch_size), Cell(str(seed), {"": seed}), run_id, "; ".join(details)]
        for (dataset, variant, batch_size, seed, run_id), details in runs.items()
    ]
    if rows:
        header = ["Data", "Variant", "Batch", "Seed", "Run", "What happened"]
        yield Table("trouble", "Runs that failed, diverged, collapsed or copied their data.", header, rows)
