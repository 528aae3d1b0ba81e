"""A report as one page that needs no other file and no network."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.report.render.cells import ROW_TITLES
from bench.report.render.document import Findings, Heading, Part, Picture, Table, plain
from bench.report.render.glossary import terms_in, title_of

FOLDED = {"Quality", "Tuning", "Time", "Training"}
"""The sections of a data set that start closed."""
AXES = {"Data", *ROW_TITLES}
TYPES = {"webp": "image/webp", "png": "image/png", "csv": "text/csv", "tex": "text/plain", "md": "text/plain"}


@dataclass
class Section:
    heading: Heading
    anchor: str
    parts: list[Part] = field(default_factory=list)
    sections: list["Section"] = field(default_factory=list)

    @property
    def folded(self) -> bool:
        return self.heading.level == 3 and self.heading.text in FOLDED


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


def _terms(part: Part) -> dict[str, str]:
    match part:
        case Findings(_, items):
            return terms_in(" ".join(text for item in items for text in (item.text, *item.notes)))
        case Table():
            texts = {cell.text for row in part.cells for cell in row[1:] if not cell.numbers or "†" in cell.text}
            return terms_in(" ".join([part.full_caption, *part.header, *texts]))
        case Picture():
            return terms_in(part.caption)
    return {}


def as_html(parts: Sequence[Part], files: Mapping[str, bytes], variants: Sequence[str] = ()) -> str:
    """`files` holds the tables' files, and each picture's image for the page with its marks, by path."""

    def embedded(path: str) -> str:
        return f"data:{TYPES[path.rpartition('.')[2]]};base64,{base64.b64encode(files[path]).decode()}"

    terms = {id(part): _terms(part) for part in parts}
    glossary = {term: meaning for own in terms.values() for term, meaning in own.items()}
    loader = PackageLoader("bench.report.render", "page")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "plain": plain,
        "embedded": embedded,
        "title_of": title_of,
        "kind": lambda part: type(part).__name__,
        "terms": lambda part: terms[id(part)],
        "parsed": lambda path: json.loads(files[path]),
        "axes": lambda table: AXES | set(table.field_rows[0]),
    }
    return environment.get_template("index.html").render(
        page=_nested(parts),
        files=files,
        variants={name: index for index, name in enumerate(variants)},
        glossary=dict(sorted(glossary.items(), key=lambda item: item[0].lower())),
    )
