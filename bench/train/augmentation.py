"""Where a run's augmentations act: on the way into D, so that penalties differentiate through them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn

Change = Callable[[Tensor], Tensor]


class Augmentation:
    """They act on the batch instead where D rebuilds its input, or where the loss goes round D's `forward`."""

    def __init__(self, changes: Sequence[Change], shape: tuple[int, ...], autoencodes: bool) -> None:
        self._changes, self._shape = changes, shape
        self.inside = bool(changes) and not autoencodes

    def _changed(self, samples: Tensor) -> Tensor:
        for change in self._changes:
            samples = change(samples)
        return samples

    def of_batch(self, samples: Tensor) -> Tensor:
        return samples if self.inside else self._changed(samples)

    def _place(self, inputs: tuple[Any, ...]) -> int | None:
        """Of the last input that is a batch of samples."""
        fits = [
            isinstance(each, Tensor) and each.is_floating_point() and each.ndim == 1 + len(self._shape)
            for each in inputs
        ]
        return max((place for place, fit in enumerate(fits) if fit), default=None)

    def _hook(self, d: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        place = self._place(inputs)
        return tuple(self._changed(each) if index == place else each for index, each in enumerate(inputs))

    @contextmanager
    def of_inputs(self, d: nn.Module) -> Iterator[None]:
        with d.register_forward_pre_hook(self._hook) if self.inside else ExitStack():
            yield

    @contextmanager
    def choosing_place(self, d: nn.Module) -> Iterator[None]:
        """Watch how the steps of the block use `d`."""
        running, reachable = list[None](), list[bool]()

        def leave(d: nn.Module, inputs: tuple[Any, ...], output: object) -> None:
            running.pop()
            place = self._place(inputs)
            reachable.append(place is not None and getattr(output, "shape", None) != inputs[place].shape)

        def enter_part(part: nn.Module, inputs: tuple[Any, ...]) -> None:
            if not running and any(getattr(each, "shape", ())[1:] == self._shape for each in inputs):
                reachable.append(False)

        with ExitStack() as hooks:
            hooks.enter_context(d.register_forward_pre_hook(lambda *_: running.append(None)))
            hooks.enter_context(d.register_forward_hook(leave))
            for part in d.modules():
                hooks.enter_context(part.register_forward_pre_hook(enter_part))
            yield
        self.inside = bool(reachable) and all(reachable)
