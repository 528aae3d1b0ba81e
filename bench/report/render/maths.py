r"""Maths that a user marked in a label, between \( and \)."""

import re
from functools import cache

from matplotlib.mathtext import MathTextParser

MARKED = re.compile(r"\\\(([^$%#&]+?)\\\)")


@cache
def _is_maths(formula: str) -> bool:
    """Matplotlib knows only maths, so no command that reads or writes a file gets into LaTeX."""
    try:
        MathTextParser("path").parse(f"${formula}$")
    except (ValueError, RecursionError):
        return False
    return formula.isascii() and "^^" not in formula and bool(formula.strip())


def pieces(text: str) -> list[str]:
    """Text and formulas by turns, starting with text. What is marked but is no maths stays text."""
    found, start = [], 0
    for match in MARKED.finditer(text):
        if _is_maths(match[1]):
            found += [text[start : match.start()], match[1]]
            start = match.end()
    return [*found, text[start:]]
