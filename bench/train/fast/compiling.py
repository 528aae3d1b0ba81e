"""Compiling a run's traces with Inductor, once for all the runs and workers that have the same."""

import copy
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch import Tensor, fx

from bench.files import digest
from bench.train.fast.trace import Function, Trace

_compiled: dict[str, Function] = {}


def _product(inputs: Tensor, weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, None, "none", [], "")


def _sampled(images: Tensor, grid: Tensor, mode: int, padding: int, corners: bool) -> Tensor:
    return torch.grid_sampler_2d(images, grid, mode, padding, corners)


def _opaque(function: Callable[..., Tensor], shape: Callable[..., Sequence[int]]) -> tuple[Any, int]:
    """As an operator that Inductor only calls, and the number of its arguments."""
    name = function.__name__.lstrip("_")
    torch.library.define(f"bench::{name}", torch.library.infer_schema(function, mutates_args=()))
    torch.library.impl(f"bench::{name}", "cpu", function)
    torch.library.register_fake(f"bench::{name}", lambda first, *rest: first.new_empty(shape(first, *rest)))
    return getattr(torch.ops.bench, name).default, function.__code__.co_argcount


OPAQUE = {
    # Inductor takes this only for weights that never change.
    "mkldnn._linear_pointwise.default": _opaque(_product, lambda inputs, weight: (len(inputs), len(weight))),
    # Its own code for this is slower than PyTorch's kernel.
    "aten.grid_sampler_2d.default": _opaque(_sampled, lambda images, grid, *_: (*images.shape[:2], *grid.shape[1:3])),
}


def _for_inductor(trace: Trace) -> fx.GraphModule:
    graph = copy.deepcopy(trace.graph.graph)
    for node in (node for node in graph.nodes if str(node.target) in OPAQUE and trace.inputs[0].is_cpu):
        node.target, count = OPAQUE[str(node.target)]
        node.args = node.args[:count]
    return fx.GraphModule({}, graph)


def _key(trace: Trace) -> str:
    forms = [str((each.shape, each.stride(), each.dtype, each.device)) for each in trace.inputs]
    return digest(trace.graph.code, forms, torch.get_num_threads(), torch.backends.cuda.matmul.fp32_precision)


def _compile(trace: Trace) -> Function:
    import torch._inductor

    options = {
        # torch's own random operators draw what eager steps draw, and checkpoints hold their state.
        "fallback_random": True,
        # On a CPU, this makes one call from Python and one run of the compiler, where each kernel would have its own.
        "cpp_wrapper": trace.inputs[0].is_cpu,
        "compile_threads": 1,
        "size_asserts": False,
        # A GPU's kernels would else be chosen by timing them, and a resumed run could sum in another order.
        "triton.autotune_pointwise": False,
        "dynamic_scale_rblock": False,
    }
    with torch.no_grad():
        return torch._inductor.compile(_for_inductor(trace), list(trace.inputs), options)


def compiled(traces: Sequence[Trace], cache: Path) -> list[Function]:
    """A worker first compiles the traces that no other is at, and then finds the rest in Inductor's cache."""
    cache.mkdir(parents=True, exist_ok=True)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache)
    keys = list(map(_key, traces))
    for lock in (partial(FileLock, timeout=0), FileLock):
        for key, trace in zip(keys, traces, strict=True):
            if key not in _compiled:
                with suppress(Timeout), lock(cache / f"{key}.lock"):
                    _compiled[key] = _compile(trace)
    return [_compiled[key] for key in keys]
