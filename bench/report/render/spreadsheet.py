"""A table as CSV, with its numbers unrounded and in columns of their own."""

import csv
import io

from bench.report.analysis.wording import MISSING
from bench.report.render.document import Cell, Table, plain


def inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a label as a formula."""
    text = plain(text)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _columns(title: str, cells: tuple[Cell, ...]) -> list[list[object]]:
    names = dict.fromkeys(name for cell in cells for name in cell.numbers)
    if not names:
        return [[inert(title), *(inert(cell.text) for cell in cells)]]
    columns: list[list[object]] = [
        [inert(f"{title} {name}"), *(cell.numbers.get(name) for cell in cells)] for name in names
    ]
    if meaning := next((cell.bold_means for cell in cells if cell.bold), None):
        columns.append([inert(f"{title} {meaning}"), *(int(cell.bold) for cell in cells)])
    return columns


def _field(cell: Cell) -> object:
    return cell.order if cell.numbers else None if cell.text == MISSING else inert(cell.text)


def as_csv(table: Table) -> bytes:
    """With a byte order mark, without which Excel does not read it as UTF-8."""
    titled = zip(table.header, zip(*table.cells, strict=True), strict=True)
    columns = [column for title, cells in titled for column in _columns(title, cells)]
    names, rows = table.field_rows
    fields = dict(zip(names, zip(*rows, strict=True), strict=True)) if names else {}
    fields |= {name: (cell,) * len(table.cells) for name, cell in table.dataset.items()}
    taken = {column[0] for column in columns}
    for name, cells in fields.items():
        values = [_field(cell) for cell in cells]
        columns += [] if name in taken else [[inert(name), *values]]
    if table.notes:
        columns.append(["Note", *(inert(table.notes.get(row[0].text, "")) for row in table.cells)])
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(zip(*columns, strict=True))
    return text.getvalue().encode("utf-8-sig")
