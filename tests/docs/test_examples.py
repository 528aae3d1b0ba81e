"""Every grid in the docs is planned, every command is parsed, and the Python code is run."""

import shutil
from pathlib import Path

import pytest
import torch
from pages import PAGES, blocks, photos, save_files
from ruamel.yaml import YAML
from safetensors.torch import save_file
from support import cli, clothes, image_folder, run, write

import bench
from bench.cli import main
from bench.grid.timetable import UNITS

NET = """
    from torch import nn
    def generator():
        return nn.Sequential(nn.Linear(2, 784), nn.Tanh(), nn.Unflatten(1, (1, 28, 28)))"""
SETTING = {"variants": "nsgan", "datasets": "fashion-mini"}
"""For an example that shows only a part of a grid."""


def having(found):
    return [page for page in PAGES if any(map(found, blocks(page)))]


def make_named_inputs(text):
    if "photos" in text or "scans" in text:
        shutil.make_archive("scans", "zip", photos(80))
    if "their_images" in text:
        image_folder("their_images", clothes()[0][:8])
        save_file({"0.weight": torch.randn(784, 2), "0.bias": torch.zeros(784)}, "g.safetensors")
        write("net.py", NET)


@pytest.mark.parametrize("page", [page for page in having(lambda b: b.language == "yaml") if "tutorial" not in page])
def test_each_grid_can_be_planned(page):
    save_files(page)
    for block in blocks(page, "yaml"):
        keys = YAML(typ="safe").load(block.text)
        missing = SETTING | ({} if UNITS.keys() & keys else {"epochs": 20})
        missing |= {"evaluate": {"samples": 8}} if "their_images" in block.text else {}
        write("g.yaml", block.text + "".join(f"{key}: {value}\n" for key, value in missing.items() if key not in keys))
        make_named_inputs(block.text)
        result = cli("run", "--grid", "g.yaml", "--dry-run")
        assert (result.exit_code, "to do" in result.output) == (0, True), block.text + result.output


@pytest.mark.parametrize("page", having(lambda block: block.commands))
def test_each_command_has_the_options_that_it_is_given(page):
    for name, *arguments in (command for block in blocks(page) for command in block.commands):
        assert main.commands[name].make_context(name, arguments).args == []


def test_the_changes_to_the_shipped_grid_apply():
    ((command,),) = [block.commands for block in blocks("docs/grid.md", "sh")]
    photos(80)
    assert "Steps (1): 500" in cli(*command, "--dry-run").output


def is_script(block):
    return block.language == "python" and not block.file


@pytest.mark.parametrize("page", [page for page in having(is_script) if "tutorial" not in page])
def test_the_python_code_runs(page, in_process, monkeypatch):
    text = "".join(block.text for block in blocks(page))
    if "results/x" in text:
        data = "{name: fashion-mini, limit: 96, size: 8, classes: [bag, coat]}"
        run("x", variants="[wgan, acgan]", datasets=data, train="{width: 4}", evaluate="{metrics: []}", epochs=1)
    whole = bench.run
    short = {"steps": 1, "seeds": 0, "train": {"width": 4}, "evaluate": {"metrics": []}}
    monkeypatch.setattr("bench.api.run", lambda grid, **options: whole(grid | short, **options))
    names = {}
    for block in blocks(page):
        for command in (command for command in block.commands if command[0] in ("sample", "export")):
            assert cli(*command).exit_code == 0
        if is_script(block):
            exec(block.text, names)
    assert any(isinstance(value, torch.Tensor) or hasattr(value, "columns") for value in names.values())


@pytest.mark.parametrize("name", ["hinge.py", "anchor.py", "shallow.py"])
def test_the_files_of_the_guide_pass_the_check(name, monkeypatch):
    monkeypatch.setattr("bench.runner.conformance.SIDES", [8])
    save_files("docs/extending.md")
    assert Path(name).exists()
    assert cli("check", name).exit_code == 0
