"""Rows of samples and of generators that were made elsewhere."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from support import cli, clothes, counting_updates, grid, image_folder, run, write

import bench
from bench import InputError
from bench.plugins.sources import user_module

pytestmark = pytest.mark.usefixtures("in_process")
SHORT = {"epochs": None, "steps": 2}
THEIRS = "[nsgan, {samples: ./theirs}]"
NET = """
    from torch import nn

    class Block(nn.Tanh): pass

    class Generator(nn.Module):
        def __init__(self, nz=5, side=28):
            super().__init__()
            self.main = nn.Sequential(nn.ConvTranspose2d(nz, 1, side), nn.BatchNorm2d(1), Block())
        def forward(self, z):
            return self.main(z)
"""


def network(text=NET, name="Generator", **arguments):
    built = getattr(user_module(write("net.py", text).resolve()), name)(**arguments)
    save_file(built.state_dict(), "g.safetensors")
    return built


def with_generator(keys="", weights="g.safetensors", **more):
    return run(variants=f"[nsgan, {{generator: ./net.py, weights: ./{weights}, {keys}}}]", **SHORT | more).iloc[1]


def test_a_runs_own_samples_score_as_the_run_does_with_no_time_and_no_seed(classifier_weights):
    keys = SHORT | {"evaluate": "{features: classifier, samples: 64}"}
    run(**keys)
    cli("sample", "results/g", "-n", 64, "--out", "theirs")
    with counting_updates() as made:
        ours, theirs = run(variants=THEIRS, **keys).itertuples()
    assert not made
    assert (theirs.variant, theirs.source, theirs.status, theirs.fid_samples) == ("theirs", "samples", "ok", 64)
    assert (theirs.fid, theirs.class_kl) == pytest.approx((ours.fid, ours.class_kl), rel=1e-4)
    unknown = "seed", "batch_size", "epochs", "d_steps", "g_steps", "train_seconds", "fid_untrained", "fid_best"
    assert all(pd.isna(getattr(theirs, name)) for name in unknown)
    assert Path(f"results/g/outside/{theirs.run_id}/samples/000000000.png").exists()
    assert cli("rescore", "results/g", "--metrics", "emd").exit_code == 0
    assert bench.load("results/g").emd.tolist() == pytest.approx([bench.load("results/g").emd[0]] * 2)
    assert bench.load("results/g", "scores").query("metric == 'emd'").variant.tolist() == ["nsgan", "theirs"]
    assert bench.generator("results/g").d_steps == 2


def test_the_id_follows_the_content_and_a_dropped_row_stays_reachable():
    image_folder("theirs", clothes()[0][:70])
    first = run(variants=THEIRS, **SHORT).iloc[1]
    shutil.copytree("theirs", "moved")
    moved = run(variants="[nsgan, {samples: ./moved, label: theirs}]", **SHORT).iloc[1]
    assert moved.drop("settings").equals(first.drop("settings"))
    image_folder("moved", clothes()[0][70:140])
    assert "its files have changed" in cli("rescore", "results/g", "--metrics", "emd").output
    assert run(variants="[nsgan, {samples: ./moved}]", **SHORT).run_id[1] != first.run_id
    assert len(run(**SHORT)) == 1
    rows = bench.load("results/g", superseded=True).query("superseded")
    assert (sorted(rows.variant), rows.sfd.iloc[-1]) == (["moved", "theirs"], first.sfd)
    assert "also holds 2 finished rows" in cli("status").output
    Path(f"results/g/outside/{first.run_id}/record.json").write_text("{")
    assert run(variants=THEIRS, **SHORT).sfd.tolist()[1:] == [first.sfd]


def test_a_folder_that_is_sorted_by_class_gives_a_random_subset():
    np.save("sorted.npy", np.repeat([0, 255], 100).astype(np.uint8)[:, None, None] * np.ones((28, 28), np.uint8))
    np.save("mixed.npy", np.load("sorted.npy")[np.arange(200) % 2 * 100])
    results = run(variants="[nsgan, {samples: sorted.npy}, {samples: mixed.npy}]", **SHORT)
    assert results.sfd[1] == pytest.approx(results.sfd[2], rel=0.15)


@pytest.mark.parametrize(
    ("variants", "keys", "message"),
    [
        (THEIRS, {"evaluate": "{metrics: sfd, samples: 71}"}, "has 70 samples, and every row is scored on 71"),
        ("[nsgan, {samples: theirs, size: 16, channels: 3}]", {}, "16x16 .* add `size: 28, channels: 1`"),
        (THEIRS, {"datasets": "[fashion-mini, ring8]"}, "say which data set it stands for"),
        (THEIRS, {"datasets": "ring8"}, r"give one array of shape \(n, 2\)"),
        ("[nsgan, {samples: ./theirs, dataset: fashion}]", {}, "did you mean 'fashion-mini'"),
        ("[nsgan, {samples: ./theirs, label: nsgan}]", {}, "another row on fashion-mini has this name"),
        ("[nsgan, {samples: ./theirs, seed: 1}]", {}, "unknown `samples` entry key 'seed'"),
        ("[nsgan, {samples: ./absent}]", {}, "absent: no such file or folder"),
        ("[nsgan, {generator: ./net.py}]", {}, "needs its `weights`"),
        ("{samples: ./theirs}", {}, "needs a variant to train"),
    ],
)
def test_what_does_not_fit_is_named_in_a_dry_run(variants, keys, message):
    image_folder("theirs", clothes()[0][:70])
    result = cli("run", "--grid", grid(variants=variants, **keys), "--dry-run")
    assert (result.exit_code, Path("results").exists()) == (2, False)
    with pytest.raises(InputError, match=f"g.yaml:1: .*{message}"):
        run(variants=variants, **keys)


def test_resizing_is_announced_and_each_row_goes_with_its_own_data():
    image_folder("theirs", clothes()[0][:70].repeat(2, 2).repeat(2, 3))
    np.save("points.npy", np.tile([[2.0, 0]], (70, 1)))
    rows = "{samples: theirs, dataset: fashion-mini, size: 28}, {samples: points.npy, dataset: ring8, label: theirs}"
    path = grid(variants=f"[nsgan, {rows}]", datasets="[fashion-mini, ring8]", **SHORT)
    assert "resized to 28x28 (bicubic); the first was 56x56" in cli("run", "--grid", path, "--devices", "cpu").output
    images, points = bench.load("results/g").query("variant == 'theirs'").itertuples()
    assert (images.sfd < 2 * images.sfd_floor, points.modes) == (True, 1)


def test_a_generator_is_scored_on_the_noise_that_runs_get():
    built = network().eval()
    row = with_generator()
    torch.manual_seed(7_654_321)
    images = ((built(torch.randn(128, 5, 1, 1))[:64] + 1) * 127.5).round().to(torch.uint8)
    np.save("same.npy", images.numpy())
    assert run(variants="[nsgan, {samples: same.npy}]", **SHORT).sfd[1] == pytest.approx(row.sfd, rel=1e-5)
    assert (row.variant, row.source, row.g_parameters) == ("net", "generator", 5 * 28 * 28 + 3)
    torch.save({"epoch": 3, "G": {f"module.{name}": each for name, each in built.state_dict().items()}}, "all.pth")
    with pytest.raises(InputError, match="holds G; give the generator's as `key`"):
        with_generator(weights="all.pth")
    assert with_generator("key: G", "all.pth").sfd == row.sfd


def test_a_generator_that_does_not_fit_is_named():
    network(nz=7, side=8)
    for keys, message in (
        ("", r"not the weights of net\.py: size mismatch"),
        ("arguments: {depth: 1}", "unexpected keyword argument 'depth'"),
        ("arguments: {nz: 7, side: 8}", "its samples are 8x8 with 1 channel, and the data's are 28x28"),
        ("arguments: {nz: 7, side: 8}, latent: 9", r"net\.py:10: .* noise of shape \(9,\), which `latent` sets"),
    ):
        with pytest.raises(InputError, match=message):
            with_generator(keys)


def test_arguments_may_have_capitals():
    network(NET.replace("nz", "nZ"), nZ=7)
    assert with_generator("arguments: {nZ: 7}").status == "ok"


def test_another_range_is_asked_for_and_then_gives_the_same_score():
    network()
    plain = with_generator().sfd
    write("net.py", NET.replace("self.main(z)", "(self.main(z) + 1) / 2"))
    with pytest.raises(InputError, match=r"does not look like -1\.\.1.*`range: \[0, 1\]`"):
        with_generator()
    assert with_generator("range: [0, 1]").sfd == pytest.approx(plain, rel=1e-4)


def test_weights_run_no_code():
    class Payload:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    network()
    torch.save({"main.0.weight": Payload()}, "code.pt")
    with pytest.raises(InputError, match="not a file of plain tensors"):
        with_generator(weights="code.pt")
    assert not Path("ran").exists()


def test_a_generator_that_takes_labels_gets_the_class_metrics():
    text = """
        import torch
        class Ring(torch.nn.Module):
            z_dim = 2
            def forward(self, z, y):
                return 2 * torch.stack([(y * torch.pi / 4).cos(), (y * torch.pi / 4).sin()], 1) + 0.02 * z
    """
    network(text, "Ring")
    row = with_generator(datasets="ring8", evaluate="{samples: 800}")
    assert (row.class_accuracy, row.diversity) == (1, "no collapse")
    assert row.hellinger < 1.5 * row.hellinger_floor
