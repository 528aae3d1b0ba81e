"""All checks in order. One that raises, crashes or hangs is a finding, and the others go on."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack

from bench.doctor import host
from bench.doctor.child import Child
from bench.doctor.finding import REINSTALL, Finding
from bench.errors import first_line

TRIAL = sys.executable, "-P", "-m", "bench.doctor.trials"
TRIAL_SECONDS = 120.0
MARK = "finding "
"""Begins each line of a trial's output that is meant for us."""
BAD_GPU = "Check the driver with nvidia-smi, and restart the machine if it hangs too. --devices leaves this GPU out."


def _trial(name: str, gpu: str | None = None) -> Child:
    """A GPU is tried as a worker would see it."""
    return Child([*TRIAL, name], TRIAL_SECONDS, {} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu})


def _findings(child: Child, subject: str, remedy: str) -> Iterator[Finding]:
    ending = child.wait()
    for line in ending.output.splitlines():
        if line.startswith(MARK):
            yield Finding(**{"subject": subject} | json.loads(line.removeprefix(MARK)))
    if ending.fault:
        last_words = ending.errors.strip().rpartition("\n")[2]
        yield Finding("FAILED", subject, f"the trial {ending.fault}. {last_words}".strip(), remedy)


def examine() -> Iterator[Finding]:
    with ExitStack() as stack:
        listing, software, cpu = map(stack.enter_context, (_trial("gpus"), _trial("software", ""), _trial("cpu", "")))
        for check in (host.system, host.packages, host.compiler, host.cache, host.driver):
            try:
                yield from check()
            except Exception as error:
                yield Finding("FAILED", check.__name__, f"{type(error).__name__}: {first_line(error)}", REINSTALL)
        listed = list(_findings(listing, "GPU", f"Check the driver with nvidia-smi. If it answers: {REINSTALL}"))
        gpus = {each.subject: stack.enter_context(_trial("cuda", each.gpu)) for each in listed if each.gpu}
        yield from _findings(software, "torch", REINSTALL)
        yield from (each for each in listed if not each.gpu)
        yield from _findings(cpu, "CPU", REINSTALL)
        for subject, child in gpus.items():
            yield from _findings(child, subject, BAD_GPU)
