"""Compiling a run's traces with Inductor, once for all the runs and workers that have the same."""

import copy
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from torch import Tensor, fx

from bench.files import digest
from bench.train.fast.trace import Function, Trace

_compiled: dict[str, Function] = {}

torch.library.define("bench::product", "(Tensor inputs, Tensor weight) -> Tensor")


@torch.library.impl("bench::product", "cpu")
def _product(inputs: Tensor, weight: Tensor) -> Tensor:
    """Under its own name, Inductor takes oneDNN's product only for weights that never change."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, None, "none", [], "")


@torch.library.register_fake("bench::product")
def _shape_of_product(inputs: Tensor, weight: Tensor) -> Tensor:
    return inputs.new_empty(len(inputs), len(weight))


def _for_inductor(trace: Trace) -> fx.GraphModule:
    graph = copy.deepcopy(trace.graph.graph)
    for node in (node for node in graph.nodes if str(node.target) == "mkldnn._linear_pointwise.default"):
        node.target, node.args = torch.ops.bench.product.default, node.args[:2]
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
