"""Recording a phase's loss and gradients as a graph of PyTorch's operators, which holds no autograd."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.fx.experimental.proxy_tensor import make_fx

from bench.plugins.labels import labelled
from bench.plugins.variant import Loss, Phase
from bench.train.steps import Stepper

Function = Callable[..., Sequence[Tensor]]
PRODUCTS = torch.ops.aten.mul.Tensor, torch.ops.aten.mul.Scalar


@dataclass(frozen=True)
class Trace:
    graph: fx.GraphModule
    """It holds no tensor and no weight of a loss term, so all seeds and trials of a variant have the same."""
    inputs: list[Tensor]
    """The run's live tensors, and those weights."""
    trained: list[nn.Parameter]
    """Those that get a gradient. The outputs are these gradients, the loss, its statistics and any scores."""
    stats: tuple[str, ...]

    def measure(self, function: Function) -> Loss:
        """As `Stepper.measure`, by the graph or its compiled form."""
        with torch.no_grad():
            outputs = iter(function(*self.inputs))
        for weight, gradient in zip(self.trained, outputs, strict=False):
            weight.grad = gradient
        value, stats = next(outputs), dict(zip(self.stats, outputs, strict=False))
        scores: Any = tuple(outputs)
        return Loss(value, scores or None, **stats)


def _with_inputs(recorded: fx.GraphModule) -> tuple[fx.GraphModule, list[Tensor]]:
    graph, inputs = recorded.graph, dict[object, tuple[fx.Node, Tensor]]()
    nodes = list(graph.nodes)

    def input_for(key: object, tensor: Tensor) -> fx.Node:
        if key not in inputs:
            with graph.inserting_before(nodes[0]):
                inputs[key] = graph.placeholder(f"input_{len(inputs)}"), tensor
        return inputs[key][0]

    for node in nodes:
        if node.op == "get_attr":
            tensor = getattr(recorded, node.target).detach()
            node.replace_all_uses_with(input_for((tensor.data_ptr(), tensor.shape, tensor.stride()), tensor))
        elif node.target is torch.ops.aten.lift_fresh_copy.default:
            node.target = torch.ops.aten.clone.default
        elif node.target in PRODUCTS and isinstance(node.args[1], float) and node.meta["val"].dtype == torch.float32:
            factor = torch.tensor(node.args[1], device=node.meta["val"].device)
            node.target, node.args = PRODUCTS[0], (node.args[0], input_for(node, factor))
    for node in (node for node in nodes if node.op == "get_attr"):
        graph.erase_node(node)
    return fx.GraphModule({}, graph), [tensor for _, tensor in inputs.values()]


def traced(stepper: Stepper, phase: Phase, parameters: list[nn.Parameter]) -> Trace:
    """The loss runs once, so it may change buffers and the random stream. A read to the host raises."""
    trained, stats = list[nn.Parameter](), list[str]()
    stepper.nets.zero_grad()

    def outputs() -> list[Tensor | None]:
        with labelled(stepper.nets, stepper.feed.labels):
            loss = stepper.measure(phase, parameters)
        trained.extend(weight for weight in parameters if weight.grad is not None)
        stats.extend(loss.stats)
        return [*(weight.grad for weight in trained), loss.value.detach(), *loss.stats.values(), *(loss.scores or ())]

    return Trace(*_with_inputs(make_fx(outputs)()), trained, tuple(stats))
