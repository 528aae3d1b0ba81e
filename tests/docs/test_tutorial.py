import re
from pathlib import Path

import torch
from pages import blocks, photos
from support import cli, write

SMALL = ["epochs=2", "samples=32", "every=1 epoch", "batch_sizes=16", "width=4", "seeds=[0]"]


def test_the_tutorial_works_as_it_is_written(in_process, monkeypatch):
    monkeypatch.setattr("bench.runner.conformance.SIDES", [8])
    monkeypatch.setattr("bench.metrics.features.classifier.STEPS", 2)
    photos(40)
    names = {}
    for block in blocks("docs/tutorial.md"):
        if block.file:
            write(block.file, block.text)
        elif block.language == "python":
            exec(block.text, names)
            assert names["images"].shape == (16, 1, 16, 16)
        for command in block.commands:
            result = cli(*command, *(f"--set={change}" for change in SMALL if command[0] == "run"))
            assert result.exit_code == 0, result.output

    table = Path(re.search(r"\\input\{(.*)\}", Path("paper.tex").read_text())[1]).read_text()
    assert re.findall(r"^(base|rival) &", table, re.MULTILINE) == ["base", "rival"]
    assert re.findall(r"weight (\d+)", table) == ["1", "10"]
    stored = names["bench"].generator("results/ablation", "variant=mine,mirror.weight=10")
    with torch.no_grad():
        torch.testing.assert_close(names["generator"](z := torch.randn(3, 64)), stored.network(z))
    assert names["bench"].load("results/ablation", "history").mirror_gap.notna().any()
