"""What can be learnt of a machine without torch: packages, compiler, cache and the GPU's driver."""

import os
import platform
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata

from bench.doctor.child import Child
from bench.doctor.finding import REINSTALL, Finding
from bench.version import VERSION

TOOL_SECONDS = 10.0
ROOM_BYTES = 10**9
"""Enough for all the published weights and a small data set."""


def system() -> Iterator[Finding]:
    yield Finding("ok", "gan-bench", VERSION)
    yield Finding("ok", "Python", f"{platform.python_version()} at {sys.executable}")
    yield Finding("ok", "system", f"{platform.platform()}, {os.cpu_count()} cores")


def _versions(extra: str) -> tuple[list[str], list[str]]:
    """The packages that this extra adds, or without one the required ones: those that are fit, and the others."""
    from packaging.requirements import Requirement

    fit, unfit = [], []
    for wanted in map(Requirement, metadata.requires("gan-bench") or []):
        always, here = (not wanted.marker or wanted.marker.evaluate({"extra": name}) for name in ("", extra))
        if not here or (extra and always):
            continue
        try:
            version = metadata.version(wanted.name)
        except metadata.PackageNotFoundError:
            unfit.append(f"{wanted.name} is missing")
            continue
        if wanted.specifier.contains(version, prereleases=True):
            fit.append(f"{wanted.name} {version}")
        else:
            unfit.append(f"{wanted.name} {version} is not {wanted.specifier}")
    return fit, unfit


def packages() -> Iterator[Finding]:
    try:
        extras = metadata.metadata("gan-bench").get_all("Provides-Extra") or []
    except metadata.PackageNotFoundError:
        yield Finding("FAILED", "packages", "gan-bench is imported from a folder, and is not installed", REINSTALL)
        return
    fit, unfit = _versions("")
    yield Finding("ok", "packages", ", ".join(fit))
    if unfit:
        yield Finding("FAILED", "packages", ", ".join(unfit), REINSTALL)
    for extra in (extra for extra in extras if extra != "dev"):
        fit, unfit = _versions(extra)
        remedy = f"If you use {extra}, run `pip install '.[{extra}]'` in gan-bench's folder." if unfit else ""
        yield Finding("note" if unfit else "ok", f"extra {extra}", ", ".join(unfit or fit), remedy)


def _ask(*command: str) -> tuple[bool, str]:
    """Whether a tool answered, and the first line of what it said."""
    try:
        with Child(command, TOOL_SECONDS) as child:
            ending = child.wait()
    except OSError as error:
        return False, f"{command[0]}: {error.strerror}"
    said = (ending.output or ending.errors).strip().partition("\n")[0]
    return not ending.fault, f"{command[0]} {ending.fault}. {said}".strip() if ending.fault else said


def compiler() -> Iterator[Finding]:
    """The one that torch.compile would call."""
    command = shlex.split(os.environ.get("CXX", "")) or ["clang++" if sys.platform == "darwin" else "g++"]
    works, text = _ask(*command, "--version")
    remedy = "Long grids run faster on a CPU with one. Install g++ or clang++, or name one in CXX."
    yield Finding("ok", "compiler", text) if works else Finding("note", "compiler", text, remedy)


def cache() -> Iterator[Finding]:
    from bench.files import cache_folder

    folder, remedy = cache_folder(), "Set BENCH_CACHE to a folder that you can write to, on a disk with room."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(4096))
    except OSError as error:
        yield Finding("FAILED", "cache", f"{folder} cannot be written: {error.strerror}", remedy)
        return
    free = shutil.disk_usage(folder).free
    text = f"{folder}, {free / 1e9:,.1f} GB free"
    yield Finding("ok", "cache", text) if free >= ROOM_BYTES else Finding("note", "cache", text, remedy)


def driver() -> Iterator[Finding]:
    if shutil.which("nvidia-smi"):
        works, text = _ask("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
        remedy = "To use a GPU, install NVIDIA's driver again, or restart the machine if it was just updated."
        yield Finding("ok", "NVIDIA driver", text) if works else Finding("note", "NVIDIA driver", text, remedy)
