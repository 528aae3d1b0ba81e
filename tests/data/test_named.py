import shutil
from pathlib import Path

import numpy as np
import pytest
from published import TEST, TRAIN, celeba_files, content_of, publish
from support import clothes, colour_clothes, encoded, read, write

from bench.data.prepare import prepare
from bench.data.spec import DataSpec

SHAPES = {
    "mnist": (1, 28, 28),
    "fashion-mnist": (1, 28, 28),
    "kannada-mnist": (1, 28, 28),
    "cifar10": (3, 32, 32),
    "celeba": (3, 64, 64),
}


def put(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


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
