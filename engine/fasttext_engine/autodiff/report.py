"""What a graph looks like after a backward pass."""

import math
from dataclasses import dataclass

import numpy as np

from fasttext_engine.autodiff.graph import Graph, Tensor
from fasttext_engine.compute.arrays import Floats

# Bounds on the root mean square of a gradient, over the elements that the loss reaches.
VANISHING = 1e-8
EXPLODING = 1e2


@dataclass(frozen=True, slots=True)
class NodeReport:
    name: str
    op: str  # or "variable", "placeholder" or "constant"
    inputs: tuple[str, ...]
    shape: tuple[int, ...]
    value_norm: float
    gradient_norm: float | None  # None where no gradient flows, as for token numbers
    health: str  # "ok", "vanishing", "exploding" or "nan"


@dataclass(frozen=True, slots=True)
class GraphReport:
    loss: float
    nodes: tuple[NodeReport, ...]  # in the order that they ran


def _norm(array: Floats) -> float:
    return math.sqrt(np.square(array, dtype=np.float64).sum())


def _describe_node(node: Tensor) -> NodeReport:
    value_norm, gradient_norm, health = _norm(node.value), None, "ok"
    if node.gradient is not None:
        gradient = node.grad
        gradient_norm = _norm(gradient)
        typical = gradient_norm / math.sqrt(np.count_nonzero(gradient) or 1)
        if typical < VANISHING:
            health = "vanishing"
        elif typical > EXPLODING:
            health = "exploding"
    if not math.isfinite(value_norm + (gradient_norm or 0)):
        health = "nan"
    inputs = tuple(tensor.name for tensor in node.inputs)
    return NodeReport(
        node.name, node.op, inputs, node.value.shape, value_norm, gradient_norm, health
    )


def describe(loss: Tensor) -> GraphReport:
    """Run the backward pass from `loss`, and describe every node of its graph."""
    loss.graph.backward(loss)
    return GraphReport(loss.value.item(), tuple(map(_describe_node, loss.graph.nodes.values())))


def first_fault(graph: Graph) -> str | None:
    """Name the first value, or failing that the first gradient, that is NaN or infinite."""
    for node in graph.nodes.values():
        if node.array is not None and not np.isfinite(node.array).all():
            return f"the value of {node.name}"
    for node in reversed(graph.nodes.values()):
        if node.gradient is not None and not np.isfinite(node.grad).all():
            return f"the gradient of {node.name}"
    return None
