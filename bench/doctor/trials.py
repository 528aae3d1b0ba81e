"""The checks that load torch or touch a device. Each runs as `python -m bench.doctor.trials NAME`."""

import importlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict

import torch

from bench.doctor.examination import MARK
from bench.doctor.finding import REINSTALL, Finding
from bench.errors import InputError, first_line

UPDATES = 4
LOADED_LATE = "bench.schedule.launch", "bench.metrics.features.inception", "bench.report.build"
"""Between them they import the packages that can be installed and still not load, as a mismatched torchvision."""
MATCHING_BUILD = "Install a build of torch for this GPU and driver (see pytorch.org), or update the driver."


def imports() -> Iterator[Finding]:
    cuda = f"built for CUDA {torch.version.cuda}" if torch.version.cuda else "built without CUDA"
    yield Finding("ok", "torch", f"{torch.__version__}, {cuda}")
    for module in LOADED_LATE:
        try:
            importlib.import_module(module)
        except Exception as error:
            yield Finding("FAILED", module, f"{type(error).__name__}: {first_line(error)}", REINSTALL)


def weights() -> Iterator[Finding]:
    from bench.metrics.features.weights import PUBLISHED

    for name, remote in PUBLISHED.items():
        subject, again = f"weights {name}", "Delete the file; the next command that needs it downloads it again."
        try:
            sound = remote.matches(remote.path)
        except (FileNotFoundError, NotADirectoryError):
            remedy = f"The first use downloads them; without a network, place them at {remote.path}"
            yield Finding("note", subject, f"not in the cache ({remote.size / 1e6:.0f} MB)", remedy)
        except OSError as error:
            yield Finding("FAILED", subject, f"{remote.path} cannot be read: {error.strerror}", again)
        else:
            damaged = Finding("FAILED", subject, f"{remote.path} is truncated or not the published file", again)
            yield Finding("ok", subject, str(remote.path)) if sound else damaged


def gpus() -> Iterator[Finding]:
    from bench.schedule.slots import visible_gpus

    visible, listed = visible_gpus(), os.environ.get("CUDA_VISIBLE_DEVICES")
    yield from (Finding("ok", f"GPU {index}", "is listed", gpu=entry) for index, entry in enumerate(visible))
    if visible:
        return
    if listed is not None:
        remedy = f"CUDA_VISIBLE_DEVICES is '{listed}'; unset it to see them all."
    elif shutil.which("nvidia-smi"):
        remedy = f"NVIDIA's tools are here, though. {MATCHING_BUILD}"
    else:
        remedy = "An NVIDIA GPU needs its driver, and in a container --gpus all."
    yield Finding("note", "GPU", "torch sees none, so runs use the CPU", remedy)


def software() -> Iterator[Finding]:
    yield from imports()
    yield from weights()


def updates(device: torch.device) -> Iterator[Finding]:
    """The findings have no subject: only the caller knows the GPU's number."""
    from bench.runner.conformance import VariantUnderTest
    from bench.runner.hardware import FULL, device_name, gpu_advice
    from bench.train.fast.capture import CaptureBroke, can_capture, try_capture

    try:
        name = device_name(device)
        trainer = VariantUnderTest("nsgan").trainer(device=device)
        if not all(update.values.isfinite().all() for tick in trainer.train(UPDATES) for update in tick):
            raise ArithmeticError("the losses are not finite")
    except Exception as error:
        cause = error.__context__ if isinstance(error, InputError) and error.__context__ else error
        on_gpu = "Free its memory, or choose others with --devices." if gpu_advice(cause) == FULL else MATCHING_BUILD
        remedy = REINSTALL if device.type == "cpu" else f"{on_gpu} --devices cpu does without it."
        yield Finding("FAILED", "", f"{type(cause).__name__}: {first_line(cause)}", remedy)
        return
    yield Finding("ok", "", f"{name.removeprefix('cpu: ')}; {UPDATES} updates ran")
    if can_capture(device):
        try:
            reason = try_capture(trainer)
        except CaptureBroke as error:
            reason = str(error)
        remedy = "Runs go on without CUDA graphs, more slowly. Please report this."
        yield Finding("note", "", reason, remedy) if reason else Finding("ok", "", "CUDA graphs agree with eager steps")


def main(name: str) -> None:
    torch.set_num_threads(1)
    checks = {"software": software, "gpus": gpus}
    for finding in checks[name]() if name in checks else updates(torch.device(name)):
        print(MARK + json.dumps({key: value for key, value in asdict(finding).items() if value}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
