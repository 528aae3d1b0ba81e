"""A report as one page that needs no other file and no network."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from bench.report.render.cells import MISSING, ROW_TITLES
from bench.report.render.document import Findings, Heading, Part, Table, plain
from bench.report.render.glossary import pattern_of, terms_of, title_of
from bench.report.render.images import Drawn

AXES = {"Data", *ROW_TITLES}
MOST_OPEN_VERDICTS = 2
"""Of more, the page shows only the gist of their notes at first."""


@dataclass
class Section:
    heading: Heading
    anchor: str
    parts: list[Part] = field(default_factory=list)
    sections: list["Section"] = field(default_factory=list)


def _nested(parts: Sequence[Part]) -> Section:
    """The first part is the title."""
    path: list[Section] = []
    for index, part in enumerate(parts):
        if isinstance(part, Heading):
            path = [*path[: part.level - 1], Section(part, f"part-{index}")]
            for parent in path[-2:-1]:
                parent.sections.append(path[-1])
        else:
            path[-1].parts.append(part)
    return path[0]


def _address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _axes(table: Table) -> set[str]:
    return AXES | set(table.field_rows[0])


def _constants(table: Table) -> dict[int, str]:
    """By column, the axes that have one value in all rows. The page names them once, above the table.

    Rows from elsewhere have none.
    """
    shown, axes = table.spread, _axes(table)
    rows = [row for row in shown.cells if any(cell.text != MISSING for cell in row[1:3])]
    columns = {i: {row[i].text for row in rows} for i, title in enumerate(shown.header) if i and title in axes}
    return {i: own.pop() for i, own in columns.items() if len(own) == 1 and shown.header[i] != ROW_TITLES[0]}


@cache
def _template() -> Template:
    loader = PackageLoader("bench.report.render", "page")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "plain": plain,
        "address": _address,
        "title_of": title_of,
        "kind": lambda part: type(part).__name__,
        "terms": lambda part: "|".join(terms_of(part)),
        "pattern": pattern_of,
        "axes": _axes,
        "constants": _constants,
    }
    return environment.get_template("index.html")


def as_html(
    parts: Sequence[Part], files: Mapping[str, bytes], figures: Mapping[str, Drawn], variants: Sequence[str]
) -> str:
    """`files` holds the tables' files by path, and `figures` the pictures by name."""
    verdicts = sum(bool(item.notes) for part in parts if isinstance(part, Findings) for item in part.items)
    return _template().render(
        page=_nested(parts),
        files=files,
        figures=figures,
        variants={name: index for index, name in enumerate(variants)},
        few_verdicts=verdicts <= MOST_OPEN_VERDICTS,
    )
