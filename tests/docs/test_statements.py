"""What the docs list or quote, against the code and the committed results."""

import re

import pandas as pd
import pytest
from pages import ROOT

import bench
from bench.cli import main
from bench.data.catalog import KNOWN_DATASETS
from bench.data.spec import DataSpec
from bench.grid.cluster import Cluster
from bench.grid.file import KEYS
from bench.metrics.evaluation import USUAL, Evaluation
from bench.plugins.settings import Training
from bench.runner.outside import OutsideGenerator
from bench.store.code import shipped_variants
from bench.store.metrics import COLUMNS
from bench.store.schema import RESULTS

MODELS = Training, Evaluation, Cluster, OutsideGenerator
LISTED = {
    "grid": [*KEYS, *USUAL, *(key for model in MODELS for key in model.model_fields)],
    "data": [*KNOWN_DATASETS, *DataSpec.model_fields.keys() - {"name", "path"}],
    "results": set(RESULTS.names) - set(COLUMNS.values()),
    "commands": [*(f"bench {name}" for name in main.commands), *(each.opts[0] for each in main.commands["run"].params)],
}


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", LISTED)
def test_the_reference_lacks_no_name(page):
    assert [name for name in LISTED[page] if not re.search(f"`{name}[` ]", text(f"docs/reference/{page}.md"))] == []


def test_the_readme_has_the_number_of_variants_and_the_changelog_the_version():
    assert f"# {len(shipped_variants())} methods" in text("README.md")
    assert f"\n## {bench.__version__}\n" in text("CHANGELOG.md")


@pytest.mark.parametrize(("row", "budget"), [("Real images seen", "images_seen"), ("Generator updates", "g_steps")])
def test_the_readmes_result_is_that_of_the_study(row, budget):
    amount, *cells, winner = re.search(
        rf"\| {row} \((.*?)\) \| (.*?) \| (.*?) \| `(.*)` \|", text("README.md")
    ).groups()
    scores = pd.read_parquet(ROOT / "results/studies/kannada-sevens/scores.parquet")
    fid = scores[(scores.metric == "fid") & (scores[budget] == int(amount.replace(",", "")))].groupby("variant").value
    assert cells == [f"{fid.mean()[name]:.1f} ± {fid.std()[name]:.1f}" for name in ("nsgan", "wgan")]
    assert fid.max()[winner] < fid.min()[({"nsgan", "wgan"} - {winner}).pop()]
