import warnings
from math import nan

import pytest
from report.reading import AWKWARD, DATASET
from report.simulated import Run, seeds, simulate
from support import cli

SCORES = [[9, 9.5, 9.6, 9.7, 9.8], [100, 101, 102, 103, 104], [20, 21, 22, 23, 24], [30, 31, 32, nan, nan], [nan] * 5]


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """The folder of a report with awkward labels, a winner, and every kind of lost run."""
    folder = tmp_path_factory.mktemp("awkward")
    runs = [
        each for label, scores in zip(AWKWARD, SCORES, strict=True) for each in seeds(label, scores, dataset=DATASET)
    ]
    runs.append(Run(AWKWARD[1], 9, dataset=DATASET, error="<img src=x onerror=alert(1)>\n\\input{x}"))
    runs.append(Run(AWKWARD[4], 9, (500,), dataset=DATASET))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        result = cli("report", simulate(folder / "results", runs, sheets=True), "--out", folder / "report")
    assert all(label in result.output for label in [*AWKWARD, DATASET, str(folder / "report" / "index.html")])
    return folder / "report"
