"""A report's parts without its files, which is much quicker where a test needs no figure."""

from pathlib import Path

from bench.report.analysis.study import load_results
from bench.report.outline import Options, outline
from bench.report.render.document import Findings, Picture, Table, with_file_names

AWKWARD = [
    "<b>x</b> & <script>alert(1)</script>",
    r"_a_ 50% $x^$ | {c} ~#\*",
    '=1+1,"q"',
    "[c](d) --e",
    "ಕನ್ನಡ",
]
DATASET = "=<i>d_&%$|ಕ"


class Report:
    def __init__(self, *folders, **options):
        options = Options(**options)
        study = load_results(list(map(Path, folders)), options.superseded, options.only)
        self.parts = with_file_names(outline(study, "title", options))
        self.tables = {part.name: part for part in self.parts if isinstance(part, Table)}
        self.pictures = {part.name: part for part in self.parts if isinstance(part, Picture)}
        self.items = [item for part in self.parts if isinstance(part, Findings) for item in part.items]
        self.findings = " ".join(text for item in self.items for text in item.texts)

    def rows(self, name):
        return [[cell.text for cell in row] for row in self.tables[name].cells]

    def column(self, name, title):
        index = list(self.tables[name].header).index(title)
        return [row[index] for row in self.rows(name)]

    @property
    def bold(self):
        return {row[0].text for table in self.tables.values() for row in table.cells if any(c.bold for c in row)}
