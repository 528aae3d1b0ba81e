"""The parts of a report. Every text in them is plain, and each format escapes it in its own way."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from bench.report.analysis.wording import MISSING, sentences

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bench.report.render.canvas import Canvas


def plain(text: str) -> str:
    """One line without control characters, which an error message or a label may hold."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join("".join(" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text).split())


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    folded: bool = False
    """The page shows what follows only on request."""
    dataset: str | None = None
    """The one data set that the section is about."""


@dataclass(frozen=True)
class Finding:
    text: str
    notes: Sequence[str] = ()
    """What a reader must know before quoting it."""
    title: str = ""
    """The answer in one line."""
    gist: str = ""
    """Of the notes. It stays in sight where the page folds them."""

    @property
    def texts(self) -> list[str]:
        return list(filter(None, [self.title, self.text, *self.notes]))


@dataclass(frozen=True)
class Findings:
    topic: str
    items: Sequence[Finding]
    warning: bool = False


@dataclass(frozen=True)
class Glossary:
    meanings: Mapping[str, str]


@dataclass(frozen=True)
class Cell:
    text: str
    numbers: Mapping[str, float | None] = field(default_factory=dict)
    """What CSV holds in place of the text, unrounded, a column each. The page sorts by the first."""
    bold: bool = False
    partial: bool = False
    """Some seeds diverged, so it sorts after the cells that have all theirs."""
    bold_means: str = "winner"
    """The name of the column in which CSV says so."""
    variant: str | None = None
    """Whose number it is, if not the row's."""

    @property
    def order(self) -> float | None:
        return next(iter(self.numbers.values()), None)


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    csv_only: bool = False
    """Too long to read: the report only links to it."""
    main: bool = False
    """Shown in the terminal too."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """By the text of a row's first cell. They stand below the table."""
    fields: Mapping[str, Mapping[str, Cell]] = field(default_factory=dict)
    """By the same text: what it joins, which is a label and then the swept settings."""
    dataset: Mapping[str, Cell] = field(default_factory=dict)
    """Likewise for a table of one data set."""

    def note_lines(self, names: Collection[str] | None = None) -> list[str]:
        """Of these rows, by default all. Rows with one note share a line."""
        shared: dict[str, list[str]] = {}
        for name in (name for name in self.notes if names is None or name in names):
            shared.setdefault(self.notes[name], []).append(name)
        return [f"{', '.join(own)}: {note}" for note, own in shared.items()]

    @property
    def field_rows(self) -> tuple[list[str], list[list[Cell]]]:
        """The fields' names, and each row's. A row without any has its first cell as the label."""
        names = list(next(iter(self.fields.values()), {}))
        blank = [Cell(MISSING)] * (len(names) - 1)
        return names, [[*self.fields.get(row[0].text, {}).values()] or [row[0], *blank] for row in self.cells]

    @cached_property
    def spread(self) -> "Table":
        """For reading: each swept setting in a column of its own, unless the table has it already."""
        names, fields = self.field_rows
        shown = [i for i, name in enumerate(names) if not i or any(row[i].text != MISSING for row in fields)]
        if len(shown) < 2:
            return self
        shown = [index for index in shown if not index or names[index] not in self.header]
        header = [self.header[0], *(names[index] for index in shown[1:]), *self.header[1:]]
        rows = [[*(own[index] for index in shown), *row[1:]] for own, row in zip(fields, self.cells, strict=True)]
        return replace(self, header=header, rows=rows, fields={})

    @cached_property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]

    @property
    def full_caption(self) -> str:
        lost = any(cell.partial for row in self.cells for cell in row)
        return sentences(self.caption, "“3 of 5” would mean that two seeds diverged and are not in the mean." * lost)

    @property
    def numeric(self) -> list[bool]:
        return [any(row[index].numbers for row in self.cells) for index in range(len(self.header))]

    def path(self, suffix: str) -> str:
        return f"tables/{self.name}.{suffix}"


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    draw: Callable[["Canvas"], "Figure"]
    """May run in another process, so it carries only the data that it shows."""
    labels: Sequence[str] = ()
    """Users' texts in it besides variants and data sets, which may need fonts of their own."""

    def path(self, suffix: str) -> str:
        return f"figures/{self.name}.{suffix}"


Part = Heading | Findings | Glossary | Table | Picture | str


def with_file_names(parts: Iterable[Part]) -> list[Part]:
    """Each table's and each figure's name becomes unique, and safe in any file system, link or LaTeX label."""
    named: list[Part] = []
    taken = set[tuple[type, str]]()
    for part in parts:
        if isinstance(part, Table | Picture):
            name = slug = re.sub(r"[^a-z0-9]+", "-", part.name.lower())[:80].strip("-")
            copy = 1
            while (type(part), name) in taken:
                name = f"{slug}-{(copy := copy + 1)}"
            taken.add((type(part), name))
            part = replace(part, name=name)
        named.append(part)
    return named
