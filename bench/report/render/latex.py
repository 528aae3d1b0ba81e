"""Tables as LaTeX floats that need only booktabs and graphicx, and a document that holds them all."""

import re
import unicodedata
from collections.abc import Iterator

from bench.report.render.document import Cell, Table, plain
from bench.report.render.fonts import FAMILY, Fonts, code_point
from bench.report.render.maths import pieces

MOST_ROWS = 40
"""Of one float, which must fit a page."""
ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    # After the end of a row, a bracket or a star would be read as an argument.
    | {letter: f"{{{letter}}}" for letter in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        "≈": r"$\approx$",
        "†": r"\dag{}",
        "–": "--",
        "“": "``",
        "”": "''",
    }
)
PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,iftex}
\ifluatex
  \usepackage{fontspec}
  \directlua{luaotfload.add_fallback("labels", {FALLBACKS})}
  \setmainfont{Latin Modern Roman}[RawFeature={fallback=labels}]
\fi
\ifpdftex
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
STAND_INS\fi
"""


def _text(text: str) -> str:
    """Also breaks the ligatures that would turn two hyphens, quotes or commas into one sign."""
    return re.sub(r"([-',])(?=\1)", "\\1\0", text).translate(ESCAPES).replace("\0", r"\kern0pt{}")


def escape(text: str) -> str:
    return "".join(rf"\({piece}\)" if index % 2 else _text(piece) for index, piece in enumerate(pieces(plain(text))))


def _cell(cell: Cell) -> str:
    text = re.sub(r"(?<!\w)-(?=\d)", "$-$", escape(cell.text)) if cell.numbers else escape(cell.text)
    return rf"\textbf{{{text}}}" if cell.bold else text


def _floats(table: Table) -> Iterator[str]:
    arms, table = [row[0].text for row in table.cells], table.spread
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    rows = [list(map(_cell, row)) for row in table.cells]
    for start in range(0, len(rows), MOST_ROWS):
        caption = rf"\caption{{{escape(table.full_caption)}}}\label{{tab:{table.name}}}"
        notes = " ".join(map(escape, table.note_lines(arms[start : start + MOST_ROWS])))
        yield "\n".join(
            [
                r"\begin{table}[htbp]",
                r"\centering",
                r"\addtocounter{table}{-1}\caption{continued.}" if start else caption,
                r"\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                " & ".join(map(escape, table.header)) + r" \\",
                r"\midrule",
                *(" & ".join(row) + r" \\" for row in rows[start : start + MOST_ROWS]),
                r"\bottomrule",
                r"\end{tabular}}",
                *([rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {notes}}}"] if notes else []),
                r"\end{table}",
            ]
        )


def as_latex(table: Table) -> str:
    text = "\n\n".join(_floats(table))
    maths = ",amsmath,amssymb" if r"\(" in text else ""
    return f"% Needs \\usepackage{{booktabs,graphicx{maths}}}.\n{text}\n"


def _beyond_pdflatex(letter: str) -> bool:
    return not letter.isascii() and not (letter <= "ÿ" and unicodedata.category(letter).startswith("L"))


def all_tables(files: dict[str, str], fonts: Fonts) -> str:
    """LuaLaTeX sets other scripts in the figures' fonts. pdfLaTeX cannot, and shows their code points."""
    letters = sorted(filter(_beyond_pdflatex, {letter for text in files.values() for letter in text}))
    stand_ins = [rf"  \DeclareUnicodeCharacter{{{ord(each):04X}}}{{{escape(code_point(each))}}}" for each in letters]
    fallbacks = [f'"{font.family}:mode=harf;script={font.script};"' for font in fonts.fallbacks]
    fallbacks += [f'"{FAMILY}:mode=harf;"'] if letters else []
    preamble = PREAMBLE.replace("FALLBACKS", ", ".join(fallbacks))
    preamble = preamble.replace("STAND_INS", "".join(f"{line}\n" for line in stand_ins))
    if any(r"\(" in text for text in files.values()):
        preamble = preamble.replace("graphicx,", "graphicx,amsmath,amssymb,")
    inputs = "".join(f"\\input{{{path}}}\\clearpage\n" for path in files)
    return f"{preamble}\\begin{{document}}\n{inputs}\\end{{document}}\n"
