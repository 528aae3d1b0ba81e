"""Which stored values are black and white, in training and in scores."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from forms import put
from PIL import Image
from safetensors.torch import save_file
from support import CPU, cli, clothes, image_folder, read

import bench
from bench import InputError
from bench.metrics import scoring
from bench.metrics.evaluation import Evaluation
from bench.metrics.features.classifier import Classifier

RAMP = np.linspace(0, 1, 4 * 64).reshape(4, 8, 8)
BYTES = np.rint(255 * RAMP).astype(np.uint8)


def deep_png(values):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    kind = {2: 4, 3: 2, 4: 6}[values.shape[2]]
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 8, 16, kind, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def deep_tiff(values, deflated):
    pixels = values.astype("<u2").tobytes()
    pixels = zlib.compress(pixels) if deflated else pixels
    tags = {256: 8, 257: 8, 258: 16, 259: 8 if deflated else 1, 262: 2, 273: 8, 277: 3, 278: 8, 279: len(pixels)}
    entries = b"".join(struct.pack("<HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + len(pixels)) + pixels + struct.pack("<H", len(tags)) + entries + bytes(4)


def with_stray(values, stray):
    values = np.tile(values, (8, 1, 1))
    values[0, 0, 0] = stray
    return values


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        (with_stray(RAMP, -0.001), (0, 1)),
        (with_stray(RAMP, -0.9), (0, 1)),
        (RAMP - 0.5, (-0.5, 0.5)),
        (RAMP / 255, (0, 1 / 255)),
        (np.rint(RAMP * 4095).astype(np.uint16), (0, 4095)),
        (np.rint(RAMP * 16383).astype(np.uint16), (0, 16383)),
    ],
)
def test_a_doubtful_range_is_asked_for(values, bounds):
    np.save("a.npy", values)
    with pytest.raises(InputError, match=r"a\.npy.*`range: \[.*` or `range: \["):
        read("a.npy")
    assert np.array_equal(read("a.npy", range=bounds)[1][:4, 0], BYTES)


@pytest.mark.parametrize("values", [with_stray(RAMP, 200), BYTES // 16])
def test_bytes_that_are_nearly_all_dark_are_asked_about(values):
    np.save("a.npy", values)
    with pytest.raises(InputError, match="nearly all dark"):
        read("a.npy")


@pytest.mark.parametrize(
    ("values", "bounds", "message"),
    [
        (2 * RAMP - 1, (0, 1), "would clamp 45%"),
        (RAMP, (-1, 1), r"look like 0\.\.1"),
        (RAMP / 4, (0, 255), r"look like 0\.\.1"),
        (BYTES.astype(np.uint16), (0, 65535), r"look like 0\.\.255"),
        (RAMP * 4095, (0, 255), "would clamp"),
    ],
)
def test_a_range_that_does_not_fit_is_refused_unless_forced(values, bounds, message):
    np.save("a.npy", values)
    with pytest.raises(InputError, match=f"{message}.*force_range"):
        read("a.npy", range=bounds)
    assert f"stored values {bounds[0]}..{bounds[1]}" in " ".join(read("a.npy", range=bounds, force_range=True)[0].notes)


@pytest.mark.parametrize("kind", ["grey", "png", "png with alpha", "tiff", "deflated tiff"])
def test_twelve_bits_in_sixteen_bit_files(kind):
    Path("in").mkdir()
    for index, grey in enumerate(np.rint(RAMP * 4095).astype(np.uint16)):
        colour = np.stack([grey, grey.T, grey, *[0 * grey + 65535] * ("alpha" in kind)], -1)
        if kind == "grey":
            Image.fromarray(grey).save(f"in/{index}.png")
        elif "png" in kind:
            put({f"in/{index}.png": deep_png(colour)})
        else:
            put({f"in/{index}.tif": deep_tiff(colour, "deflated" in kind)})
    with pytest.raises(InputError, match=r"`range: \[0, 4095\]` or `range: \[0, 65535\]`"):
        read("in")
    assert np.array_equal(read("in", range=(0, 4095))[1][:, 0], BYTES)
    assert read("in", range=(0, 65535))[1].max() in (15, 16)
    with pytest.raises(InputError, match="would clamp"):
        read("in", range=(0, 1023))


def test_a_range_that_cannot_be_applied_is_refused():
    put({f"in/{index}.png": deep_png(np.full((8, 8, 2), 4000)) for index in range(2)})
    with pytest.raises(InputError, match="`range` cannot be applied"):
        read("in", range=(0, 4095))


def test_a_range_applies_to_eight_bit_files_that_it_is_meant_for():
    masks, photos = image_folder("masks", BYTES[:, None] // 128), image_folder("photos", BYTES[:, None])
    assert read(masks, range=(0, 1))[1].max() == 255
    assert read(photos, range=(0, 1))[0].hash == read(photos, range=(-1, 1))[0].hash == read(photos)[0].hash


def test_a_fourth_band_is_transparency_only_if_it_looks_so():
    np.save("sprites.npy", np.stack([BYTES] * 3 + [np.uint8(255) * (BYTES > 100)], -1))
    assert np.array_equal(read("sprites.npy")[1][:, 0], np.where(BYTES > 100, BYTES, 255))
    np.save("infrared.npy", bands := np.stack([BYTES] * 3 + [BYTES // 3], -1))
    Path("in").mkdir()
    for index, picture in enumerate(bands):
        Image.fromarray(picture).save(f"in/{index}.tif")
    for path in ("infrared.npy", "in"):
        with pytest.raises(InputError, match="`alpha: true`, or `alpha: false`"):
            read(path)
        assert np.array_equal(read(path, alpha=False)[1][:, 0], BYTES)
        assert read(path, alpha=True)[1].min() > 200


def test_each_side_of_a_score_has_its_own_range():
    images = clothes()[0][:20]
    np.save("real.npy", real := images / 255)
    np.save("fake.npy", fake := images / 127.5 - 1)
    assert bench.score("real.npy", "fake.npy", metrics=["emd"])["emd"] == 0
    assert bench.score(real, fake, metrics=["emd"], real_range=(0, 1), range=(-1, 1))["emd"] == 0
    for bounds, side in (((0, 1), "fake"), ((-1, 1), "real")):
        with pytest.raises(InputError, match=f"{side}_range"):
            bench.score(real, fake, metrics=["emd"], range=bounds)
        refused = cli("score", "real.npy", "fake.npy", "--metrics", "emd", "--range", *bounds)
        assert (refused.exit_code, f"--{side}-range" in refused.output) == (2, True)
    fake = with_stray(real[:, 0], -0.001)
    np.save("fake.npy", fake)
    assert "EMD: 0 " in cli("score", "real.npy", "fake.npy", "--metrics", "emd", "--fake-range", 0, 1).output


@pytest.mark.parametrize("fake", [RAMP / 10, np.ones((4, 8, 8)), np.zeros((4, 8, 8)), 2.1 * RAMP - 1.05])
def test_a_dim_collapsed_or_overshooting_generator_is_scored_on_its_stated_range(fake):
    rounded = np.rint(np.clip((fake + 1) * 127.5, 0, 255)).astype(np.uint8)
    assert bench.score(rounded, fake, metrics=["emd"], range=(-1, 1))["emd"] == 0


def test_lists_of_batches_and_of_images_are_scored():
    images, scorer = clothes()[0][:20], scoring.Scoring.of(Evaluation(metrics=["emd"]), CPU)
    for fake in (np.split(images, [16]), np.split(images[:, 0], 2), list(images), torch.tensor(images).split(8)):
        assert scorer.score(images, fake)["emd"] == 0
    for fake in ([], [images, images[:, :, :9]], [[1, [2]]]):
        with pytest.raises(InputError, match="fake: holds"):
            scorer.score(images, fake)


def test_sheets_are_not_scored_as_samples_without_a_word():
    image_folder("real", clothes()[0][:20])
    image_folder("sheets", clothes()[0][:4].repeat(5, 2).repeat(5, 3))
    for size in (None, 28):
        notes = bench.score("real", "sheets", metrics=["modes"], size=size)["protocol"]["notes"]
        assert "differ in size (28x28 and 140x140)" in " ".join(notes)
    Path("sheets/00000.png").rename(image_folder("stray", clothes()[0][:20]) / "grid.png")
    for size in (None, 28):
        with pytest.raises(InputError, match=r"stray/grid\.png is 140x140, where the usual size is 28x28"):
            bench.score("real", "stray", metrics=["emd"], size=size)


def test_a_reference_file_gives_its_images_and_for_standard_fid_its_statistics(monkeypatch):
    save_file(Classifier(10, stacked=False).state_dict(), "weights.safetensors")
    images, keys = clothes()[0][:20], {"features": "classifier", "weights": "weights.safetensors"}
    np.savez("reference.npz", arr_0=images, mu=np.zeros(128), sigma=np.eye(128), features="classifier")
    scores = bench.score("reference.npz", images, metrics=["fid", "precision"], **keys)
    assert (round(scores["fid"], 3), scores["precision"]) == (0, 1)
    monkeypatch.setattr(scoring, "is_standard", lambda features, weights: True)
    scores = bench.score("reference.npz", images, metrics=["fid", "precision"], **keys)
    assert (scores["fid"] > 1, scores["precision"]) == (True, 1)
