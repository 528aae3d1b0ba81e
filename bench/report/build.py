"""`bench report`: from results folders to the files of a report."""

import logging
from collections.abc import Sequence
from pathlib import Path

from bench.report.analysis.study import load_results
from bench.report.folder import check_free, write_files
from bench.report.outline import Options, outline
from bench.report.render.canvas import Canvas, palette, render
from bench.report.render.document import Part, Picture, Table, plain, with_file_names
from bench.report.render.fonts import Fonts, fonts_for
from bench.report.render.html import as_html
from bench.report.render.latex import all_tables, as_latex
from bench.report.render.markdown import markdown, terminal
from bench.report.render.spreadsheet import as_csv
from bench.report.sections.findings import standing

PAGE = "index.html"

log = logging.getLogger(__name__)


def _text_files(parts: Sequence[Part], tables: Sequence[Table], fonts: Fonts) -> dict[str, bytes]:
    shown = [table for table in tables if not table.csv_only]
    latex = {table.path("tex"): as_latex(table) for table in shown}
    texts = latex | {table.path("md"): markdown([table]) for table in shown}
    texts |= {"tables.tex": all_tables(latex, fonts), "report.md": markdown(parts)}
    return {path: text.encode() for path, text in texts.items()} | {each.path("csv"): as_csv(each) for each in tables}


def _main_tables(tables: Sequence[Table]) -> list[Table]:
    """The final scores, or without any the times."""
    return [table for table in tables if table.main] or [table for table in tables if table.name.startswith("time-")]


def write_report(folders: Sequence[Path], out: Path, options: Options) -> str:
    """Returns the main tables, for the terminal."""
    study = load_results(folders, options.superseded)
    parts = with_file_names(outline(study, " + ".join(folder.resolve().name for folder in folders), options))
    tables = [part for part in parts if isinstance(part, Table)]
    pictures = [part for part in parts if isinstance(part, Picture)]
    fonts = fonts_for(map(plain, [*study.variants, *study.datasets]))
    if fonts.missing:
        letters = " ".join(sorted(fonts.missing))
        log.warning("No installed font has %s, so figures show code points; install one, such as Noto.", letters)
    files = _text_files(parts, tables, fonts)
    check_free(out, [*files, PAGE])
    files |= render(pictures, Canvas(dict(zip(study.variants, palette(len(study.variants)), strict=True)), fonts))
    write_files(out, files | {PAGE: as_html(parts, files).encode()})
    return "\n".join(
        [standing(study), *map(terminal, _main_tables(tables)), *(f"Notice: {text}" for text in study.notices)]
    )
