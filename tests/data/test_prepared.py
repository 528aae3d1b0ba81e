"""The prepared data set: its hash, its place in the cache, `flip`, and how it is shown."""

from pathlib import Path

import numpy as np
import pytest
import torch
from forms import FORMS, lay_out, put
from PIL import Image
from support import CPU, DAMAGE, cli, grid, image_folder, read

from bench import InputError
from bench.data import stored
from bench.data.dataset import Subset
from bench.data.description import describe_data
from bench.data.formats.containers import open_arrays
from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.train.feed import Feed

IMAGES = (np.arange(20 * 3 * 64).reshape(20, 3, 8, 8) * 7 % 256).astype(np.uint8)
LABELS = np.repeat(np.arange(4), 5)


@pytest.mark.parametrize(
    ("write", "keys", "released"),
    [
        (lambda: FORMS["folder"](IMAGES, LABELS), {}, "7e839a5ef5e3ecec"),
        (lambda: FORMS["zip"](IMAGES, LABELS), {"limit": 9, "classes": [1, 2, 3], "holdout": 0.2}, "465de142df3ba3db"),
        (lambda: FORMS["npz -1..1"](IMAGES, LABELS), {"channels": 1}, "2b89f57cdc043648"),
        (lambda: FORMS["parquet"](IMAGES, LABELS), {"crop": 8}, "7e839a5ef5e3ecec"),
        (lambda: FORMS["csv planes"](IMAGES, LABELS), {"layout": "chw"}, "7e839a5ef5e3ecec"),
        (lambda: lay_out("train/a", "train/b", "train/b/c", "test/b", "val/a", "extra"), {}, "c5bf28b6792d9a76"),
        (lambda: lay_out("a", "b", "."), {}, "14086fa87f704699"),
    ],
)
def test_files_that_release_0_3_read_rightly_keep_their_hash(write, keys, released):
    assert read(write(), **keys)[0].hash == released


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["sources/*.json", "data/*/samples.npy", "data/*/labels.npy", "data/*/rows-*.npz"])
@pytest.mark.parametrize("sealed", [True, False])
def test_damaged_prepared_data_is_made_again(name, damage, sealed, empty_cache):
    np.savez("a.npz", x=IMAGES, y=LABELS)
    before, samples, labels = read("a.npz")
    rows = before.subset("train").rows
    for seal in [] if sealed else list(empty_cache.rglob("*.seal")):
        seal.unlink()
    DAMAGE[damage](next(path for path in empty_cache.glob(name) if not path.name.startswith(".")))
    assert stored.is_prepared(before) == name.startswith("sources")
    after, same_samples, same_labels = read("a.npz")
    assert (after, same_labels) == (before, labels)
    assert np.array_equal(same_samples, samples)
    assert np.array_equal(after.subset("train").rows, rows)


def test_an_array_larger_than_memory_opens():
    dataset = prepare(DataSpec(name="fashion-mini")).model_copy(update={"folder": Path()})
    shape = (1 << 20, 1, 1024, 1024)
    # A sparse file of a terabyte takes no room.
    np.lib.format.open_memmap("samples.npy", "w+", np.uint8, shape)
    try:
        assert dataset.array.shape == shape
        assert next(open_arrays(Path("samples.npy"))[""].blocks(2)).shape == (2, *shape[1:])
        feed = Feed(Subset(dataset.array, np.array([0, shape[0] - 1])), 2, 0, CPU)
        feed.load(0)
        assert not feed.batch.any()
    finally:
        Path("samples.npy").unlink()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_flip_mirrors_about_half_of_the_same_batches_and_resumes_exactly(device):
    np.save("a.npy", IMAGES)
    plain, flipped = (read("a.npy", flip=flip)[0] for flip in (False, True))
    assert (plain.folder, plain.hash == flipped.hash) == (flipped.folder, False)
    assert not flipped.subset("held_out").flip

    def batches(dataset, steps):
        feed = Feed(dataset.subset("train"), 6, 3, torch.device(device))
        batch = feed.batch
        return torch.cat([feed.load(step) or batch.clone() for step in steps]).cpu()

    state, upright, mixed = torch.get_rng_state(), batches(plain, range(30)), batches(flipped, range(30))
    mirrored = (mixed != upright).flatten(1).any(1)
    assert torch.equal(mixed[mirrored], upright[mirrored].flip(-1))
    assert 0.35 < mirrored.float().mean() < 0.65
    assert not torch.equal(mirrored[:18], mirrored[18:36])
    assert torch.equal(batches(flipped, range(16, 30)), mixed[16 * 6 :])
    assert torch.equal(torch.get_rng_state(), state)
    with pytest.raises(InputError, match="`flip` does not apply"):
        prepare(DataSpec(name="ring8", flip=True))


def test_pad_keeps_the_whole_picture_between_black_bars():
    wide = image_folder("wide", IMAGES[:2, :, :4])
    assert np.array_equal(
        read(wide, crop="pad", size=8)[1], np.pad(IMAGES[:2, :, :4], ((0, 0), (0, 0), (2, 2), (0, 0)))
    )


def test_a_stored_run_of_release_0_3_did_not_ask_for_its_holdout():
    old = DataSpec.model_validate_json('{"name": "fashion-mini", "limit": 32, "holdout": 0.1}')
    assert prepare(old).hash == "1b9c6bf4f6f145a8"
    new = DataSpec(name="fashion-mini", holdout=0.1, test="none", labels=Path("labels.csv"))
    assert DataSpec.model_validate_json(new.model_dump_json()) == new


def test_bench_data_says_what_was_understood_and_draws_a_row_per_class():
    put({"in/notes.txt": ""})
    lay_out("train/cat", "train/cat", "train/dog", "test/dog")
    lines = [" ".join(line.split()) for line in cli("data", "in", "--out", "sheet.png").output.splitlines()]
    assert {"Training: 3 8x8 grey images (0..255)", "Held out: 1", "cat 2 0", "dog 1 1"} <= set(lines)
    assert "other files, not read as they are not the data: 1 .txt" in lines
    sheet = np.asarray(Image.open("sheet.png"))
    tiles = [{int(r) for r, g, b in sheet[row] if r == g == b} for row in (25, -5)]
    assert tiles == [{50, 51}, {52, 53}]
    (line,) = describe_data("pets", read("in")[0])
    assert line.startswith("Data: pets: 3 8x8 grey images (0..255), 1 held out; classes (2): cat (2), dog (1); ")
    assert line in " ".join(
        cli("run", "--grid", grid(datasets="{name: pets, path: in}", batch_sizes=2), "--dry-run").output.split()
    )


def test_bench_data_takes_names_and_the_data_keys():
    assert "Training:  7 16x16" in cli("data", "fashion-mini", "--classes", "bag,7", "--limit", 7, "--size", 16).output
    assert cli("data", "ring8", "--out", "ring.png").exit_code == 0
    assert Image.open("ring.png").size == (512, 512)
    for arguments, message in (
        (["fashion-mimi"], "did you mean 'fashion-mini'"),
        (["ring8", "--out", "a.jpg"], "ends in .png"),
        (["fashion-mini", "--encoding", "klingon"], "encoding: should be a text encoding"),
    ):
        refused = cli("data", *arguments)
        assert (refused.exit_code, message in refused.output) == (2, True)
