"""`bench check` on variants with each fault that it is there to find."""

import re
from pathlib import Path

import pytest
from pages import save_files
from support import cli, run, variant_file, write

BUFFER = "def __init__(self):\n    super().__init__()\n    self.register_buffer('n', torch.zeros(()))\n"


def scaled(factor):
    return f"def g_loss(self, nets, batch):\n    return Loss(-(nets.d(batch.fake) * {factor}).mean())\n"


def after(line):
    return f"def after_d_step(self, nets, loss):\n    {line}\n"


@pytest.mark.parametrize(
    ("body", "failed", "advice"),
    [
        (scaled("(-batch.z.abs().sum()).log()"), "finite", "logarithm"),
        (scaled("0"), "only the networks", "No gradient moves `g`"),
        (after("next(nets.g.parameters()).mul_(0.5)"), "only the networks", "also acts on `g`"),
        (scaled("__import__('random').random()"), "One seed", "not with `random`"),
        ("n = 1\n" + after("self.n += 1") + scaled("self.n"), "resumed", "register_buffer"),
        (
            BUFFER + "def scores(self, nets, batch):\n    self.n += 1\n    return super().scores(nets, batch)",
            "Evaluation",
            "`variant.n` differs",
        ),
        (BUFFER + after("self.n = self.n + 1"), "capture", "Update it in place"),
        (after("loss.value.item()"), "capture", "mine.py:7: loss.value.item()"),
        (scaled("torch.rand(len(batch.z))"), "capture", "without `device=`"),
        (scaled("torch.rand(())"), "capture", "random numbers on the CPU"),
        (scaled("batch.noise"), "finite", "AttributeError"),
    ],
)
def test_each_fault_is_found_and_explained(body, failed, advice, monkeypatch):
    monkeypatch.setattr("bench.runner.conformance.ARCHITECTURES", {"dcgan": ["images"]})
    result = cli("check", variant_file("mine.py", body))
    assert result.exit_code == 1
    assert re.search(f"FAILED .*{failed}.*\n(?: .*\n)*? .*{re.escape(advice)}", result.output), result.output


def test_a_file_that_cannot_be_a_variant_is_bad_input():
    assert "did you mean 'd_norm'" in cli("check", variant_file("a.py", "defaults = {'dnorm': 'none'}")).output
    assert [cli("check", name).exit_code for name in ("a.py", "absent.py", write("b.py", "x = (").name)] == [2, 2, 2]


def test_an_edit_of_an_architecture_gives_new_runs(in_process):
    save_files("docs/extending.md")
    first = run(variants="[nsgan, ./hinge.py]", architectures="./shallow.py")
    assert first[["variant", "architecture", "status"]].to_numpy().tolist() == [
        ["nsgan", "shallow.py", "ok"],
        ["hinge", "shallow.py", "ok"],
    ]
    Path("shallow.py").write_text(Path("shallow.py").read_text().replace("0.2", "0.1"))
    edited = run(variants="[nsgan, ./hinge.py]", architectures="./shallow.py")
    assert len(edited) == 2
    assert not set(edited.run_id) & set(first.run_id)


def test_a_term_with_too_few_parameters_is_shown_the_right_ones():
    path = write("term.py", "from bench import AddOn\nclass Term(AddOn):\n    def d_term(self, nets, batch): ...")
    assert "write `def d_term(self, variant, nets, batch, scores)`" in cli("check", path).output
