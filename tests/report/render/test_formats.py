import csv
import io
import re
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from report.reading import AWKWARD

from bench.report.analysis.seeds import Seeds
from bench.report.render import latex
from bench.report.render.canvas import Canvas, palette
from bench.report.render.cells import over_seeds
from bench.report.render.document import Finding, Findings, Heading, Table, plain, with_file_names
from bench.report.render.fonts import fonts_for
from bench.report.render.glossary import TERMS, terms_in
from bench.report.render.html import as_html
from bench.report.render.markdown import markdown, terminal
from bench.report.render.maths import pieces
from bench.report.render.spreadsheet import as_csv
from bench.store.metrics import BETTER
from bench.store.protocol import metric_title

MARKUP = st.text("<>&_%$|=+-@*`~#![](){}\\^\"',.:;/ \t\n\r\0\x1b1aಕ", max_size=12)
TEXT = (MARKUP | st.sampled_from([*AWKWARD, "&amp;", "1. a", "- a", "a #"]) | st.text(max_size=8)).filter(plain)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text.strip())


def parts(text):
    return [
        Heading(text, 1),
        text,
        Findings(text, [Finding(text, [text])]),
        Table("t", text, [text], [[text]], notes={text: text}),
    ]


def from_markdown(text):
    return Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown(parts(text))))


@given(TEXT)
def test_text_stays_text_in_markdown(text):
    page = from_markdown(text)
    assert page.tags == from_markdown("word").tags
    assert list(filter(None, page.texts)) == [*[plain(text)] * 8, plain(f"{text}: {text}")]


@given(TEXT)
def test_text_stays_text_in_html(text):
    page = Page(as_html(parts(text), {}, {}, []))
    assert page.tags == Page(as_html(parts("word"), {}, {}, [])).tags
    assert page.texts.count(plain(text)) == 8


@given(TEXT)
@example("\t=1+1")
def test_text_stays_text_in_a_spreadsheet(text):
    (title, _), (cell, note) = csv.reader(io.StringIO(as_csv(parts(text)[-1]).decode("utf-8-sig")))
    assert title == cell == note
    assert cell in (plain(text), f"'{plain(text)}")
    assert cell[0] not in "=+-@\t\r"


@given(TEXT)
def test_text_leaves_latex_nothing_to_interpret(text):
    assume(len(pieces(plain(text))) == 1)
    known = r"\\[&%$#_{}]|\\text[a-z]+\{\}|\{[\[\]*]\}|\\kern0pt\{\}|\\texttt\{\\char34\}|\$\\pm\$|\\dag\{\}"
    assert not re.search(r"[\\&%$#_{}^~<>|\[\]*\n]", re.sub(known, "", latex.escape(text)))


def test_the_terminal_gets_no_control_characters():
    assert "\x1b" not in terminal(parts("\x1b[2Jx")[-1])


def test_csv_holds_unrounded_numbers_in_columns_of_their_own():
    cells = over_seeds(Seeds((-1 / 3,), diverged=2), bold=True), over_seeds(Seeds(failed=1))
    table = pd.read_csv(io.BytesIO(as_csv(Table("t", "", ["Variant", "x"], [["a", cells[0]], ["b", cells[1]]]))))
    assert list(table) == ["Variant", "x mean", "x sd", "x n", "x diverged", "x failed", "x winner"]
    assert table.astype(object).fillna("").to_numpy().tolist() == [
        ["a", -1 / 3, "", 1, 2, 0, 1],
        ["b", "", "", 0, 0, 1, 0],
    ]


def test_a_long_table_continues_in_further_floats():
    text = latex.as_latex(Table("t", "Long.", ["n"], [[f"row{number}"] for number in range(90)]))
    assert (text.count(r"\begin{table}"), text.count("continued"), text.count("row")) == (3, 2, 90)


@given(st.lists(TEXT, max_size=5))
def test_file_names_are_safe_and_unique(labels):
    names = [part.name for part in with_file_names(Table(f"t-{label}", "", [], []) for label in labels * 2)]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[a-z0-9-]+", name) for name in names)


@given(st.integers(1, 80))
def test_each_variant_has_its_own_colour(count):
    assert len(set(palette(count))) == count


def test_a_letter_that_no_font_has_becomes_its_code_point(monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    assert fonts_for(["é ಕ"]).readable("é ಕ") == "é [U+0C95]"


def test_only_marked_maths_is_maths_in_latex_and_in_figures():
    label = r"$5 R\(_1, \gamma=10\) x_y"
    assert latex.escape(label) == r"\$5 R\(_1, \gamma=10\) x\_y"
    assert Canvas({}, fonts_for([])).wrapped(label, 0.5) == r"\$5 R$_1, \gamma=10$ x_y"
    assert "amsmath" in latex.as_latex(Table("t", "", ["Variant"], [[label]]))


@pytest.mark.parametrize(
    "formula", [r"\input{x}", r"\write18{x}", "^^5cinput x", "a}", "a%", "a$b", r"\)\input x\(", " "]
)
def test_a_mark_around_anything_but_maths_stays_text(formula):
    assert pieces(text := rf"\({formula}\)") == [text]


def test_the_docs_have_the_page_s_glossary():
    docs = (Path(__file__).parents[3] / "docs" / "glossary.md").read_text("utf-8")
    assert [term for term, meaning in TERMS.items() if f"| {term.partition('|')[0]} | {meaning} |" not in docs] == []


def test_the_glossary_explains_every_shipped_score():
    assert [name for name in BETTER if not terms_in(metric_title(name, None, None))] == []
