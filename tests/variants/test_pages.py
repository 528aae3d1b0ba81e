"""The pages of the variants against their code."""

import re
from pathlib import Path

from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML

from bench.plugins.catalog import shipped_addons, shipped_variants, variant_class
from bench.plugins.options import options_model
from bench.plugins.settings import Training


def page(name):
    return (Path(__file__).parents[2] / "docs" / f"{name}.md").read_text(encoding="utf-8")


def test_each_variant_and_add_on_has_a_row():
    for names, pages in ((shipped_variants(), "variants conditional networks"), (shipped_addons(), "addons")):
        assert set(names) <= set(re.findall(r"^\| `(\S+)` \|", "".join(map(page, pages.split())), re.MULTILINE))


def test_the_table_of_defaults_gives_them_as_they_are():
    objectives, defaults = page("variants").split("## Objectives")[1].split("## ")[:2]
    common, shown = to_jsonable_python(dict(Training())), {}
    for names, *cells in (row.split("|")[1:5] for row in defaults.splitlines() if row.startswith("| `")):
        shown |= {key: [YAML(typ="safe").load(f"{{{c}}}") for c in cells] for key in re.findall(r"`(\S+)`", names)}
    assert shown.keys() == set(re.findall(r"^\| `(\S+)` \|", objectives, re.MULTILINE))
    for name, (training, own, on_points) in shown.items():
        variant = variant_class(name)
        expected = common | variant.defaults, options_model(variant)().model_dump(), variant.point_defaults
        assert [common | training, own, on_points] == to_jsonable_python(expected), name
