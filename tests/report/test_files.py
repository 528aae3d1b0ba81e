"""Whole reports: their files, their figures, and their LaTeX in a compiler."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from report.reading import AWKWARD, Report
from report.simulated import Run, simulate
from support import cli, run, variant_file

from bench.errors import InputError
from bench.report.analysis.study import load_results
from bench.report.build import parts_of, write_parts
from bench.report.folder import MANIFEST, write_files
from bench.report.outline import Options
from bench.report.render.canvas import Canvas, palette
from bench.report.render.document import Heading
from bench.report.render.fonts import fonts_for


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def test_no_link_leaves_the_page(awkward):
    page = (awkward / "index.html").read_text("utf-8")
    assert {link[0] if link[0] == "#" else link[:5] for link in re.findall(r'href="([^"]+)"', page)} == {"#", "data:"}
    assert all(f'id="{anchor}"' in page for anchor in re.findall(r'href="#([^"]+)"', page))
    assert {path.suffix for path in awkward.glob("figures/*")} == {".png", ".pdf"}


def test_a_sheet_keeps_every_pixel_at_twice_its_size(awkward):
    figure = np.array(Image.open(next(awkward.glob("figures/samples-*.png"))).convert("L"))
    sheet = np.array(Image.open(next(awkward.parent.glob("results/real/*.png")))).repeat(2, 0).repeat(2, 1)
    assert any(np.array_equal(figure[top : top + 448, 10:458], sheet) for top in range(100))


def test_only_a_page_too_large_to_mail_gets_compressed_samples_and_says_so(monkeypatch):
    study = load_results([folder := simulate("r", [Run("a", dataset="cifar10")], sheets=True)])
    parts = [part for part in parts_of(study, [folder], Options()) if getattr(part, "name", "").startswith("samples")]
    pages = {}
    for most in (12_000_000, 200_000):
        monkeypatch.setattr("bench.report.render.images.MOST_BYTES", most)
        write_parts(study, [Heading("title", 1), *parts], Path(str(most)))
        pages[most] = Path(f"{most}/index.html").read_text("utf-8")
    assert ["This copy is compressed" in page for page in pages.values()] == [False, True]
    assert len(pages[200_000]) < 300_000 < len(pages[12_000_000])
    figure = np.array(Image.open("200000/figures/samples-cifar10-batch-32.png"))
    assert len(np.unique(figure.reshape(-1, 3), axis=0)) > 100_000


def test_conditional_samples_get_a_labelled_row_for_each_class():
    folder, names = simulate("r", [Run("a"), Run("b")], sheets=True), PngInfo()
    names.add_text("classes", json.dumps(["cat", "$dog$"]))
    Image.new("L", (64, 16)).save(next(folder.glob("runs/*/samples/*.png")), pnginfo=names)
    pictures = Report(folder).pictures
    (ax,) = pictures["samples-by-class-mnist-batch-32"].draw(canvas := Canvas({}, fonts_for([]))).axes
    left, right, bottom, top = ax.images[0].get_extent()
    assert right - left == pytest.approx(4 * (bottom - top))
    rows = {text.get_text(): (text.get_position()[1] - top) / (bottom - top) for text in ax.texts[-2:]}
    assert rows == pytest.approx({"cat": 0.25, r"\$dog\$": 0.75})
    assert len(pictures["samples-mnist-batch-32"].draw(canvas).axes[0].images) == 2


def text_of(pdf):
    return subprocess.run(["pdftotext", "-layout", pdf, "-"], capture_output=True, check=True, encoding="utf-8").stdout


@needs("pdflatex", "pdftotext")
def test_the_latex_compiles_and_keeps_the_labels(awkward):
    copy = shutil.copytree(awkward, "copy")
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "tables.tex"], cwd=copy, check=True)
    text = "".join(text_of("copy/tables.pdf").split())
    assert all(label.replace(" ", "") in text for label in [*AWKWARD[:4], "[U+0C95]"])


@needs("pdftotext")
def test_labels_are_text_in_the_figures(awkward):
    text = text_of(awkward / "figures" / "pareto-fid-i-d.pdf")
    assert all(label in text for label in AWKWARD[1:4])


@pytest.mark.usefixtures("in_process")
def test_a_real_grid_with_failures_gets_every_figure():
    variant_file("fails.py", "def g_loss(self, nets, batch):\n    raise RuntimeError('oops')")
    variant_file("nan.py", "def g_loss(self, nets, batch):\n    return Loss(batch.fake.sum() / 0)")
    data = "[{name: fashion-mini, limit: 400}]"
    results = run(variants="[began, ./fails.py, ./nan.py]", datasets=data, batch_sizes=100, epochs=[1, 8])
    output = cli("report").output
    assert "results/g (the newest)" in output
    assert f"{results.query('epochs == 8').sfd.max():.3f} (n=1)" in output
    assert "diverged (0 of 1)" in output
    assert "(1 failed)" in output
    figures = list(Path("reports/g/figures").glob("*.png"))
    assert {path.stem.partition("-fashion")[0] for path in figures} == {
        *("samples", "samples-over-training", "weights", "losses", "accuracy", "k", "distances"),
        *("sfd-by-seed", "sfd-by-step", "sfd-by-time", "pareto-sfd", "time-by-length"),
    }
    assert all(np.array(Image.open(path).convert("L")).std() > 5 for path in figures)
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in figures)


@pytest.mark.usefixtures("in_process")
def test_a_mixture_is_shown_whole():
    run(datasets="{name: ring8, limit: 64}", epochs=[1, 2], evaluate="{samples: 1000}")
    report = Report("results/g")
    main = [name for name, table in report.tables.items() if table.main]
    assert main == ["hellinger-final", "modes-covered-final", "matched-final", "modes-final", "high-quality-final"]
    name, _, _, floor, _ = report.rows("hellinger-final")[-1]
    assert name == "real samples"
    assert f"Real samples score {floor}." in report.findings
    assert "1 run hardly moved from the untrained score" in report.findings
    figure = report.pictures["mixture-over-training-ring8-batch-16"].draw(Canvas({}, fonts_for([])))
    assert [image.get_size() for image in figure.axes[0].images] == [(256, 256)] * 2


def test_many_variants_keep_their_colours_and_come_eight_to_a_panel():
    names = [f"v{number}" for number in range(24)]
    runs = [Run(name, 0, (number + 2, number + 1)) for number, name in enumerate(names)]
    canvas = Canvas(dict(zip(names, palette(24), strict=True)), fonts_for([]))
    axes = Report(simulate("r", runs)).pictures["fid-by-step-mnist"].draw(canvas).axes
    assert [[text.get_text() for text in ax.get_legend().texts] for ax in axes] == [names[:8], names[8:16], names[16:]]
    drawn = {line.get_ydata()[-1]: line.get_color() for ax in axes for line in ax.lines[1:]}
    assert drawn == {number + 1: canvas.colours[name] for number, name in enumerate(names)}


def test_each_collapse_is_marked_in_its_variants_panel():
    report = Report(simulate("r", [Run("a"), Run("b", collapse_step=40)], history_rows=10))
    canvas = Canvas(dict(zip("ab", palette(2), strict=True)), fonts_for([]))
    axes = report.pictures["distances-mnist-batch-32"].draw(canvas).axes
    assert {ax.get_title(): [line.get_xdata()[0] for line in ax.lines[3:]] for ax in axes} == {"a": [], "b": [40]}


def test_a_large_grid_says_which_figures_it_leaves_out(monkeypatch):
    monkeypatch.setattr("bench.report.outline.MOST_DETAILED_ARMS", 1)
    folder = simulate("r", [Run("a"), Run("a", batch_size=64)], history_rows=2)
    short, full = Report(folder), Report(folder, all_figures=True)
    assert {"losses-mnist-batch-32", "accuracy-mnist-batch-64"} <= full.pictures.keys() - short.pictures.keys()
    assert short.tables.keys() == full.tables.keys()
    assert any(isinstance(part, str) and "--all-figures" in part for part in short.parts)


def test_a_report_of_only_failures_is_written_without_torch():
    simulate("results/g", [Run("a", error="oops")])
    code = "import sys, bench.cli; bench.cli.main(['report'], standalone_mode=False); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert "failed: oops" in Path("reports/g/report.md").read_text("utf-8")


@pytest.mark.parametrize("name", ["index.html", "report.md", "tables/trouble.csv", "figures"])
def test_a_users_own_file_is_not_overwritten(name):
    (path := Path("out", name)).parent.mkdir(parents=True)
    path.write_text("mine")
    result = cli("report", simulate("r", [Run("a", error="oops")]), "--out", "out")
    assert (result.exit_code, str(path) in result.output) == (2, True)
    assert [each.read_text() for each in Path("out").rglob("*") if each.is_file()] == ["mine"]


def test_only_a_reports_unedited_files_are_replaced_or_removed():
    out = Path("out")
    write_files(out, dict.fromkeys(["tables/stale.tex", "tables/edited.tex", "report.md"], b"old"))
    for name in ("tables/edited.tex", "tables/mine.tex"):
        (out / name).write_text("mine")
    with pytest.raises(InputError, match="edited"):
        write_files(out, {"report.md": b"new", "tables/edited.tex": b"new"})
    write_files(out, {"report.md": b"new"})
    left = {path.name: path.read_text() for path in out.rglob("[!.]*.*")}
    assert left == {"report.md": "new", "edited.tex": "mine", "mine.tex": "mine"}


def test_the_list_of_a_reports_files_cannot_name_one_outside_its_folder():
    write_files(Path("out"), {"report.md": b"same"})
    Path("report.md").write_bytes(b"same")
    ((_, hashed),) = json.loads(Path("out", MANIFEST).read_text())["files"]
    Path("out", MANIFEST).write_text(json.dumps({"files": [["../report.md", hashed]]}))
    with pytest.raises(InputError, match="damaged"):
        write_files(Path("out"), {})
    assert Path("report.md").exists()
