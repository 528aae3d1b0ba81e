"""Installed fonts for the letters that the figures' own font lacks, such as Kannada."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fontTools import subset
from fontTools.unicodedata import script
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

FAMILY = "DejaVu Sans"


@dataclass(frozen=True)
class Font:
    path: str
    family: str
    script: str
    """The ISO 15924 code of the letters that it is needed for, without which LuaLaTeX does not join them."""


@dataclass(frozen=True)
class Fonts:
    fallbacks: list[Font]
    missing: frozenset[str]
    """The letters that no font has."""

    def readable(self, text: str) -> str:
        """A missing letter becomes its code point, so that two labels never turn into the same empty boxes."""
        return "".join(code_point(letter) if letter in self.missing else letter for letter in text)


@contextmanager
def without_layout_tables() -> Iterator[None]:
    """For embedding fonts. A PDF places each glyph itself, and subsetting these takes a quarter of a figure's time."""
    usual = subset.Options().drop_tables
    subset.Options._drop_tables_default = [*usual, "GSUB", "GPOS", "GDEF", "MATH", "kern"]
    try:
        yield
    finally:
        subset.Options._drop_tables_default = usual


def code_point(letter: str) -> str:
    return f"[U+{ord(letter):04X}]"


def _covered(font: FT2Font, letters: set[str]) -> set[str]:
    return {letter for letter in letters if font.get_char_index(ord(letter))}


def fonts_for(labels: Iterable[str]) -> Fonts:
    missing, fallbacks = {letter for label in labels for letter in label if not letter.isspace()}, []
    missing -= _covered(FT2Font(font_manager.findfont(FAMILY)), missing)
    # Matplotlib's cached list does not know fonts that were installed after it was made.
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: ("regular" not in path.lower(), "bold" in path.lower(), path)):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        usable = font.scalable and not font.family_name.startswith(("Last Resort", "."))
        if usable and (letters := _covered(font, missing)):
            fallbacks.append(Font(path, font.family_name, script(min(letters)).lower()))
            missing -= letters
        if not missing:
            break
    return Fonts(fallbacks, frozenset(missing))
