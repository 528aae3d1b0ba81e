"""Text files as people and spreadsheets save them."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from bench.data.formats.classes import TITLES, plain_name
from bench.errors import InputError

Row = tuple[int, list[str]]
"""A line's number and its cells."""


def lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Unicode, unless `encoding` is given. Other bytes become U+FFFD, which is an error only in a cell that is used."""
    with path.open("rb") as raw:
        encoding = encoding or json.detect_encoding(raw.read(4))
    try:
        with path.open(encoding=encoding, errors="replace") as file:
            yield from (line.lstrip("\ufeff") for line in file)
    except UnicodeError as error:
        raise InputError(f"{path}: not {encoding} text ({error}); correct `encoding`") from None


def _separator(top: list[str]) -> str:
    """The mark that the most lines use outside quotes. Long lines count for more, as notes are short."""
    top = [re.sub(r'"[^"]*"', "_", line) for line in top if line.strip()]
    weights = {mark: sum(100 + len(line) for line in top if mark in line) for mark in "\t;|, "}
    blank, best = weights.pop(" "), max(weights, key=weights.__getitem__)
    for mark in (mark for mark in weights if 2 * weights[mark] >= weights[best]):
        # Labels may all hold a comma, and then the header tells.
        if any(mark in line and TITLES & set(map(plain_name, line.split(mark, 3)[:3])) for line in top[:10]):
            return mark
    return best if 2 * weights[best] >= blank else " "


def rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    """The rows of a CSV file that hold anything."""
    text = lines(path, encoding)
    top = list(islice(text, 100))
    if any("\0" in line.rstrip("\0") for line in top):
        raise InputError(f"{path}: not a text file; save it as CSV, or set `encoding`")
    reader = csv.reader(chain(top, text), delimiter=_separator(top), skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if any(cell.strip(" \t\xa0\x1a") for cell in cells))
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}") from None
