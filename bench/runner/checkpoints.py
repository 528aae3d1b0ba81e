"""A run's state on disk, as safetensors with a checksum: loading one runs no code."""

import logging
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save

from bench.files import atomic
from bench.store.record import Clocks
from bench.store.run_folder import RunFolder
from bench.train.trainer import State

KEPT = 2
log = logging.getLogger(__name__)


def _packed(tensors: State) -> State:
    return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}


def checksum(tensors: State) -> str:
    crc = 0
    for name, tensor in sorted(_packed(tensors).items()):
        crc = zlib.crc32(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode(), crc)
        crc = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, crc)
    return f"{crc:08x}"


def write_tensors(path: Path, tensors: State) -> None:
    # Tied weights share their memory, which safetensors refuses.
    packed = {name: tensor.clone() for name, tensor in _packed(tensors).items()}
    with atomic(path) as partial:
        partial.write_bytes(save(packed, {"crc32": checksum(packed)}))


def read_tensors(path: Path) -> State | None:
    """None if the file is missing or damaged. Those of format 1 have no checksum, so only a cut shows in them."""
    try:
        with safe_open(path, "pt") as file:
            expected = (file.metadata() or {}).get("crc32")
        tensors = load(path.read_bytes())
    except (FileNotFoundError, SafetensorError):
        return None
    return tensors if expected is None or expected == checksum(tensors) else None


@dataclass(frozen=True)
class Checkpoint:
    state: State
    clocks: Clocks

    def generator(self) -> State:
        """The weights that are scored."""
        prefix = "average." if any(name.startswith("average.") for name in self.state) else "nets.g."
        return {name.removeprefix(prefix): tensor for name, tensor in self.state.items() if name.startswith(prefix)}


class Checkpoints:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def _stored(self) -> list[int]:
        """The furthest first."""
        return sorted((int(path.stem) for path in self._folder.checkpoints.glob("[0-9]*.safetensors")), reverse=True)

    def save(self, state: State, clocks: Clocks) -> None:
        """Keeps the two furthest, so that one remains if the other is damaged, and this one if it is behind them."""
        as_bytes = torch.frombuffer(bytearray(clocks.model_dump_json().encode()), dtype=torch.uint8)
        write_tensors(self._folder.checkpoint(latest := int(state["d_steps"])), state | {"clocks": as_bytes})
        for old in set(self._stored()[KEPT:]) - {latest}:
            self._folder.checkpoint(old).unlink()

    def at(self, d_steps: int) -> Checkpoint | None:
        if not (path := self._folder.checkpoint(d_steps)).exists():
            return None
        if state := read_tensors(path):
            with suppress(ValidationError):
                return Checkpoint(state, Clocks.model_validate_json(state.pop("clocks").numpy().tobytes()))
        log.warning("%s is damaged, and is passed over", path)
        path.unlink()
        return None

    def furthest(self, after: int, up_to: int) -> Checkpoint | None:
        return next(filter(None, (self.at(d_steps) for d_steps in self._stored() if after < d_steps <= up_to)), None)
