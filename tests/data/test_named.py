import pickle
import shutil

import numpy as np
import pytest
from forms import put
from published import TEST, TRAIN, celeba_files, content_of, publish, stl_images
from scipy.io import savemat
from support import clothes, colour_clothes, encoded, idx_bytes, read, write

from bench.data.catalog import KNOWN_DATASETS
from bench.data.prepare import prepare
from bench.data.spec import DataSpec

SHAPES = {
    "mnist": (1, 28, 28),
    "fashion-mnist": (1, 28, 28),
    "kannada-mnist": (1, 28, 28),
    "cifar10": (3, 32, 32),
    "cifar100": (3, 32, 32),
    "stl10": (3, 96, 96),
    "stl10-unlabeled": (3, 96, 96),
    "celeba": (3, 64, 64),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_named_set_downloads_once_and_stays_prepared(name, server, monkeypatch, empty_cache):
    publish(server, monkeypatch, name)
    dataset = prepare(DataSpec(name=name))
    assert (dataset.shape, dataset.train_count, dataset.held_out_count) == (SHAPES[name], TRAIN, TEST)
    assert f"NOT the published {name}" in dataset.notes[-1]
    requests = len(server.requests)
    shutil.rmtree(empty_cache / "downloads")
    assert prepare(DataSpec(name=name)) == dataset
    assert len(server.requests) == requests


def test_stacked_mnist_labels_name_the_digit_of_each_channel(server, monkeypatch):
    publish(server, monkeypatch, "stacked-mnist")
    dataset = prepare(DataSpec(name="stacked-mnist"))
    digit = {image.tobytes(): str(label) for image, label in zip(*clothes(), strict=True)}
    assert dataset.train_count == round(TRAIN * 128 / 60)
    for row in range(dataset.train_count):
        assert dataset.classes[dataset.labels[row]] == "".join(
            digit[channel.tobytes()] for channel in dataset.array[row]
        )


def test_torchvisions_shared_root_gives_each_name_its_own_files():
    put(
        {
            f"root/MNIST/raw/{name}": content_of(name)
            for name in ("train-images-idx3-ubyte.gz", "t10k-images-idx3-ubyte.gz")
        }
    )
    put({"root/FashionMNIST/raw/train-images-idx3-ubyte.gz": content_of("t10k-idx3")})
    assert len(read("root", "mnist")[1]) == TRAIN + TEST
    assert len(read("root", "fashion-mnist")[1]) == TEST


@pytest.mark.parametrize("size", [64, 128])
def test_celeba_as_kaggle_ships_it_needs_only_the_images(size):
    put({f"kaggle/img_align_celeba/{name}": content for name, content in celeba_files().items()})
    write("kaggle/list_attr_celeba.csv", "image_id,Bald\n")
    dataset = read("kaggle", "celeba", size=size)[0]
    assert (dataset.shape, dataset.train_count, dataset.held_out_count) == ((3, size, size), TRAIN, TEST)
    assert "centre 160x160 pixels" in " ".join(dataset.notes)
    put({"torchvision/celeba/img_align_celeba.zip": content_of(".zip"), "torchvision/celeba/identity_CelebA.txt": b""})
    assert read("torchvision", "celeba", size=size)[0].hash == dataset.hash


def test_cifar10_as_kaggles_competition_ships_it():
    images = colour_clothes(4)
    put({f"kaggle/{split}/{i + 1}.png": encoded(images[i]) for i in range(4) for split in ("train", "test")})
    write("kaggle/trainLabels.csv", "id,label\n1,frog\n2,truck\n3,truck\n4,deer\n")
    dataset, samples, labels = read("kaggle", "cifar10")
    assert np.array_equal(samples, images)
    assert labels == ["frog", "truck", "truck", "deer"]
    assert len(dataset.classes) == 10


@pytest.mark.parametrize(("name", "start"), [("stl10", 0), ("stl10-unlabeled", 100)])
def test_stl10_is_upright_and_its_labels_count_from_one(name, start, server, monkeypatch):
    publish(server, monkeypatch, name)
    dataset = prepare(DataSpec(name=name))
    assert np.array_equal(dataset.array[:TRAIN], stl_images(start, start + TRAIN))
    assert dataset.labels.tolist() == ([-1] * (TRAIN + TEST) if start else clothes()[1][: TRAIN + TEST].tolist())


def test_cifar100_has_its_fine_labels_in_both_versions():
    images = np.random.default_rng(0).integers(256, size=(3, 3072), dtype=np.uint8)
    batch = {b"fine_labels": [0, 90, 99], b"coarse_labels": [4, 18, 13], b"data": images}
    put({"python/cifar-100-python/train": pickle.dumps(batch, 2), "python/cifar-100-python/meta": b""})
    put({"binary/train.bin": np.column_stack([[4, 18, 13], [0, 90, 99], images]).astype(np.uint8).tobytes()})
    for path in ("python", "binary"):
        _, samples, labels = read(path, "cifar100")
        assert np.array_equal(samples.reshape(3, -1), images)
        assert labels == ["apple", "train", "worm"]


def test_svhn_calls_its_zeros_ten():
    images = np.random.default_rng(0).integers(256, size=(3, 3, 32, 32), dtype=np.uint8)
    for split in ("train", "test", "extra"):
        savemat(f"{split}_32x32.mat", {"X": images.transpose(2, 3, 1, 0), "y": np.array([[10], [1], [9]], np.uint8)})
    dataset, samples, labels = read(".")
    assert np.array_equal(samples[:3], images)
    assert (dataset.train_count, labels) == (3, list("019019"))
    assert "test split: extra" in read(".", test="extra")[0].notes


def test_emnist_is_upright_and_qmnist_has_labels():
    images, table = clothes()[0][:6, 0], np.arange(48).reshape(6, 8).astype(">i4")
    put({"e/emnist-letters-train-images-idx3-ubyte.gz": idx_bytes(images.swapaxes(1, 2))})
    assert np.array_equal(read("e")[1][:, 0], images)
    put({"q/qmnist-train-images-idx3-ubyte.gz": idx_bytes(images)})
    put({"q/qmnist-train-labels-idx2-int": b"\0\0\x0c\2" + np.array([6, 8], ">i4").tobytes() + table.tobytes()})
    assert read("q")[2] == ["0", "8", "16", "24", "32", "40"]


def test_stacked_mnist_without_a_test_split_holds_out_digits_that_never_train():
    np.savez("digits.npz", x=clothes()[0][:50], y=clothes()[1][:50])
    for holdout, digits in ((None, 5), (0.4, 20)):
        dataset = read("digits.npz", "stacked-mnist", holdout=holdout)[0]
        train, held_out = (
            {channel.tobytes() for image in dataset.subset(part)[:] for channel in image}
            for part in ("train", "held_out")
        )
        assert dataset.held_out_count == digits
        assert not train & held_out


def test_celeba_takes_its_validation_split_and_an_attribute_as_the_class():
    put(files := celeba_files())
    rows = "".join(f"{name[-10:]},1,{(-1) ** index}\n" for index, name in enumerate(files))
    write("attributes.csv", f"image_id,Bald,Male\n{rows}")
    dataset = read(".", "celeba", test="validation", labels="attributes.csv", label_column="male")[0]
    assert (dataset.train_count, dataset.held_out_count, dataset.class_counts) == (TRAIN, 4, (20, 20))


def test_google_drive_is_no_data_sets_first_host():
    firsts = [remote.urls[0] for named in KNOWN_DATASETS.values() for remote in named.remotes]
    assert [url for url in firsts if "drive." in url] == []
