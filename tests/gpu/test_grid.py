import subprocess
from pathlib import Path

import pytest
from support import BENCH, folder_of, grid

import bench
from bench.runner.hardware import device_name

pytestmark = pytest.mark.gpu

GRID = {
    "variants": "[nsgan, wgan-gp, began, {name: nsgan, label: tf32, precision: tf32}]",
    "datasets": "[fashion-mini, ring8]",
    "batch_sizes": 32,
    "epochs": None,
    "train": "{width: 16, lr: 1e-3}",
    "evaluate": "{features: classifier, samples: 500, metrics: [fid, kid, precision, sfd, modes]}",
}
FIRST, PAUSE, LAST = 1, 150, 200


def test_a_grid_learns_goes_on_and_is_reported(device, devices, record_property):
    for steps in ([FIRST, PAUSE], [FIRST, PAUSE, LAST]):
        subprocess.run([*BENCH, "run", "--grid", grid(steps=steps, **GRID), "--devices", devices], check=True)
    subprocess.run([*BENCH, "report", "results/g"], check=True)
    results = bench.load("results/g")
    columns = ["variant_arm", "dataset", "steps", "status", "execution", "contended", "train_seconds", "fid", "modes"]
    record_property("results", f"\n{results[columns].to_string(index=False)}")

    assert len(results) == 4 * 2 * 3
    assert set(results.status) == {"ok"}
    assert set(results.device) == {device_name(device)}
    assert set(results.execution) == {"graph" if device.type == "cuda" else "eager"}, set(results.execution_note)
    assert all("resumed at update" in folder_of("g", row).log.read_text() for row in results.itertuples())
    assert results[results.dataset == "ring8"].modes.notna().all()
    images = results[results.dataset == "fashion-mini"]
    assert images[["fid", "kid", "sample_precision", "sfd"]].notna().all(axis=None)
    fid = images.pivot(index="variant_arm", columns="steps", values="fid")
    assert (fid[LAST] < fid[FIRST]).all()
    assert Path("reports/g/index.html").stat().st_size


def test_stages_labels_and_add_ons_are_captured_in_a_grid(device, devices):
    variants = "[{name: progan, per_stage: 320}, acgan, {name: nsgan, addons: [ada, lecam]}, flow-matching]"
    keys = {"datasets": "{name: fashion-mini, size: 16}", "epochs": None, "images": 1280, "train": "{width: 8}"}
    subprocess.run([*BENCH, "run", "--grid", grid(variants=variants, **keys), "--devices", devices], check=True)
    results = bench.load("results/g")
    assert results.sfd.notna().tolist() == [True] * 4
    assert set(results.execution) == {"graph" if device.type == "cuda" else "eager"}, set(results.execution_note)
