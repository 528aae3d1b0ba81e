import pickle
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from forms import FORMS, as_parquet
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support import clothes, colour_clothes, idx_bytes, image_folder, read

import bench
from bench import InputError
from bench.data.formats import archive, idx

LABELS = np.repeat(np.arange(4), 10)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_lossless_form_gives_the_same_images_and_an_fid_of_zero(form, colour, classifier_weights):
    images = colour_clothes(40) if colour else clothes()[0][:40]
    path = FORMS[form](images, LABELS)
    _, samples, labels = read(path)
    assert np.array_equal(samples, images)
    assert labels == list(map(str, LABELS))
    flat = image_folder("flat", images)
    assert bench.score(flat, path, features="classifier", weights=classifier_weights)["fid"] < 1e-4


@given(arrays(np.uint8, array_shapes(max_dims=4)), st.booleans(), st.data())
def test_idx_round_trips_and_any_cut_is_refused(array, packed, data):
    content, path = idx_bytes(array, packed), Path("file-idx")
    path.write_bytes(content)
    assert np.array_equal(idx.parse(path), array)
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(InputError, match="file-idx"):
        idx.parse(path)


def test_idx_copies_count_once_and_different_sets_are_not_mixed():
    images = clothes()[0][:8, 0]
    for name, packed in (("a/train-images-idx3-ubyte", False), ("a/train-images-idx3-ubyte.gz", True)):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(idx_bytes(images, packed))
    assert len(read("a")[1]) == 8
    Path("a/other").mkdir()
    Path("a/other/train-images-idx3-ubyte").write_bytes(idx_bytes(255 - images))
    with pytest.raises(InputError, match="different image files"):
        read("a")


def test_keras_npz_keeps_its_test_split():
    images = clothes()[0][:, 0]
    np.savez(
        "k.npz", x_train=images[:30], y_train=LABELS[:30, None], x_test=images[30:40], y_test=np.eye(4)[LABELS[:10]]
    )
    dataset, samples, labels = read("k.npz")
    assert (dataset.train_count, dataset.held_out_count) == (30, 10)
    assert np.array_equal(samples[:, 0], images[:40])
    assert labels[29:31] == ["2", "0"]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.full((5, 8, 8), 2.7), "set range"),
        (np.full((5, 8, 8), -3.0), "set range"),
        (np.full((5, 8, 8), 300), "set range"),
        (np.full((5, 8, 8), np.nan), "NaN"),
        (np.zeros((5, 4, 8, 4)), "set layout"),
        (np.zeros((28, 28, 3)), "no stack of images"),
        (np.zeros((5, 7)), "no stack of images"),
        (np.zeros((0, 8, 8)), "no pixel values"),
        (np.array([{"a": 1}]), "pickled"),
    ],
)
def test_unclear_arrays_are_refused(array, message):
    np.save("bad.npy", array)
    with pytest.raises(InputError, match=rf"bad\.npy.*{message}"):
        read("bad.npy")


def test_a_forced_range_scales_and_clamps():
    np.save("a.npy", np.broadcast_to(np.array([-5.0, -3, 1, 3])[:, None, None], (4, 8, 8)))
    assert read("a.npy", range=(-3, 3), force_range=True)[1][:, 0, 0, 0].tolist() == [0, 0, 170, 255]


def test_labels_of_another_count_are_refused():
    np.savez("a.npz", x=clothes()[0][:8], y=np.arange(7))
    with pytest.raises(InputError, match="8 images but 7 labels"):
        read("a.npz")


def test_parquet_shards_splits_and_class_names():
    images, names = clothes()[0], ["a", "b", "c", "d"]
    for index, name in enumerate(["train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001"]):
        part = slice(10 * index, 10 * index + 10)
        as_parquet(images[part], LABELS[part], Path(f"hub/plain_text/{name}.parquet"), names, "img")
    dataset, samples, labels = read("hub")
    assert (dataset.train_count, dataset.held_out_count) == (20, 10)
    assert np.array_equal(samples, images[:30])
    assert labels[::10] == ["a", "b", "c"]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_cifar_pickles_are_read_without_running_them(protocol):
    images = np.random.default_rng(0).integers(256, size=(6, 3072), dtype=np.uint8)
    Path("cifar").mkdir()
    batch = {"batch_label": Trap(), "labels": [3, 1, 4, 1, 5, 9], "data": images, "filenames": ["a"] * 6}
    Path("cifar/data_batch_1").write_bytes(pickle.dumps(batch, protocol))
    _, samples, labels = read("cifar")
    assert np.array_equal(samples.reshape(6, -1), images)
    assert labels == list("314159")
    assert not Path("unpickled").exists()


def test_errors_name_the_member_of_an_archive():
    with zipfile.ZipFile("photos.zip", "w") as packed:
        packed.writestr("cats/broken.jpg", b"not a picture")
    with pytest.raises(InputError, match=r"photos\.zip/cats/broken\.jpg: not an image"):
        read("photos.zip")


@pytest.mark.parametrize("name", ["big.zip", "big.tar.gz"])
def test_an_archive_past_the_expansion_limit_is_refused(name, monkeypatch):
    monkeypatch.setattr(archive, "ALWAYS_ALLOWED", 1000)
    Path("zeros.npy").write_bytes(bytes(4_000_000))
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) if "zip" in name else tarfile.open(name, "w:gz") as packed:
        (packed.write if "zip" in name else packed.add)("zeros.npy")
    with pytest.raises(InputError, match="unpacks to more than"):
        read(name)


def test_a_tar_cut_between_two_members_is_refused():
    with tarfile.open("cut.tar", "w") as packed:
        packed.add(image_folder("images", clothes()[0][:8]))
    with tarfile.open("cut.tar") as packed:
        boundary = packed.getmembers()[5].offset
    Path("cut.tar").write_bytes(Path("cut.tar").read_bytes()[:boundary])
    with pytest.raises(InputError, match="truncated"):
        read("cut.tar")


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open("out.tar", "w") as packed:
        packed.add(image_folder("images", clothes()[0][:1]) / "00000.png", "../escaped.png")
    (tmp_path / "into").mkdir()
    with pytest.raises(InputError, match="outside"):
        archive.unpack(Path("out.tar"), tmp_path / "into")
    assert not Path("escaped.png").exists()
