"""`bench report`: from results folders to the files of a report."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from bench.report.analysis.study import LoadedResults, load_results
from bench.report.folder import check_free, write_files
from bench.report.outline import Options, outline
from bench.report.render.canvas import Canvas, palette
from bench.report.render.document import Findings, Part, Picture, Table, plain, with_file_names
from bench.report.render.fonts import Fonts, fonts_for
from bench.report.render.html import as_html
from bench.report.render.images import draw_all, fitted, starting_workers
from bench.report.render.latex import all_tables, as_latex
from bench.report.render.markdown import markdown, terminal
from bench.report.render.spreadsheet import as_csv
from bench.report.sections.findings import overview
from bench.report.sections.verdicts import CHANGES

PAGE = "index.html"
MANY_RUNS = 200
"""Beyond these, the processes that draw start while the results are still being read."""

log = logging.getLogger(__name__)


def _text_files(parts: Sequence[Part], tables: Sequence[Table], fonts: Fonts) -> dict[str, bytes]:
    shown = [table for table in tables if not table.csv_only]
    latex = {table.path("tex"): as_latex(table) for table in shown}
    texts = latex | {table.path("md"): markdown([table]) for table in shown}
    texts |= {"tables.tex": all_tables(latex, fonts), "report.md": markdown(parts, titles=True)}
    return {path: text.encode() for path, text in texts.items()} | {each.path("csv"): as_csv(each) for each in tables}


def _main_tables(tables: Sequence[Table]) -> Iterator[Table]:
    """The final scores, or without any the times. A note stands only below the first that has it."""
    said = set[tuple[str, str]]()
    for table in [each for each in tables if each.main] or [each for each in tables if each.name.startswith("time-")]:
        yield replace(table, notes=dict(note for note in table.notes.items() if note not in said))
        said |= table.notes.items()


def parts_of(study: LoadedResults, folders: Sequence[Path], options: Options) -> list[Part]:
    return with_file_names(outline(study, " + ".join(folder.resolve().name for folder in folders), options))


def write_parts(study: LoadedResults, parts: Sequence[Part], out: Path) -> None:
    pictures = [part for part in parts if isinstance(part, Picture)]
    labels = [*study.variants, *study.datasets, *(label for picture in pictures for label in picture.labels)]
    fonts = fonts_for(map(plain, labels))
    if fonts.missing:
        letters = " ".join(sorted(fonts.missing))
        log.warning("No installed font has %s, so figures show code points; install one, such as Noto.", letters)
    files = _text_files(parts, [part for part in parts if isinstance(part, Table)], fonts)
    check_free(out, [*files, PAGE])
    canvas = Canvas(dict(zip(study.variants, palette(len(study.variants)), strict=True)), fonts)
    figures = draw_all(pictures, canvas)
    files[PAGE] = as_html(parts, files, fitted(figures), study.variants).encode()
    for picture in pictures:
        files |= {picture.path("png"): figures[picture.name].png, picture.path("pdf"): figures[picture.name].pdf}
    write_files(out, files)


def write_report(folders: Sequence[Path], out: Path, options: Options) -> str:
    """Returns, for the terminal, the answer and the main tables."""
    runs = sum(1 for folder in folders for _ in folder.glob("runs/*"))
    with starting_workers(__name__) if runs > MANY_RUNS else nullcontext():
        study = load_results(folders, options.superseded, options.only)
        parts = parts_of(study, folders, options)
    write_parts(study, parts, out)
    findings = [(part.topic, item) for part in parts if isinstance(part, Findings) for item in part.items]
    return "\n".join(
        [
            plain(overview(study)),
            *(plain(f"{topic}. {item.text}") for topic, item in findings if topic == CHANGES),
            *(plain(f"{topic}: {item.title}. {item.gist}") for topic, item in findings if item.title),
            *map(terminal, _main_tables([part for part in parts if isinstance(part, Table)])),
            *(f"Notice: {text}" for text in study.notices),
        ]
    )
