"""Numbers and seeds as table cells, and cells laid out as a table."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bench.report.analysis.readings import Reading
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.wording import MISSING as MISSING
from bench.report.render.document import Cell, Table

LEGEND = "Mean ± standard deviation over training seeds."
INTERPOLATED = "≈ marks a score that is interpolated between the two evaluations around it."
ROW_TITLES = ["Variant", "Batch", "Length"]


def rounded(value: float, like: float | None = None) -> str:
    """Three significant digits of `like`, by default the value itself, and a decimal up to 1,000."""
    size = abs(like or value)
    if size and not 1e-4 <= size < 1e9:
        return f"{value:.2e}"
    digits = 0 if size >= 1000 else max(2 - math.floor(math.log10(size)), 1) if size else 1
    return f"{value:,.{digits}f}"


def number(value: float | None, form: str | None = None) -> Cell:
    if value is None or math.isnan(value):
        return Cell(MISSING, {"": None})
    return Cell(rounded(value) if form is None else format(value, form), {"": value})


def whole(value: float | None) -> Cell:
    return number(value, ",.0f")


def over_seeds(seeds: Seeds, count: bool = True, bold: bool = False) -> Cell:
    """`count` shows the number of seeds even when none was lost."""
    mean, deviation, finished = seeds.mean, seeds.deviation, len(seeds.values)
    text = rounded(mean) if mean is not None else "diverged" if seeds.diverged else MISSING
    if deviation is not None:
        text += f" ± {rounded(deviation, like=mean)}"
    notes = [f"{finished} of {seeds.count}"] if seeds.diverged else [f"n={finished}"] if count and finished else []
    notes += [f"{seeds.failed} failed"] if seeds.failed else []
    numbers = {"mean": mean, "sd": deviation, "n": finished, "diverged": seeds.diverged, "failed": seeds.failed}
    return Cell(text + (f" ({', '.join(notes)})" if notes else ""), numbers, bold, bool(seeds.diverged))


def single(value: float | None) -> Cell:
    """A score without seeds, in a column of means."""
    return Cell(MISSING) if value is None else Cell(rounded(value), {"mean": value})


def reading_cell(reading: Reading, failed: int = 0, bold: bool = False) -> Cell:
    cell = over_seeds(replace(reading.seeds, failed=failed), bold=bold)
    numbers = {**cell.numbers, "interpolated": int(reading.interpolated)}
    return replace(cell, text="≈ " * reading.interpolated + cell.text, numbers=numbers)


def marked(cell: Cell, contended: bool) -> Cell:
    """For a time that was taken beside other processes."""
    return replace(cell, text=f"{cell.text} †", numbers={**cell.numbers, "contended": 1}) if contended else cell


def pivot(name: str, caption: str, titles: Sequence[str], cells: Mapping[tuple, Cell]) -> Table:
    """The last item of a key is its column, and the others are its row. Both come in their first order."""
    rows: dict[tuple, dict[str, Cell]] = defaultdict(dict)
    for key, cell in cells.items():
        rows[key[:-1]][key[-1]] = cell
    columns = list(dict.fromkeys(key[-1] for key in cells))
    body = [
        [
            *(item if isinstance(item, str) else whole(item) for item in key),
            *(row.get(column, MISSING) for column in columns),
        ]
        for key, row in rows.items()
    ]
    return Table(name, caption, [*titles, *columns], body)
