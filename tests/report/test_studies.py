"""The published tables are what the published results give."""

from pathlib import Path

import pytest
from report.reading import Report

from bench import InputError
from bench.report.render.markdown import markdown
from bench.store.plan import newest_results

ROOT = Path(__file__).parents[2]
STUDIES = sorted(path.parent.name for path in ROOT.glob("reports/studies/*/report.md"))


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_s_tables_are_rebuilt_from_its_results(name):
    tables = Report(ROOT / "results" / "studies" / name).tables.values()
    published = {path.stem: path.read_text("utf-8") for path in ROOT.glob(f"reports/studies/{name}/tables/*.md")}
    assert {table.name: markdown([table]) for table in tables if not table.csv_only} == published


def test_a_study_is_never_taken_for_the_newest_results():
    Path("results").mkdir()
    Path("results/studies").symlink_to(ROOT / "results" / "studies")
    with pytest.raises(InputError, match="no results under"):
        newest_results()
