"""What a device is called, how it is set up, and whether others are using it."""

import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import torch

from bench.errors import InputError, first_line
from bench.files import cache_folder, digest

NVIDIA_SMI_SECONDS = 5
UNUSABLE = "this GPU cannot be used: see `bench doctor`, or choose others or the CPU, as with --devices cpu"
FULL = "the GPU is full: free it, or lower --runs-per-device, the batch size or the width"
_GONE = re.compile(
    "NVIDIA driver|CUDA driver|CUDA unknown error|No CUDA GPUs|no CUDA-capable device|busy or unavailable"
    "|no kernel image|uncorrectable (ECC|NVLink)|CUDA error: (unknown error|unspecified launch failure|system )"
)
"""The words of PyTorch and of the CUDA runtime for faults of the device, as against those of a run's own code."""


def gpu_advice(error: BaseException) -> str | None:
    if re.search("CUDA (error: )?out of memory|CU(BLAS|DNN)_STATUS_\\w*ALLOC", str(error)):
        return FULL
    return UNUSABLE if _GONE.search(str(error)) else None


@contextmanager
def explaining_gpu_errors() -> Iterator[None]:
    """For commands that use a GPU in their own process."""
    try:
        yield
    except RuntimeError as error:
        if advice := gpu_advice(error):
            raise OSError(f"{first_line(error)}; {advice}") from error
        raise


@cache
def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        try:
            return torch.cuda.get_device_name(device)
        except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
            # torch counts GPUs without starting CUDA, so one with too old a driver is listed all the same.
            raise InputError(f"GPU {device.index or 0}: {first_line(error)}; {UNUSABLE}") from None
    with suppress(OSError):
        text = Path("/proc/cpuinfo").read_text()
        facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.+)$", text, re.MULTILINE))
        # Virtual machines give different processors one name.
        if len(facts) == 3:
            return f"cpu: {facts['model name']} ({facts['cpu family']}/{facts['model']})"
    return f"cpu: {platform.processor() or platform.machine()}"


def compiler_cache(device: torch.device) -> Path:
    """Code is compiled for the very processor, and a cluster's nodes share the cache."""
    return cache_folder() / "compiled" / digest(device_name(device), str(torch.__version__))


def set_up(threads: int) -> None:
    """A run's shapes never change, so cuDNN's search for the fastest kernels pays."""
    torch.set_num_threads(threads)
    torch.backends.cudnn.benchmark = True


def gpu_processes(index: int) -> list[str] | None:
    """The ids of the processes on this GPU, which in a container are the host's. None if nvidia-smi does not tell."""
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-compute-apps=gpu_uuid,pid", "--format=csv,noheader"]
    process = subprocess.Popen(query, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    try:
        lines = process.communicate(timeout=NVIDIA_SMI_SECONDS)[0].splitlines()
    except subprocess.TimeoutExpired:
        # `subprocess.run` would wait for its end, which never comes while it hangs in the driver.
        process.kill()
        return None
    if process.returncode:
        return None
    uuid = str(torch.cuda.get_device_properties(index).uuid)
    return [line.rpartition(",")[2].strip() for line in lines if uuid in line]
