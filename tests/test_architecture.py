"""The structure that docs/architecture.md describes, and the paths that users' files import."""

import os
import pkgutil
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from support import BENCH, grid, write

import bench

ROOT = Path(__file__).parents[1]
PUBLIC = [
    *(f"bench:{name}" for name in bench.__all__),
    *("bench.variants.began:BEGAN", "bench.variants.gan:logistic", "bench.variants._slopes:scores_and_slopes"),
    *(f"bench.settings:{name}" for name in ("Count", "Positive", "NonNegative", "Fraction")),
    *(
        "bench.nets:Architecture",
        "bench.nets:Autoencoder",
        "bench.nets.layers:normalisation",
        "bench.nets.mlp:PointMLP",
    ),
    *("bench.train.lookahead:Lookahead", "bench.train.settings:Training", "bench.metrics.sfd:simplified_frechet"),
]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_path_that_users_import_stays(name):
    assert pkgutil.resolve_name(name)


def test_no_folder_has_more_than_18_source_files():
    counts = {str(path.parent): len(list(path.parent.glob("*.py"))) for path in ROOT.glob("bench/**/__init__.py")}
    assert {folder: count for folder, count in counts.items() if count > 18} == {}


def test_each_kind_of_extension_is_one_new_file():
    shutil.copytree(ROOT / "bench", "copy/bench")
    shutil.copytree(ROOT / "variants", "copy/bench/variants")
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    ((name, text),) = re.findall(r"```python\n# (bench/\S+\.py)\n(.*?)```", page, re.DOTALL)
    write(f"copy/{name}", text)
    write("copy/bench/nets/new_net.py", '"""New."""\nfrom bench.nets.mlp import ImageMLP\nclass New(ImageMLP): pass')
    write("copy/bench/variants/new_gan.py", '"""New."""\nfrom .gan import GAN\nclass New(GAN): revision = 1')
    section = "from .chapter import section\n@section('News', 15)\ndef new(chapter): yield chapter.dataset"
    write("copy/bench/report/sections/new.py", section)

    def command(*arguments):
        environment = os.environ | {"PYTHONPATH": str(Path("copy").resolve())}
        return subprocess.run([*BENCH, *arguments], env=environment, capture_output=True, text=True, check=True).stdout

    path = grid(variants="new-gan", architectures="new-net", evaluate="{metrics: brightness_gap, samples: 64}")
    command("run", "--grid", path, "--devices", "cpu", "--threads", "1")
    assert pd.read_parquet("results/g/results.parquet").brightness_gap[0] > 0
    assert "Brightness GAP, lower is better" in command("report")
    assert re.search(
        r"### Samples.*### News\s+fashion-mini\s+### Quality", Path("reports/g/report.md").read_text(), re.DOTALL
    )


def test_variants_import_nothing_above_the_plugins_but_the_lookahead():
    """import-linter cannot see them, since they lie outside the package."""
    text = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("variants/*.py"))
    modules = set(re.findall(r"^(?:from|import) bench\.([\w.]+)", text, re.MULTILINE))
    below = {"plugins", "nets", "metrics", "ops", "settings", "errors"}
    assert {name for name in modules if name.partition(".")[0] not in below} == {"train.lookahead"}
