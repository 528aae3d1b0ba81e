"""Small stand-ins for the named data sets, in their publishers' layouts."""

import io
import tarfile
import zipfile
from dataclasses import replace

import numpy as np
from support import clothes, encoded, idx_bytes

from bench.data.catalog import KNOWN_DATASETS

TRAIN, TEST = 40, 10


def cifar_records(start, stop):
    images = np.pad(clothes()[0][start:stop], ((0, 0), (0, 0), (2, 2), (2, 2))).repeat(3, 1)
    return np.column_stack([clothes()[1][start:stop].astype(np.uint8), images.reshape(len(images), -1)]).tobytes()


def cifar100_records(start, stop):
    records = np.frombuffer(cifar_records(start, stop), np.uint8).reshape(stop - start, -1)
    return np.column_stack([np.full(len(records), 19, np.uint8), records[:, 0] + 90, records[:, 1:]]).tobytes()


def stl_images(start, stop):
    return clothes()[0][start:stop, :, 2:26, 2:26].repeat(4, 2).repeat(4, 3).repeat(3, 1)


def members_of(name):
    splits = {"train": (0, TRAIN), "test": (TRAIN, TRAIN + TEST)}
    if "cifar-100" in name:
        return {f"cifar-100-binary/{split}.bin": cifar100_records(*rows) for split, rows in splits.items()}
    if "stl10" in name:
        labels = {f"{split}_y": (clothes()[1][slice(*rows)] + 1).astype(np.uint8) for split, rows in splits.items()}
        splits["unlabeled"] = (100, 100 + TRAIN)
        images = {f"{split}_X": stl_images(*rows).swapaxes(2, 3) for split, rows in splits.items()}
        return {f"stl10_binary/{member}.bin": array.tobytes() for member, array in (images | labels).items()}
    batches = zip(("data_batch_1", "test_batch"), splits.values(), strict=True)
    return {f"cifar-10-batches-bin/{member}.bin": cifar_records(*rows) for member, rows in batches}


def celeba_files():
    numbers = [*range(162_771 - TRAIN, 162_774), *range(182_637, 182_638 + TEST)]
    faces = np.pad(clothes()[0][: len(numbers)].repeat(6, 2).repeat(6, 3), ((0, 0), (0, 0), (25, 25), (5, 5)))
    return {
        f"img_align_celeba/{n:06}.jpg": encoded(face.repeat(3, 0), "JPEG")
        for n, face in zip(numbers, faces, strict=True)
    }


def content_of(name):
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as packed:
            for member, content in celeba_files().items():
                packed.writestr(member, content)
    elif name.endswith(".tar.gz"):
        with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as packed:
            for member, content in members_of(name).items():
                info = tarfile.TarInfo(member)
                info.size = len(content)
                packed.addfile(info, io.BytesIO(content))
    else:
        rows = slice(0, TRAIN) if "train" in name else slice(TRAIN, TRAIN + TEST)
        buffer.write(idx_bytes(clothes()[0][rows, 0] if "idx3" in name else clothes()[1][rows]))
    return buffer.getvalue()


def publish(server, monkeypatch, name):
    remotes = tuple(server.publish(remote, content_of(remote.name)) for remote in KNOWN_DATASETS[name].remotes)
    monkeypatch.setitem(KNOWN_DATASETS, name, replace(KNOWN_DATASETS[name], remotes=remotes))
