"""The same labelled images, written in each lossless form that can be read."""

import io
import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.io import savemat
from support import encoded, idx_bytes, image_folder


def as_archive(kind):
    return lambda images, labels: Path(shutil.make_archive("images", kind, image_folder("packed", images, labels)))


def as_npz(change):
    def write(images, labels):
        np.savez("images.npz", images=change(images), labels=labels)
        return Path("images.npz")

    return write


def as_npy(images, labels):
    Path("arrays").mkdir()
    np.save("arrays/x.npy", images)
    np.save("arrays/y.npy", labels)
    return Path("arrays")


def as_idx(images, labels):
    Path("idx").mkdir()
    Path("idx/train-images-idx3-ubyte.gz").write_bytes(idx_bytes(images.transpose(0, 2, 3, 1).squeeze()))
    Path("idx/train-labels.idx1-ubyte").write_bytes(idx_bytes(labels, packed=False))
    return Path("idx")


def csv_text(images, first, name="label"):
    header = [name, *(f"pixel{index}" for index in range(images[0].size))]
    rows = [[value, *image.ravel()] for value, image in zip(first, images, strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


def as_csv(order):
    def write(images, labels):
        Path("train.csv").write_text(csv_text(images.transpose(order), labels))
        return Path("train.csv")

    return write


def as_parquet(images, labels, path=Path("train-00000-of-00001.parquet"), names=None, column="image"):
    table = pa.table({column: [{"bytes": encoded(image), "path": None} for image in images], "label": labels})
    info = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(info)} if names else None), path)
    return path


def put(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def pack(path, files):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") if str(path).endswith(".zip") else tarfile.open(path, "w") as packed:
        for name, content in files.items():
            if isinstance(packed, zipfile.ZipFile):
                packed.writestr(name, content)
                continue
            member = tarfile.TarInfo(name)
            member.size = len(content)
            packed.addfile(member, io.BytesIO(content))
    return Path(path)


def numbered(number):
    """A picture that tells its number: see `numbers_in`."""
    return np.full((1, 8, 8), 50 + number, np.uint8)


def numbers_in(subset):
    return sorted((subset[:][:, 0, 0, 0] - 50).tolist())


def lay_out(*names, root="in"):
    """Picture i at the i-th name, which is a folder unless it ends in .png."""
    paths = [name if name.endswith(".png") else f"{name}/{number:02}.png" for number, name in enumerate(names)]
    put({f"{root}/{path}": encoded(numbered(number)) for number, path in enumerate(paths)})
    return root


def as_stylegan_zip(images, labels):
    files = {f"{index // 16:05}/img{index:08}.png": encoded(image) for index, image in enumerate(images)}
    listed = {"labels": [[name, int(label)] for name, label in zip(files, labels, strict=True)][::-1]}
    return pack("stylegan.zip", files | {"dataset.json": json.dumps(listed)})


def as_webdataset(images, labels):
    for shard, rows in enumerate(np.array_split(np.arange(len(images)), 3)):
        files = {f"{row:04}.png": encoded(images[row]) for row in rows}
        pack(f"shards/shard-{shard:06}.tar", files | {f"{row:04}.cls": b"%d\n" % labels[row] for row in rows})
    return Path("shards")


def as_metadata(name, line, header=""):
    def write(images, labels):
        put({f"hub/{name}": header + "".join(line % (f"{index:05}.png", label) for index, label in enumerate(labels))})
        return image_folder("hub", images)

    return write


def as_shards(ending):
    def write(images, labels):
        Path("shards").mkdir()
        for shard, rows in enumerate(np.array_split(np.arange(len(images)), 12)):
            if ending == "npz":
                np.savez_compressed(f"shards/batch_{shard}.npz", images[rows], labels[rows])
            else:
                np.save(f"shards/images_{shard}.npy", images[rows])
                np.save(f"shards/labels_{shard}.npy", labels[rows])
        return Path("shards")

    return write


def as_hdf5(images, labels):
    with h5py.File("images.h5", "w") as file:
        file.create_dataset("set/images", data=images, compression="gzip")
        file["set/labels"] = [str(label) for label in labels]
    return Path("images.h5")


def as_mat(images, labels):
    savemat("images.mat", {"X": images.transpose(2, 3, 1, 0), "y": labels})
    return Path("images.mat")


FORMS = {
    "StyleGAN": as_stylegan_zip,
    "WebDataset": as_webdataset,
    "metadata.csv": as_metadata("metadata.csv", "%s,a photo,%d\n", "file_name,text,label\n"),
    "metadata.jsonl": as_metadata("metadata.jsonl", '{"file_name": "%s", "label": %d}\n'),
    "npy shards": as_shards("npy"),
    "npz shards": as_shards("npz"),
    "npz by columns": as_npz(np.asfortranarray),
    "hdf5": as_hdf5,
    "mat": as_mat,
    "folder": lambda images, labels: image_folder("folder", images, labels),
    "zip": as_archive("zip"),
    "tar.xz": as_archive("xztar"),
    "idx": as_idx,
    "npy": as_npy,
    "npz channels last": as_npz(lambda images: images.transpose(0, 2, 3, 1)),
    "npz int64": as_npz(lambda images: images.astype(np.int64)),
    "npz uint16": as_npz(lambda images: images.astype(np.uint16) * 257),
    "npz 0..1": as_npz(lambda images: (images / 255).astype(np.float32)),
    "npz -1..1": as_npz(lambda images: images / 127.5 - 1),
    "npz 0..255 floats": as_npz(lambda images: images.astype(np.float32)),
    "csv planes": as_csv((0, 1, 2, 3)),
    "csv interleaved": as_csv((0, 2, 3, 1)),
    "parquet": as_parquet,
}
