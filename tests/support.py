"""Builders that several test modules use."""

import gzip
import io
import struct
import sys
import textwrap
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import torch
from click.testing import CliRunner
from PIL import Image
from safetensors.torch import load_file

import bench
from bench.cli import main
from bench.data.dataset import Subset
from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.plugins.catalog import variant_class
from bench.plugins.settings import Training
from bench.runner.run import execute
from bench.store.run_folder import RunFolder
from bench.train.settings import RunSpec
from bench.train.trainer import Trainer

CPU = torch.device("cpu")
BENCH = [sys.executable, "-m", "bench"]
TINY = {
    "variants": "nsgan",
    "datasets": "{name: fashion-mini, limit: 64}",
    "batch_sizes": 16,
    "epochs": 2,
    "train": "{width: 4, latent: 8}",
    "evaluate": "{metrics: [sfd], samples: 64}",
}
TIMES = ["train_seconds", "eval_seconds", "setup_seconds", "sample_seconds", "contended"]


def _zero(path):
    content = path.read_bytes()
    start = len(content) // 2
    path.write_bytes(content[:start] + bytes(len(content[start : start + 4096])) + content[start + 4096 :])


DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "zeroed": _zero,
    "missing": Path.unlink,
}


def in_process_backend(tasks, machine, display, fail_fast, prepare):
    failed, threads = 0, torch.get_num_threads()
    for task in tasks:
        try:
            execute(task.job, CPU)
            display.finish(task, None)
        except (RuntimeError, OSError, ValueError) as error:
            failed += 1
            task.job.record_failure(str(error))
            display.finish(task, str(error))
    torch.set_num_threads(threads)
    return failed


@contextmanager
def counting_updates():
    """The discriminator updates made in the block, each as the count before it. The warm-up is left out."""
    made, train = [], Trainer.train

    def counted(self, until, *arguments):
        if sys._getframe(1).f_code.co_name != "try_cycles":
            made.extend(range(self.d_steps, until))
        return train(self, until, *arguments)

    with mock.patch.object(Trainer, "train", counted):
        yield made


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return Path(path)


def grid(name="g", **keys):
    """A tiny grid file; a key set to None is left out."""
    return write(
        f"{name}.yaml", "".join(f"{key}: {value}\n" for key, value in (TINY | keys).items() if value is not None)
    )


def run(name="g", **keys):
    return bench.run(grid(name, **keys), quiet=True, devices="cpu", threads=1)


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def variant_file(name, body, base="NSGAN"):
    head = "import os, time, torch\nfrom bench import Loss\nfrom bench.variants.nsgan import NSGAN\n\n"
    return write(name, f"{head}class Mine({base}):\n" + textwrap.indent(textwrap.dedent(body), "    "))


def folder_of(name, row):
    return RunFolder.of(Path("results", name), row.run_id)


def generator_of(name, row):
    return load_file(folder_of(name, row).generator(int(row.d_steps)))


def same_tensors(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def trainer(
    variant, architecture="dcgan", shape=(1, 8, 8), device=CPU, count=32, batch_size=8, options=None, **settings
):
    kind, random = "points" if len(shape) == 1 else "images", np.random.default_rng(0)
    samples = random.integers(256, size=(count, *shape), dtype=np.uint8)
    samples = random.normal(size=(count, *shape)).astype(np.float32) if kind == "points" else samples
    training = Training(**{**variant_class(variant).defaults, "width": 4, "latent": 6, **settings})
    spec = RunSpec(
        variant=variant,
        options=options or {},
        training=training,
        architecture=architecture,
        kind=kind,
        shape=shape,
        batch_size=batch_size,
        seed=0,
    )
    return Trainer(spec, Subset(samples, np.arange(count)), torch.device(device))


@cache
def clothes():
    """Real images as (n, 1, 28, 28), and their labels."""
    dataset = prepare(DataSpec(name="fashion-mini"))
    train = dataset.subset("train")
    return train[:], dataset.labels[train.rows]


def colour_clothes(count):
    return (clothes()[0][:count] * np.array([1, 0.6, 0.3])[:, None, None]).astype(np.uint8)


def encoded(image, kind="PNG"):
    buffer = io.BytesIO()
    Image.fromarray(image[0] if len(image) == 1 else image.transpose(1, 2, 0)).save(buffer, kind)
    return buffer.getvalue()


def image_folder(folder, images, labels=None):
    for index, image in enumerate(images):
        path = Path(folder, "" if labels is None else str(labels[index]), f"{index:05}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(image))
    return Path(folder)


def idx_bytes(array, packed=True):
    content = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.astype(np.uint8).tobytes()
    return gzip.compress(content) if packed else content


def read(path, name="mine", **settings):
    """All of a source as prepared: the data set, its samples in stored order, and their class names."""
    dataset = prepare(DataSpec(name=name, path=Path(path).resolve(), **settings))
    return (
        dataset,
        np.array(dataset.array),
        [dataset.classes[label] if label >= 0 else None for label in dataset.labels],
    )


def assert_same(first, second):
    pd.testing.assert_frame_equal(
        *(frame.drop(columns=TIMES, errors="ignore").reset_index(drop=True) for frame in (first, second))
    )


def assert_same_tables(first, second):
    for table in ("results", "scores", "history"):
        assert_same(bench.load(first, table), bench.load(second, table))
