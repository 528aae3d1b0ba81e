import re
from dataclasses import replace
from math import nan
from pathlib import Path

import pytest
from report.simulated import Run, seeds, simulate
from support import cli, run, variant_file

from bench.report import compare as comparison

ROOT = Path(__file__).parents[2]
OLD = [*seeds("a", [99, 101]), Run("b")]


def compare(new, *options, old=OLD):
    result = cli("compare", simulate("old", old), simulate("new", new), *options)
    return result.exit_code, re.sub(" +", " ", result.output)


def changed(**keys):
    return [replace(each, **keys) for each in OLD]


@pytest.mark.parametrize(
    ("new", "options", "status", "text"),
    [
        (changed(settings={"new_key": 1}), [], 0, "0 regressions, 4 ok."),
        ([*seeds("a", [108, 110]), OLD[2]], [], 0, "+9.0% ok"),
        ([*seeds("a", [110, 112]), OLD[2]], [], 1, "+11.0% REGRESSION"),
        ([*seeds("a", [110, 112]), OLD[2]], ["--tolerance", 0.2], 0, "Scores may be 20% worse"),
        ([*seeds("a", [50, 50]), OLD[2]], [], 0, "-50.0% better"),
        ([*seeds("a", [1, nan]), OLD[2]], [], 1, "REGRESSION: diverged"),
        ([*OLD[:2], Run("b", error="oops")], [], 1, "REGRESSION: failed"),
        (OLD[:2], [], 1, "REGRESSION: missing"),
        (changed(samples=50), [], 1, "REGRESSION: not scored in the same way"),
        (changed(weights="f" * 64), [], 1, "REGRESSION: not scored in the same way"),
        (changed(pace=13), [], 1, "+30.0% REGRESSION"),
        (changed(pace=13), ["--speed-tolerance", 0.5], 0, "+30.0% ok"),
        (changed(pace=13), ["--no-speed"], 0, "Speed is left out"),
        (changed(pace=99, device="other"), [], 0, "not compared: other hardware"),
        (changed(pace=99, contended=True), [], 0, "not compared: other processes"),
        ([*changed(role="winner", trial=1), Run("a", 9, (nan,), role="trial", trial=0)], [], 0, "0 regressions"),
        (changed(data="cropped"), [], 2, "different data"),
        (changed(batch_size=64), [], 2, "share no"),
        ([*OLD, Run("c", waiting=True)], [], 2, "finish the grid"),
        (OLD, ["--metrics", "fdi"], 2, "did you mean 'fid'"),
        (OLD, ["--metrics", "kid"], 2, "has no kid scores"),
        (OLD, ["--tolerance", "nan"], 2, "not a finite number"),
    ],
)
def test_the_status_says_whether_anything_got_worse(new, options, status, text):
    code, output = compare(new, *options)
    assert text in output
    assert code == status


def test_fewer_modes_are_worse():
    assert compare(seeds("a", [6], metric="modes"), old=seeds("a", [8], metric="modes"))[0] == 1
    assert compare(seeds("a", [8], metric="modes"), old=seeds("a", [6], metric="modes"))[0] == 0


def test_losing_the_last_finished_seed_is_a_regression():
    failed = Run("a", 1, error="oops")
    assert compare([failed, Run("b")], old=[Run("a"), failed, Run("b")])[0] == 1


def test_having_nothing_to_compare_is_no_pass():
    code, output = compare([Run("a", error="oops")], old=[Run("a", error="oops")])
    assert (code, "no score and no time" in output) == (2, True)


@pytest.mark.usefixtures("in_process")
def test_the_tolerance_in_ci_passes_the_smoke_grids_training_and_fails_a_broken_loss():
    """On the variant whose few generator updates make a broken loss the hardest to see."""
    tolerance = float(re.search(r"--tolerance (\S+)", (ROOT / ".ci" / "report").read_text())[1])
    flipped = "def g_loss(self, nets, batch):\n    return Loss(-super().g_loss(nets, batch).value)"
    broken = variant_file("broken.py", flipped, base="wgan_gp.WGANGP")
    broken.write_text(f"from bench.variants import wgan_gp\n{broken.read_text()}")
    smoke = {"datasets": "{name: fashion-mini, limit: 1024}", "batch_sizes": 32, "epochs": 4, "train": "{width: 16}"}
    for name, verdict in (("wgan-gp", "ok"), ("./broken.py", comparison.REGRESSION)):
        run(variants=f"[{{name: {name}, label: wgan-gp}}]", evaluate="{samples: 500, metrics: [sfd]}", **smoke)
        folders = ROOT / "tests" / "baseline" / "smoke", Path("results/g")
        changes = comparison.compare(*folders, ["sfd"], comparison.Tolerances(tolerance, None))
        assert [change.verdict for change in changes if change.measure == "SFD"] == [verdict]
