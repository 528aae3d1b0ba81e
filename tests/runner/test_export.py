"""Taking samples and generators out of a results folder."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import cli, folder_of, run, variant_file

import bench
from bench import InputError
from bench.store.choosing import matching

pytestmark = pytest.mark.usefixtures("in_process")
SHORT = {"epochs": None, "steps": [1, 2], "evaluate": "{metrics: []}"}
CONDITIONAL = "{name: nsgan, conditioning: projection, ema: 0.5}"
THREE = "{name: fashion-mini, classes: [1, 8, 9], limit: 64}"


def test_files_arrays_and_tensors_hold_the_same_samples():
    run(variants=CONDITIONAL, datasets=THREE, **SHORT)
    generator, state = bench.generator("results/g"), torch.get_rng_state()
    samples = generator.sample(130, seed=5)
    assert torch.equal(state, torch.get_rng_state())
    assert (samples.shape, samples.dtype) == ((130, 1, 28, 28), torch.float32)
    assert torch.equal(samples[:3], generator.sample(3, seed=5))
    assert not torch.equal(samples[:3], generator.sample(3))
    for out in ("x.npz", "pictures"):
        assert cli("sample", "results/g", "-n", 130, "--seed", 5, "--out", out).exit_code == 0
    with np.load("x.npz") as arrays:
        np.testing.assert_array_equal(arrays["arr_0"], ((samples + 1) * 127.5).round().permute(0, 2, 3, 1))
        np.testing.assert_array_equal(arrays["arr_0"][129, ..., 0], Image.open("pictures/0000129.png"))
        assert torch.equal(samples, generator.sample(130, seed=5, labels=arrays["labels"]))
    assert bench.score("x.npz", "pictures", metrics=["emd"])["emd"] == 0
    assert "exists already" in cli("sample", "results/g", "-n", 1, "--out", "x.npz").output
    assert "a file that ends in .npz" in cli("sample", "results/g", "-n", 1, "--out", "x.npy").output


def test_a_class_and_a_truncation_can_be_asked_for():
    run(
        variants="[nsgan, {name: nsgan, label: c, conditioning: concat}]",
        datasets="{name: ring8, classes: [2, 5]}",
        **SHORT,
    )
    generator, command = bench.generator("results/g", "variant=c"), ("sample", "results/g", "-n", 9, "--out")
    assert cli(*command, "five", "--only", "variant=c", "--class", 5, "--truncation", 0).exit_code == 0
    table, expected = pd.read_csv("five/points.csv"), generator.network(torch.zeros(1, 8), torch.tensor([1])).detach()
    np.testing.assert_allclose(table[["x", "y"]], expected.expand(9, 2), atol=1e-6)
    assert (set(table.label), generator.classes) == ({5}, ("2", "5"))
    assert torch.equal(generator.sample(2, labels=torch.tensor([2, 5]))[1], generator.sample(2, labels="5")[1])
    for arguments, message in (
        (("variant=c", "--class", 3), "left out the class '3'; it has 2, 5"),
        (("variant=c", "--class", "cat"), "unknown class 'cat'"),
        (("variant=nsgan", "--class", 2), "was trained without labels"),
        (("variant=c", "--truncation", "nan"), "truncation must be a finite number"),
    ):
        assert message in cli(*command, "no", "--only", *arguments).output
    assert not Path("no").exists()
    for arguments, message in (((3, 0, [2, 5]), "2 labels for 3 samples"), ((0,), "whole number"), ((2.5,), "whole")):
        with pytest.raises(InputError, match=message):
            generator.sample(*arguments)


def test_a_run_is_named_by_its_settings():
    results = run(variants="{name: nsgan, lr: [1e-4, 2e-4]}", datasets="ring8", seeds=[0, 1], **SHORT)
    (row,) = results.query("lr == 2e-4 and seed == 1 and steps == 1").itertuples()
    path = folder_of("g", row).path
    for only, d_steps in (("lr=0.0002, Seed=1", 2), ({"lr": 2e-4, "seed": 1, "steps": 1, "betas": (0.5, 0.999)}, 1)):
        generator = bench.generator("results/g", only)
        assert (generator.folder, generator.d_steps) == (path, d_steps)
    for only, message in (
        (None, r"4 runs fit.*seed \(0, 1\); lr \(0.0001, 0.0002\)"),
        ("seed=1", r"2 runs fit.*lr \(0.0001, 0.0002\)"),
        ("seed=7", "no finished run has seed=7; they have 0, 1"),
        ("sede=1", "did you mean 'seed'"),
        ("nsgan", "is no KEY=VALUE"),
    ):
        with pytest.raises(InputError, match=message):
            bench.generator("results/g", only)
    with pytest.raises(InputError, match="is one run's folder already"):
        bench.generator(path, "seed=1")
    twice = cli("sample", "results/g", "--only", "steps=1", "--only", "lr=2e-4,seed=1", "-n", 1, "--out", "one")
    assert "after 1 discriminator update" in twice.output


@given(st.lists(st.floats(0, 1), min_size=2, max_size=3), st.sampled_from(["a", "b (lr=1, width=2)", "x,y"]))
def test_values_may_hold_commas(betas, arm):
    rows = [{"settings": f'{{"betas": {each}}}', "arm": name} for each in (betas, [2, 2]) for name in (arm, "other")]
    assert [(row["betas"], row["arm"]) for row in matching(rows, f"betas={betas},arm={arm}")] == [(betas, arm)]


def test_an_exported_generator_gives_the_same_images_without_gan_bench():
    run(variants=CONDITIONAL, datasets=THREE, **SHORT)
    output = cli("export", "results/g", "--out", "g.pt2").output
    assert "generator(torch.randn(16, 8), torch.randint(3, (16,)))" in output
    code = """import sys, torch
sys.modules["bench"] = None
generator = torch.export.load("g.pt2").module()
torch.manual_seed(3)
z, labels = torch.randn(128, 8), torch.tensor([2, 0, 1, 1, 2])
torch.save([generator(z[:5], labels), generator(z[:1], labels[:1])], "images.pt")"""
    subprocess.run([sys.executable, "-c", code], check=True)
    expected, (five, one) = bench.generator("results/g").sample(5, 3, [9, 1, 8, 8, 9]), torch.load("images.pt")
    torch.testing.assert_close((five, one), (expected, expected[:1]))
    with zipfile.ZipFile("g.pt2") as archive:
        assert not any(str(Path(bench.__file__).parent).encode() in archive.read(name) for name in archive.namelist())
    assert "needs a new file" in cli("export", "results/g", "--out", "g.pt2").output


def test_a_generator_that_cannot_be_traced_leaves_no_file():
    branching = variant_file("branching.py", "def sample(self, g, z): return g(z) if z.sum() > 0 else -g(z)")
    run(variants=branching, datasets="ring8", **SHORT)
    result = cli("export", "results/g", "--out", "g.pt2")
    assert (result.exit_code, list(Path().glob("*.pt2"))) == (2, [])
    assert "torch.export cannot follow this generator" in result.output


def test_stylegan2_truncates_its_styles_and_normalised_noise_is_refused():
    run(architectures=["stylegan2", "progan"], datasets="{name: fashion-mini, limit: 16, size: 8}", **SHORT)
    generator = bench.generator("results/g", "architecture=stylegan2")
    plain, half, mean = (generator.sample(32, truncation=psi) for psi in (None, 0.5, 0))
    assert plain.std(0).mean() > half.std(0).mean() > 10 * mean.std(0).mean()
    assert torch.equal(plain, generator.sample(32))
    with pytest.raises(InputError, match="scales the noise to one length"):
        bench.generator("results/g", "architecture=progan").sample(2, truncation=0.5)
