"""The arrays in NumPy, HDF5 and MATLAB files. Only their headers are read until their values are needed."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from bench.data.formats.archive import DAMAGE, check_expansion
from bench.data.pixels import LazyArray, slices
from bench.errors import InputError

SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".hdf", ".mat")
Arrays = dict[str, LazyArray]
"""By key, which is empty for a `.npy` file. A single value has the shape (1,)."""


@contextmanager
def _reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    damage: tuple[type[Exception], ...] = (*DAMAGE, ValueError, *errors)
    try:
        yield
    except InputError:
        raise
    except damage as error:
        raise InputError(f"{path}: truncated, pickled, or not a {path.suffix} file ({error})") from None


def _lazy(path: Path, shape: tuple[int, ...], dtype: np.dtype, read: Callable[[int], Iterator[Any]]) -> LazyArray:
    def blocks(rows: int) -> Iterator[np.ndarray]:
        check_expansion(path, math.prod(shape) * dtype.itemsize)
        with _reading(path):
            yield from read(rows)

    return LazyArray(shape or (1,), dtype, blocks)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first = np.lib.format.read_magic(file) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0)(file)


def _npy(path: Path) -> Arrays:
    def read(rows: int) -> Iterator[np.ndarray]:
        return slices(np.atleast_1d(np.load(path, mmap_mode="r", allow_pickle=False)), rows)

    with path.open("rb") as file:
        shape, _, dtype = _header(file)
        if not dtype.hasobject and path.stat().st_size - file.tell() < math.prod(shape) * dtype.itemsize:
            raise EOFError(f"too short for the shape {shape}")
    return {"": _lazy(path, shape, dtype, read)}


def _npz(path: Path) -> Arrays:
    def read(member: str, rows: int) -> Iterator[np.ndarray]:
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            shape, by_columns, dtype = _header(file)
            if by_columns or not shape:
                yield from slices(np.frombuffer(file.read(), dtype).reshape(shape or 1, order="F"), rows)
                return
            for start in range(0, shape[0], rows):
                block = (min(rows, shape[0] - start), *shape[1:])
                yield np.frombuffer(file.read(math.prod(block) * dtype.itemsize), dtype).reshape(block)

    arrays = {}
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, sum(entry.file_size for entry in archive.infolist()))
        for member in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(member) as file:
                shape, _, dtype = _header(file)
            arrays[member.removesuffix(".npy")] = _lazy(path, shape, dtype, partial(read, member))
    return arrays


def _hdf5(path: Path) -> Arrays:
    try:
        import h5py
    except ImportError:
        raise InputError(f'{path}: HDF5 files need an extra: pip install ".[hdf5]"') from None

    def read(key: str, rows: int) -> Iterator[np.ndarray]:
        with h5py.File(path, "r") as file:
            yield from slices(file[key], rows)

    def add(key: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape:
            # h5py's type for text is `object`, which for NumPy's files means pickled.
            dtype = np.dtype("S1") if h5py.check_string_dtype(item.dtype) else item.dtype
            arrays[key] = _lazy(path, item.shape, dtype, partial(read, key))

    arrays: Arrays = {}
    with h5py.File(path, "r") as file:
        file.visititems(add)
    return arrays


def _matlab_axes(path: Path, key: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    """MATLAB counts images along the last axis, as SVHN does, and files saved from Python along the first."""
    if len(shape) == 4 and shape[2] in (1, 3):
        return 3, 0, 1, 2
    if len(shape) == 3 and min(shape) > 3 and (shape[0] == shape[1]) == (shape[1] == shape[2]):
        raise InputError(f"{path}/{key}: either end of the shape {shape} may count the images; save it as (h, w, 1, n)")
    if len(shape) == 3 and shape[0] == shape[1] and shape[2] > 3:
        return 2, 0, 1
    return (1, 0) if len(shape) == 2 and shape[0] == 1 else tuple(range(len(shape)))


def _matlab(path: Path) -> Arrays:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError, matfile_version

    def read(key: str, axes: tuple[int, ...], rows: int) -> Iterator[np.ndarray]:
        with _reading(path, MatReadError, TypeError):
            return slices(loadmat(path, variable_names=[key])[key].transpose(axes), rows)

    with _reading(path, MatReadError, TypeError, IndexError):
        if matfile_version(path)[0] == 2:
            raise InputError(f"{path}: MATLAB's format 7.3 is not read; save it with -v7")
        variables = whosmat(path)
    arrays = {}
    for key, shape, kind in variables:
        if kind in ("double", "single", "logical") or "int" in kind:
            axes, dtype = _matlab_axes(path, key, shape), np.dtype("u1" if kind == "logical" else kind)
            arrays[key] = _lazy(path, tuple(shape[axis] for axis in axes), dtype, partial(read, key, axes))
    if "y" in arrays and "X" in arrays and arrays["X"].shape[1:] == (32, 32, 3):
        digits = arrays["y"].whole()
        # SVHN calls the digit 0 class 10.
        if np.isin(digits, range(1, 11)).all():
            arrays["y"] = replace(arrays["y"], blocks=partial(slices, digits % 10))
    return arrays


def open_arrays(path: Path) -> Arrays:
    """An array of pickled objects is listed with the type `object`, and can never be read."""
    suffix = path.suffix.lower()
    with _reading(path, RuntimeError):
        if suffix in (".h5", ".hdf5", ".hdf", ".mat"):
            return _matlab(path) if suffix == ".mat" else _hdf5(path)
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
        return _npz(path) if zipped else _npy(path)
