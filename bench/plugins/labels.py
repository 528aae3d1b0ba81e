"""Giving a batch's labels to the modules that take them, so that a loss need not know of labels."""

import inspect
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any, cast

from torch import Tensor, nn

from bench.errors import Refused


@cache
def _place_of_labels(kind: type[nn.Module]) -> int | None:
    names = list(inspect.signature(kind.forward).parameters)[1:]
    return names.index("labels") if "labels" in names else None


def _place(module: nn.Module) -> int | None:
    return _place_of_labels(cast(Hashable, type(module)))


def takes_labels(network: nn.Module) -> bool:
    return any(_place(module) is not None for module in network.modules())


def _give(labels: Tensor, place: int, module: nn.Module, inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
    if (inputs[place] if place < len(inputs) else named.get("labels")) is not None:
        return None
    rows = next((len(each) for each in (*inputs, *named.values()) if isinstance(each, Tensor) and each.ndim), 0)
    if rows % len(labels):
        raise Refused(
            f"{type(module).__name__} got {rows} samples, and the batch has {len(labels)} labels; "
            "pass those of a part of the batch `with bench.labelled(network, labels):`"
        )
    labels = labels.repeat(rows // len(labels)) if rows > len(labels) else labels
    if place < len(inputs):
        return (*inputs[:place], labels, *inputs[place + 1 :]), named
    return inputs, named | {"labels": labels}


@contextmanager
def labelled(network: nn.Module, labels: Tensor | None) -> Iterator[None]:
    """In the block, each module whose `forward` takes `labels` and gets none has these. The innermost block wins.

    They are repeated for a pass over several batches at once.
    """
    with ExitStack() as hooks:
        for module in network.modules() if labels is not None else ():
            if labels is not None and (place := _place(module)) is not None:
                hook = partial(_give, labels, place)
                hooks.enter_context(module.register_forward_pre_hook(hook, prepend=True, with_kwargs=True))
        yield
