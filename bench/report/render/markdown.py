"""A report as Markdown, and a table for the terminal."""

import re
from collections.abc import Iterable

from rich.cells import cell_len

from bench.report.render.document import Finding, Findings, Glossary, Heading, Part, Picture, Table, plain
from bench.report.render.glossary import title_of


def escape(text: str) -> str:
    """Inline markup anywhere, and what would start a list or a rule at the beginning."""
    text = re.sub(r"[\\`*_\[\]<>|&$#~!]", r"\\\g<0>", plain(text))
    return re.sub(r"^([-+=]|\d+[.)](?= |$))", lambda start: f"{start[0][:-1]}\\{start[0][-1]}", text)


def _aligned(rows: list[list[str]]) -> list[list[str]]:
    widths = [max(3, *map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [[cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows]


def _table(table: Table) -> str:
    if table.csv_only:
        return f"{escape(table.full_caption)} [CSV]({table.path('csv')})"
    body = [[f"**{escape(cell.text)}**" if cell.bold else escape(cell.text) for cell in row] for row in table.cells]
    top, *body = _aligned([list(map(escape, table.header)), *body])
    lines = [f"| {' | '.join(row)} |" for row in (top, ["-" * cell_len(cell) for cell in top], *body)]
    notes = [f"- {escape(line)}" for line in table.note_lines()]
    return "\n".join([escape(table.full_caption), "", *lines, *(["", *notes] if notes else [])])


def _finding(item: Finding) -> str:
    title = f"**{escape(item.title)}.** " if item.title else ""
    return "\n".join([f"- {title}{escape(item.text)}", *(f"  - {escape(note)}" for note in item.notes)])


def _titled(part: Part) -> str:
    return f"#### {escape(title_of(part))}\n\n{_part(part)}" if isinstance(part, Table | Picture) else _part(part)


def _part(part: Part) -> str:
    match part:
        case Heading(text, level):
            return f"{'#' * level} {escape(text)}"
        case Findings(topic, items):
            return "\n".join([f"### {escape(topic)}", "", *map(_finding, items)])
        case Glossary(meanings):
            return "\n".join(f"- **{escape(term)}**: {escape(meaning)}" for term, meaning in meanings.items())
        case Picture():
            return f"![{part.name}]({part.path('png')})\n\n{escape(part.caption)}"
        case Table():
            return _table(part.spread)
    return escape(part)


def markdown(parts: Iterable[Part], titles: bool = False) -> str:
    return "\n\n".join(map(_titled if titles else _part, parts)) + "\n"


def terminal(table: Table) -> str:
    body = [[plain(cell.text) + " *" * cell.bold for cell in row] for row in table.cells]
    lines = ["   ".join(row).rstrip() for row in _aligned([list(map(plain, table.header)), *body])]
    key = ["* stands for bold."] if any(cell.bold for row in table.cells for cell in row) else []
    return "\n".join(["", plain(table.full_caption), "", *lines, *key, *map(plain, table.note_lines()), ""])
