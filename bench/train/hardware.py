"""What a device is called, how it is set up, and whether others are using it."""

import os
import platform
import re
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch


@cache
def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    with suppress(OSError):
        text = Path("/proc/cpuinfo").read_text()
        facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.+)$", text, re.MULTILINE))
        # Virtual machines give different processors one name.
        if len(facts) == 3:
            return f"cpu: {facts['model name']} ({facts['cpu family']}/{facts['model']})"
    return f"cpu: {platform.processor() or platform.machine()}"


def set_up(threads: int) -> None:
    """A run's shapes never change, so cuDNN's search for the fastest kernels pays."""
    torch.set_num_threads(threads)
    torch.backends.cudnn.benchmark = True


def gpu_processes(index: int) -> int:
    """How many other processes compute on this GPU, as far as nvidia-smi can see them."""
    if not shutil.which("nvidia-smi"):
        return 0
    query = ["nvidia-smi", "--query-compute-apps=gpu_uuid,pid", "--format=csv,noheader"]
    lines = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    on_it = [line for line in lines if str(torch.cuda.get_device_properties(index).uuid) in line]
    return sum(line.rpartition(",")[2].strip() != str(os.getpid()) for line in on_it)
