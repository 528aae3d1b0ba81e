"""Taking results out: files of samples, and a generator that loads without gan-bench."""

import io
import json
import zipfile
from collections.abc import Iterable
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from numpy.lib import format as npy
from torch import Tensor, nn
from tqdm import tqdm

from bench.errors import InputError, first_line
from bench.files import atomic
from bench.runner.sampling import BATCH, evaluating, in_range, to_stored
from bench.runner.sheets import to_picture
from bench.runner.stored import StoredGenerator

ABOUT, TRIAL_BATCH = "about.json", 16
TOLERANCE = 2e-3
"""A quarter of one of an image's 256 levels."""


def _write_arrays(out: Path, batches: Iterable[np.ndarray], count: int, further: dict[str, np.ndarray]) -> None:
    """As `numpy.savez` would, but a batch at a time. Images are `arr_0`, channels last, as ADM's evaluator reads."""
    with atomic(out) as partial, zipfile.ZipFile(partial, "w") as archive:
        with archive.open("arr_0.npy", "w", force_zip64=True) as file:
            for index, batch in enumerate(np.moveaxis(each, 1, -1) for each in batches):
                if not index:
                    header = {"descr": batch.dtype.str, "fortran_order": False, "shape": (count, *batch.shape[1:])}
                    npy.write_array_header_1_0(file, header)
                file.write(batch.tobytes())
        for name, array in further.items():
            with archive.open(f"{name}.npy", "w") as file:
                npy.write_array(file, array, allow_pickle=False)


def _write_files(out: Path, batches: Iterable[np.ndarray], names: np.ndarray | None, are_points: bool) -> None:
    import pandas as pd

    out.mkdir(parents=True, exist_ok=True)
    if are_points:
        table = pd.DataFrame(np.concatenate(list(batches)), columns=["x", "y"])
        (table if names is None else table.assign(label=names)).to_csv(out / "points.csv", index=False)
        return
    for index, image in enumerate(image for batch in batches for image in batch):
        to_picture(image).save(out / f"{index:07}.png")


def export_samples(
    generator: StoredGenerator, count: int, out: Path, seed: int | None, wanted: Any, truncation: float | None
) -> None:
    """Into an `.npz` file, or a folder. Without a seed, these are the samples that the run was scored on."""
    is_array = out.suffix.lower() == ".npz"
    if is_array and out.exists():
        raise InputError(f"{out}: exists already; choose another --out")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is not empty, and old files would be scored along with the new; choose another --out")
    if not out.exists() and out.suffix.lower() in (".npy", ".png", ".jpg", ".zip", ".csv", ".pt"):
        raise InputError(f"{out}: samples go into a folder, or a file that ends in .npz")
    labels = generator.labels(count, wanted)
    tensors = generator.tensors(count, seed, labels, truncation)
    shown = tqdm(tensors, total=-(-count // BATCH), unit=" batches", leave=False, delay=2, disable=None)
    batches = (to_stored(batch).cpu().numpy() for batch in shown)
    names = None if labels is None else np.array(generator.classes)[labels]
    if is_array:
        _write_arrays(out, batches, count, {} if names is None else {"labels": names})
    else:
        _write_files(out, batches, names, generator.data.kind == "points")


class _Sampling(nn.Module):
    def __init__(self, generator: StoredGenerator) -> None:
        super().__init__()
        self.sampler = generator.sampler
        self.generator, self.variant = self.sampler.generator, self.sampler.variant

    def forward(self, z: Tensor, labels: Tensor | None = None) -> Tensor:
        return in_range(self.sampler.generate(z, labels)).contiguous()


def _inputs(generator: StoredGenerator, count: int) -> tuple[Tensor, ...]:
    labels = generator.labels(count, None)
    return generator.sampler.noise(count), *(() if labels is None else [torch.from_numpy(labels)])


def _traced(module: nn.Module, example: tuple[Tensor, ...]) -> torch.export.ExportedProgram:
    """For any batch size, unless the generator's own code ties it to one."""
    length = len
    # `len` must return an int, and so would fix the batch size of any network that calls it.
    with patch("builtins.len", lambda each: each.shape[0] if isinstance(each, Tensor) and each.ndim else length(each)):
        sizes = tuple({0: torch.export.Dim.AUTO} for _ in example)
        program = torch.export.export(module, example, dynamic_shapes=sizes, strict=False)
    # The inputs would be stored as a pickle, and the traces hold this machine's paths.
    program.example_inputs = None
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    return program


def _assert_same(first: nn.Module, second: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    outputs = []
    for module in (first, second):
        with evaluating(inputs[0].device):
            outputs.append(module(*inputs))
    torch.testing.assert_close(*outputs, atol=TOLERANCE, rtol=0)


def export_generator(generator: StoredGenerator, out: Path) -> dict[str, Any]:
    """As a `torch.export` program of the noise and any labels, kept only if it gives the generator's samples.

    Returns what a caller needs to know, which the file holds too.
    """
    if out.suffix != ".pt2" or out.exists():
        raise InputError(f"{out}: the generator needs a new file that ends in .pt2")
    sampler, module = generator.sampler, _Sampling(generator).requires_grad_(False).eval()
    for tensor in (*module.parameters(), *module.buffers()):
        tensor.data = tensor.data.contiguous()
    about: dict[str, Any] = {"noise": sampler.spec.training.noise, "noise_shape": sampler.noise_shape}
    with torch.random.fork_rng([]), atomic(out) as partial:
        try:
            # Where it fails, torch prints the whole graph.
            with redirect_stderr(io.StringIO()):
                program = _traced(module, _inputs(generator, BATCH))
            about |= {"classes": generator.classes, "batch_size": None if program.range_constraints else BATCH}
            content = io.BytesIO()
            torch.export.save(program, content, extra_files={ABOUT: json.dumps(about)})
            loaded = torch.export.load(io.BytesIO(content.getvalue())).module()
            _assert_same(module, loaded, _inputs(generator, about["batch_size"] or TRIAL_BATCH))
        except Exception as error:
            raise InputError(
                f"{generator.folder}: torch.export cannot follow this generator ({first_line(error)}); "
                "`bench.generator` and `bench sample` still give its samples"
            ) from None
        partial.write_bytes(content.getvalue())
    return about
