"""The runs that a reader must know about before trusting a mean."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.report.analysis.contests import Contest
from bench.report.analysis.study import ARM, CHANCES, RUN, LoadedResults, keys_of, last_finished
from bench.report.analysis.wording import counted
from bench.report.render.cells import rounded, whole
from bench.report.render.document import Cell, Table
from bench.store.diversity import verdict

COPYING = 0.05
OBEYING = 0.5
"""Of the class accuracy that real samples have."""
LEAST_CHANCE = 0.01
LONGEST_ERROR = 160
KEY = [*ARM, "batch_size", "seed", "run_id"]


@dataclass(frozen=True)
class Trouble:
    run: tuple
    """Its data set, variant, batch size, seed and id."""
    kind: str
    detail: str


def _unlearned(contests: Sequence[Contest]) -> Iterator[Trouble]:
    found = {}
    for contest in contests:
        rows, title = contest.rows, contest.comparable.title
        short = rows[contest.comparable.sign * (rows.value - rows.bar) > 0]
        for row in short[[*KEY, "value", "untrained"]].itertuples(index=False):
            detail = f"hardly learnt: {title} {rounded(row.value)}, and {rounded(row.untrained)} untrained"
            found[row[:5]] = Trouble(row[:5], "hardly moved from the untrained score", detail)
    yield from found.values()


def _idle_addons(study: LoadedResults) -> Iterator[Trouble]:
    """Such a run is in effect its baseline, so it cannot show that the add-on does not help."""
    for column, name in CHANCES.items():
        highest = study.history[[*RUN, column]].dropna().groupby(RUN)[column].max()
        idle = set(highest.index[highest < LEAST_CHANCE])
        for run in (run for run in keys_of(study.results, KEY) if (*run[:2], run[-1]) in idle):
            detail = f"{name} hardly acted: its probability stayed below {LEAST_CHANCE}"
            yield Trouble(run, f"cannot show an effect of {name}, which hardly acted", detail)


def troubles(study: LoadedResults, contests: Sequence[Contest]) -> Iterator[Trouble]:
    lost = study.results[study.results.status != "ok"].drop_duplicates([*RUN, "status"])
    for row in lost[[*KEY, "status", "error"]].itertuples(index=False):
        error = row.error if len(row.error) <= LONGEST_ERROR else f"{row.error[:LONGEST_ERROR]}..."
        yield Trouble(row[:5], row.status, f"{row.status}: {error}")
    yield from _unlearned(contests)
    yield from _idle_addons(study)
    for row in last_finished(study.results).to_dict("records"):
        run = tuple(row[name] for name in KEY)
        match verdict(row):
            case "collapsed":
                yield Trouble(run, "collapsed", f"collapsed at generator update {row['collapse_step']:,.0f}")
            case "never diverse":
                yield Trouble(run, "never had varied samples", "never had varied samples")
            case "lacks classes":
                yield Trouble(
                    run, "missed some classes of the data", f"covers {row['class_coverage']:.0%} of the classes"
                )
            case "lacks variety":
                detail = f"its samples lie {row['spacing']:.0%} as far apart as real images"
                yield Trouble(run, "lacked variety", detail)
            case "lacks modes":
                yield Trouble(run, "missed some modes of the data", f"lacks {counted(row['modes_missing'], 'mode')}")
        if row["copies"] > COPYING:
            yield Trouble(run, "copied training images", f"{row['copies']:.0%} of its samples copy a training image")
        if (accuracy := row.get("class_accuracy")) is not None and accuracy < OBEYING * row["class_accuracy_floor"]:
            detail = f"only {accuracy:.0%} of its samples are of the class that was asked for"
            yield Trouble(run, "mostly drew another class than the one asked for", detail)


def trouble_tables(study: LoadedResults, contests: Sequence[Contest]) -> Iterator[Table]:
    runs: dict[tuple, list[str]] = defaultdict(list)
    for trouble in troubles(study, contests):
        runs[trouble.run].append(trouble.detail)
    rows: list[list[Cell | str]] = [
        [dataset, variant, whole(batch_size), Cell(str(seed), {"": seed}), run_id, "; ".join(details)]
        for (dataset, variant, batch_size, seed, run_id), details in runs.items()
    ]
    if rows:
        header = ["Data", "Variant", "Batch", "Seed", "Run", "What happened"]
        yield Table(
            "trouble", "Runs that failed, diverged, hardly learnt, lack variety or copy their data.", header, rows
        )
