"""One line of the doctor's output."""

from dataclasses import dataclass
from typing import Literal

REINSTALL = "Run `pip install .` in gan-bench's folder; a new virtual environment is the surest way."


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAILED"]
    """A note is about something that only some grids need."""
    subject: str
    text: str
    remedy: str = ""
    gpu: str | None = None
    """Of a GPU that is still to be tried: its name in CUDA_VISIBLE_DEVICES."""
