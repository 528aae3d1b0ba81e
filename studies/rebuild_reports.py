"""Rebuild reports/studies/NAME from results/studies/NAME: python studies/rebuild_reports.py [--text] [NAME...]

Samples and weights are drawn from the runs' folders, which the repository lacks. Where they are absent, those figures
are kept with their captions. `--text` keeps all figures, which is much quicker.
"""

import argparse
import re
import shutil
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure
from PIL import Image

from bench.report.analysis.study import load_results
from bench.report.build import parts_of, write_parts
from bench.report.outline import Options
from bench.report.render.document import Picture
from bench.report.sections.chapter import Chapter, section
from bench.report.sections.samples import NO_SAMPLES

ROOT = Path(__file__).parents[1]
FROM_RUNS = "samples-", "mixture-", "weights-"
kept: list[tuple[str, Picture]] = []
"""With their data sets."""


def blank(_: object) -> Figure:
    return Figure((0.1, 0.1))


def keep_figures(report: Path) -> None:
    """Without the note on tuning, which every caption gains again."""
    dataset, blocks = "", re.sub(r"\\(.)", r"\1", report.read_text("utf-8")).strip().split("\n\n")
    for block, following in pairwise(blocks):
        if block.startswith("## "):
            dataset = block.removeprefix("## ")
        elif (image := re.match(r"!\[(.*?)\]", block)) and image[1].startswith(FROM_RUNS):
            kept.append((dataset, Picture(image[1], following.partition(" Tuned by")[0], blank)))


def kept_figures(pattern: str, chapter: Chapter) -> list[Picture]:
    return [picture for dataset, picture in kept if dataset == chapter.dataset and re.match(pattern, picture.name)]


section("Samples", 10)(partial(kept_figures, "(samples|mixture)-(?!over-training)"))
section("Samples during training", 12, folded=True)(partial(kept_figures, "(samples|mixture)-over-training"))
section("Losses and diagnostics", 60, folded=True)(partial(kept_figures, "weights-"))


def rebuild(name: str, text_only: bool) -> None:
    results, report = ROOT / "results" / "studies" / name, ROOT / "reports" / "studies" / name
    kept.clear()
    if not (results / "runs").is_dir() and (report / "report.md").exists():
        keep_figures(report / "report.md")
    parts = parts_of(study := load_results([results]), [results], Options())
    parts = [part for part in parts if not (kept and part == NO_SAMPLES)]
    if text_only:
        parts = [replace(part, draw=blank) if isinstance(part, Picture) else part for part in parts]
    with TemporaryDirectory() as scratch:
        write_parts(study, parts, new := Path(scratch))
        for picture in (part for part in parts if isinstance(part, Picture)):
            path = picture.path("png")
            if picture.draw is blank:
                shutil.copy(report / path, new / path)
            elif not picture.name.startswith(FROM_RUNS[:2]):
                # Plots lose nothing at 256 colours, and take a third of the space. Samples would.
                Image.open(new / path).convert("RGB").quantize(dither=Image.Dither.NONE).save(new / path, optimize=True)
        shutil.rmtree(report, ignore_errors=True)
        shutil.copytree(new, report, ignore=shutil.ignore_patterns("*.pdf", "*.html", ".*"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--text", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.names or sorted(path.parent.name for path in ROOT.glob("results/studies/*/results.parquet")):
        rebuild(name, arguments.text)
        print(f"reports/studies/{name}")
