"""Grids from a dict, and keys changed by `--set`."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from bench.variants.nsgan import NSGAN
from hypothesis import given
from hypothesis import strategies as st
from support import cli, grid, variant_file, write

import bench
from bench.errors import InputError
from bench.grid.document import Node, parse
from bench.grid.file import read_grid
from bench.grid.source import from_dict, from_file

KEYS = {"datasets": {"name": "ring8", "limit": 64}, "steps": 2, "train": {"width": 4}, "evaluate": {"metrics": []}}


@pytest.mark.parametrize(
    ("change", "key", "expected"),
    [
        ("train.lr=1e-3", "train", {"width": 4, "latent": 8, "lr": 0.001}),
        ("Width=[8, 16]", "train", {"width": [8, 16], "latent": 8}),
        ("train.latent=", "train", {"width": 4}),
        ("samples=100", "evaluate", {"metrics": ["sfd"], "samples": 100}),
        ("batch-sizes=8", "batch_sizes", 8),
        ("tune.trials=3", "tune", {"trials": 3}),
        ("variants.wgan-gp.penalty=1", "variants", [{"name": "nsgan"}, {"name": "wgan-gp", "penalty": 1}]),
        ("datasets.fashion-mini.size=16", "datasets", [{"name": "fashion-mini", "limit": 64, "size": 16}]),
    ],
)
def test_set_changes_one_key_and_the_stored_copy_has_it(change, key, expected):
    path = grid(variants="[nsgan, wgan-gp]")
    source = from_file(path, [change])
    assert source.root.plain() == from_file(path).root.plain() | {key: expected}
    assert parse(source.text, "copy").plain() == source.root.plain()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("lr", "--set lr: should be KEY=VALUE"),
        ("lr=-1", "--set lr: lr: should be greater than 0"),
        ("train.rl=1", "--set train.rl: unknown `train` key 'rl'"),
        ("seeds=0,1", "a list needs square brackets"),
        ("seeds=[0", "--set seeds: not valid YAML"),
        ("variants.nsgn.lr=1", "unknown label 'nsgn'"),
        ("epochs.more=1", "what comes before `more` has no keys"),
    ],
)
def test_a_bad_change_is_named(change, message):
    result = cli("run", "--grid", grid(), "--set", change, "--dry-run")
    assert (result.exit_code, message in result.output) == (2, True), result.output


def test_set_reaches_the_settings_of_add_ons_and_architectures():
    path = grid(variants="{name: nsgan, addons: [[r1], [r1, lecam], []]}", architectures="[dcgan, stylegan2]")
    changes = ["variants.nsgan.addons.r1.weight=3", "architectures.stylegan2.mixing=0", "addons=ada", "addons.ada.p=1"]
    keys, r1 = from_file(path, changes).root.plain(), {"name": "r1", "weight": 3}
    assert keys["variants"][0]["addons"] == [[r1], [r1, {"name": "lecam"}], []]
    assert keys["architectures"][1] == {"name": "stylegan2", "mixing": 0}
    assert keys["train"]["addons"] == [{"name": "ada", "p": 1}]


def test_a_file_without_a_slash_also_starts_from_the_working_folder():
    path = grid("elsewhere/g", variants="[nsgan, {samples: ./theirs}]")
    changes = ["variants.theirs.samples=other", "datasets.fashion-mini.labels=classes.csv"]
    keys = from_file(path, changes).root.plain()
    found = keys["variants"][1]["samples"], keys["datasets"][0]["labels"]
    assert found == (str(Path("other").absolute()), str(Path("classes.csv").absolute()))


def test_a_path_starts_from_the_working_folder_and_a_length_replaces_the_other():
    variant_file("mine.py", "pass")
    parsed = read_grid(from_file("quick.yaml", ["variants=[mine.py]", "images=1e3"]))
    assert (parsed.variants[0].variant, parsed.timetable.unit) == (str(Path("mine.py").resolve()), "images")


def test_a_dict_gives_the_runs_of_the_file_that_is_stored_for_it(in_process):
    results = bench.run(KEYS | {"variants": [NSGAN], "seeds": np.arange(2), "batch_sizes": range(8, 9)}, quiet=True)
    (copy,) = Path("results/grid/grids").glob("*.yaml")
    assert results.seed.tolist() == [0, 1]
    assert "2 done, 0 to do" in cli("run", "--grid", copy, "--out", "results/grid", "--dry-run").output


def test_a_class_stands_for_its_file_and_one_from_a_notebook_is_explained(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    variant_file("importable.py", "pass")
    assert read_grid(from_dict(KEYS | {"variants": importlib.import_module("importable").Mine})).variants[0].label
    write("two.py", "from importable import Mine\nclass First(Mine): pass\nclass Second(First): pass")
    for value, message in [
        (type("InCell", (NSGAN,), {"__module__": "__main__"}), "%%writefile"),
        (importlib.import_module("two").First, "stands for its subclass Second"),
        (NSGAN(), "give the class"),
        (Node, "Node is no Variant, AddOn or Architecture"),
        ({"name": "nsgan", "lr": 0}, "the grid's `variants`: lr: should be greater than 0"),
    ]:
        with pytest.raises(InputError, match=message):
            bench.run(KEYS | {"variants": [value]})


def test_a_wrong_option_of_the_function_is_named():
    for options, message in [({"device": "cpu"}, "did you mean 'devices'"), ({"threads": -1}, "threads: should be")]:
        with pytest.raises(InputError, match=message):
            bench.run(KEYS | {"variants": "nsgan"}, **options)


@given(st.text())
def test_any_text_is_stored_as_it_was_given(text):
    assert parse(Node("", [Node("", text, text)]).written().encode(), "copy").plain() == [text]
