"""The page in a browser, copied away from its folder and without a network: on a desktop, a phone and paper."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from report.reading import AWKWARD, DATASET, Report
from report.simulated import Run, edited, simulate

from bench.report.render.document import Picture
from bench.report.render.html import as_html

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP, PHONE, PAPER = 1280, 375, 700
RATES = [5e-05, 0.0002, 0.001, 0.01]
OVERFLOWING = """[document.documentElement, ...document.querySelectorAll('.rows')].filter((box) =>
    box.scrollWidth > box.clientWidth + 1 ||
    (box.matches('.rows') && box.scrollHeight > box.clientHeight + 1)).length"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def opened(browser, source, width):
    alone, problems = Path(shutil.copy(source, "alone.html")).resolve(), []
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.set_default_timeout(20_000)
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page.on("request", lambda request: request.url == alone.as_uri() or problems.append(request))
    page.goto(alone.as_uri())
    yield page
    page.close()
    assert problems == []


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """The tables of 24 variants, by a swept rate, on two data sets."""
    rates = {f"v{number} (lr={rate})": rate for number in range(6) for rate in reversed(RATES)}
    runs = [Run(name, dataset=data, settings={"lr": rate}) for name, rate in rates.items() for data in ("x", "y")]
    folder = edited(simulate(tmp_path_factory.mktemp("swept"), runs), variant={name: name[:2] for name in rates})
    parts = [part for part in Report(folder).parts if not isinstance(part, Picture)]
    (folder / "page.html").write_text(as_html(parts, {}, {}, list(rates)), "utf-8")
    return folder / "page.html"


def open_menu(page, width, name):
    if width == PHONE:
        page.locator("aside").get_by_text(name).click()


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_page_leads_with_the_answer_and_works_alone(browser, awkward, width):
    with opened(browser, awkward / "index.html", width) as page:
        answer, table = page.locator(".verdict h4"), page.locator("#table-fid-final")
        assert answer.inner_text() == f"{AWKWARD[0]} wins at equal real images"
        assert answer.bounding_box()["y"] < 350
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth)")
        assert table.locator("h4").inner_text() == "FID at the end of training"
        assert table.locator("strong").all_inner_texts() == ["9.52 ± 0.31 (n=5)"]
        # Cells that lost seeds stay behind the whole ones.
        for order in ([0, 2, 1, 3, 4], [1, 2, 0, 4, 3]):
            table.locator("th").get_by_role("button", name=DATASET).press("Enter")
            assert table.locator("td:first-child").all_inner_texts() == [AWKWARD[index] for index in order]
        _explains(page, width)
        _enlarges(page)
        _marks(page, table, width)
        if width == DESKTOP:
            _downloads(page, table, awkward)


def _explains(page, width):
    page.locator(".verdict .term", has_text="FID").press("Enter")
    meaning = page.locator("#meaning")
    assert "Fréchet Inception distance" in meaning.inner_text()
    assert 0 < meaning.bounding_box()["x"] < width - meaning.bounding_box()["width"]
    page.keyboard.press("Escape")
    assert not meaning.is_visible()
    assert "Ahead of" in page.locator("[id^=table-standings] .term").all_text_contents()
    assert {"FID", "Ahead of", "diverged"} <= set(page.locator("#glossary dt").all_inner_texts())


def _enlarges(page):
    page.locator("[id^=figure-samples] .picture").press("Enter")
    assert page.locator("dialog img").evaluate(
        "(image) => image.decode().then(() => image.width / image.naturalWidth)"
    ) in (1, 2)
    page.keyboard.press("Escape")
    assert not page.locator("dialog").is_visible()


def _marks(page, table, width):
    open_menu(page, width, "Mark and filter")
    page.select_option("#mark", label=AWKWARD[2])
    assert table.locator("tr.marked td:first-child").all_inner_texts() == [AWKWARD[2]]
    for figure in ("samples", "pareto", "fid-by-time", "fid-by-seed"):
        assert page.locator(f"[id^=figure-{figure}] path").first.get_attribute("d").startswith("M")
    assert page.evaluate("CSS.highlights.get('marked').size") > 0


def _downloads(page, table, report):
    with page.expect_download() as csv:
        table.get_by_role("link", name="CSV").click()
    assert csv.value.path().read_bytes() == (report / "tables" / csv.value.suggested_filename).read_bytes()
    with page.expect_download() as png:
        page.locator("[id^=figure-samples]").get_by_role("link", name="PNG").click()
    paths = png.value.path(), report / "figures" / png.value.suggested_filename
    assert np.array_equal(*(Image.open(path).convert("RGB") for path in paths))


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_many_rows_are_all_shown_sort_by_number_and_filter_by_any_axis(browser, swept, width):
    with opened(browser, swept, width) as page:
        table = page.locator("#table-fid-final")
        rates = table.locator("tbody tr:visible td:nth-child(2)")
        table.locator("th").get_by_role("button", name="lr").click()
        assert list(map(float, rates.all_inner_texts())) == sorted(RATES * 6)
        page.evaluate("document.querySelectorAll('details.section').forEach((each) => (each.open = true))")
        page.wait_for_function(f"() => {OVERFLOWING} === 0")
        open_menu(page, width, "Contents")
        page.locator("nav").get_by_text("Glossary").click()
        assert page.locator("aside").bounding_box()["y"] == 0
        open_menu(page, width, "Mark and filter")
        for axis, values in {"lr": ["5e-05", "0.01"], "Variant": ["v3"], "Data": ["y"]}.items():
            page.get_by_text(f"Filter: {axis}").press("Enter")
            for value in values:
                page.locator(f"[data-filter={axis}] [value='{value}']").press("Space")
        assert rates.all_inner_texts() == ["5e-05", "0.01"]
        assert table.locator(".hint").inner_text() == "The filters hide 22 of 24 rows."
        assert page.locator("[data-dataset]:visible h2").all_inner_texts() == ["y"]
        page.get_by_text("Show all rows").click()
        assert rates.count() == 24


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_print_unfolds_everything_and_cuts_no_table(browser, awkward):
    with opened(browser, awkward / "index.html", DESKTOP) as page:
        page.pdf(path="page.pdf", format="A4")
        assert page.locator("details.section[open]").count() == 0
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": PAPER, "height": 800})
        assert page.evaluate(OVERFLOWING) == 0
    text = subprocess.run(["pdftotext", "page.pdf", "-"], capture_output=True, check=True, encoding="utf-8").stdout
    assert all(words in text for words in ("Who is ahead of whom", "g_loss became NaN", "Fréchet"))
    assert "Mark a variant" not in text
