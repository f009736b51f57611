"""Tensors, and the graph that runs them forward and backward."""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fasttext_engine.autodiff.gradients import Gradient, Rows, add_up, dense
from fasttext_engine.autodiff.shapes import Rule, Shape, ShapeError, agree
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.errors import InputError

# An op's forward returns its value and its backward, which turns the value's gradient into one
# for each input, with None for an input of integers. Neither may change its arguments.
Backward = Callable[[Floats], Sequence[Gradient | None]]
Result = tuple[Floats, Backward]
Forward = Callable[..., Result]


@dataclass(eq=False, repr=False, slots=True)
class Tensor:
    """One node of a graph: its value, its gradient, and the op and inputs that made it."""

    graph: "Graph"
    name: str
    op: str  # or "variable", "placeholder" or "constant"
    shape: Shape
    dtype: np.dtype[Any]
    inputs: tuple["Tensor", ...] = ()
    array: NDArray[Any] | None = None  # None until the placeholders behind it have values
    gradient: Gradient | None = None
    rule: Rule | None = None
    forward: Forward | None = None
    backward: Backward | None = None

    @property
    def value(self) -> NDArray[Any]:
        if self.array is None:
            raise InputError(f"{self.name} has no value yet. Call the graph's run first.")
        return self.array

    @property
    def grad(self) -> Floats:
        """The gradient from the last backward pass; zeros if that did not reach this node."""
        if self.gradient is None:
            return np.zeros_like(self.value)
        return dense(self.gradient, self.value.shape)

    def __repr__(self) -> str:
        return f"<Tensor {self.name}: {self.op} {self.shape}>"


Operand = Tensor | ArrayLike


class Graph:
    """Named nodes in the order that they run. An op runs as soon as its inputs have values."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        self.dtype = np.dtype(dtype)
        if self.dtype not in (np.float32, np.float64):
            raise InputError(f"A graph holds float32 or float64, not {self.dtype}.")
        self.nodes: dict[str, Tensor] = {}
        self._prefix = ""

    def __getitem__(self, name: str) -> Tensor:
        return self.nodes[name]

    @property
    def variables(self) -> list[Tensor]:
        return [node for node in self.nodes.values() if node.op == "variable"]

    def variable(self, name: str, value: ArrayLike) -> Tensor:
        """Add something to learn. A C-ordered array of the graph's dtype is shared, not copied."""
        return self._leaf(name, "variable", np.require(value, self.dtype, ["C", "W"]))

    def constant(self, value: ArrayLike, name: str | None = None, integer: bool = False) -> Tensor:
        return self._leaf(name, "constant", self._convert(value, integer))

    def placeholder(self, name: str, shape: Sequence[int | None], integer: bool = False) -> Tensor:
        """Add an input that `run` fills. A length of None may change from run to run."""
        return self._add(name, "placeholder", tuple(shape), integer)

    @contextmanager
    def scope(self, name: str) -> Iterator[None]:
        """Put "name/" before the names of the ops and constants added inside."""
        outer, self._prefix = self._prefix, f"{self._prefix}{name}/"
        try:
            yield
        finally:
            self._prefix = outer

    def run(self, **values: ArrayLike) -> None:
        """Fill placeholders by name and compute every op again. The others keep their values."""
        for name, value in values.items():
            node = self.nodes.get(name)
            if node is None or node.op != "placeholder":
                raise InputError(f"The graph has no placeholder named {name}.")
            array = self._convert(value, node.dtype != self.dtype)
            if not agree(node.shape, array.shape):
                raise ShapeError(f"{name} takes shape {node.shape}, not {array.shape}.")
            node.array = array
        for node in self.nodes.values():
            if node.op == "placeholder" and node.array is None:
                raise InputError(f"The placeholder {node.name} needs a value.")
            if node.forward is not None and node.rule is not None:
                values_in = [tensor.value for tensor in node.inputs]
                shape = _check(node.op, node.rule, [value.shape for value in values_in])
                value, node.backward = node.forward(*values_in)
                node.array = _conformed(value, shape, self.dtype, node.op, "value")

    def backward(self, loss: Tensor, weight: float = 1.0, keep: bool = True) -> None:
        """Give every node the gradient of `weight` times `loss`, a single number.

        Without `keep`, each op then forgets its gradient and what it saved for it, so the next
        reuses memory that is still in the cache. Another backward pass then needs another `run`.
        """
        if loss.graph is not self or loss.value.size != 1:
            raise ShapeError(f"backward takes a single number of its own graph, not {loss!r}.")
        arriving: dict[Tensor, list[Gradient]] = {loss: [np.full_like(loss.value, weight)]}
        for node in reversed(self.nodes.values()):
            node.gradient = add_up(arriving.pop(node)) if node in arriving else None
            if node.gradient is None or not node.inputs:
                continue
            if node.backward is None:
                raise InputError(f"{node.name} kept nothing of its last run. Call run again.")
            node.gradient = node.grad  # as a whole array
            for tensor, part in zip(node.inputs, node.backward(node.gradient), strict=True):
                if part is None:
                    continue
                if not isinstance(part, Rows):
                    part = _conformed(part, tensor.value.shape, self.dtype, node.op, "gradient")
                arriving.setdefault(tensor, []).append(part)
            if not keep:
                node.gradient = node.backward = None

    def clear(self) -> None:
        """Drop every node, freeing its arrays now rather than at the next garbage collection."""
        self.nodes.clear()

    def _convert(self, value: ArrayLike, integer: bool) -> NDArray[Any]:
        array = np.asarray(value)
        if array.dtype.kind not in ("iu" if integer else "biuf"):
            raise InputError(f"Expected {'integers' if integer else 'numbers'}, not {array.dtype}.")
        if integer:  # copied, so that indices cannot change after they have been checked
            return np.array(array, np.int64, order="C")
        return np.asarray(array, self.dtype, order="C")

    def _leaf(self, name: str | None, op: str, array: NDArray[Any]) -> Tensor:
        node = self._add(name, op, array.shape, array.dtype != self.dtype)
        node.array = array
        return node

    def _name(self, name: str | None, op: str) -> str:
        if name is None:
            name = self._prefix + op
            return f"{name}_{len(self.nodes)}" if name in self.nodes else name
        name = name if op in ("variable", "placeholder") else self._prefix + name
        if name in self.nodes:
            raise InputError(f"The graph already has a node named {name}.")
        return name

    def _add(self, name: str | None, op: str, shape: Shape, integer: bool = False) -> Tensor:
        dtype = np.dtype(np.int64) if integer else self.dtype
        node = Tensor(self, self._name(name, op), op, shape, dtype)
        self.nodes[node.name] = node
        return node


def _check(op: str, rule: Rule, shapes: Sequence[Shape]) -> Shape:
    shape = rule(*shapes)
    if shape is None:
        raise ShapeError(f"{op} cannot take shapes {' and '.join(map(str, shapes))}.")
    return shape


def _conformed(result: Floats, shape: Shape, dtype: DTypeLike, op: str, what: str) -> Floats:
    """Check an op's result against its shape rule, since later kernels do not check bounds."""
    array = np.asarray(result, dtype, order="C")
    if array.shape != shape and not agree(shape, array.shape):
        raise ShapeError(f"{op} gave a {what} of shape {array.shape}, not {shape}.")
    return array


def apply(
    op: str,
    operands: Sequence[Operand],
    rule: Rule,
    forward: Forward,
    name: str | None = None,
    integers: Container[int] = (),
) -> Tensor:
    """Add an op to its operands' graph. `integers` holds the positions of those that are indices.

    Operands that are not tensors become constants. Nothing is added if the shapes do not fit.
    """
    graphs = {operand.graph for operand in operands if isinstance(operand, Tensor)}
    if len(graphs) != 1:
        raise InputError(f"{op} needs tensors from exactly one graph.")
    graph = graphs.pop()
    shapes = [item.shape if isinstance(item, Tensor) else np.shape(item) for item in operands]
    shape = _check(op, rule, shapes)
    inputs = tuple(
        item if isinstance(item, Tensor) else graph.constant(item, integer=position in integers)
        for position, item in enumerate(operands)
    )
    for position, tensor in enumerate(inputs):
        if (tensor.dtype != graph.dtype) != (position in integers):
            raise InputError(f"{op} cannot take {tensor.name}, which holds {tensor.dtype}.")
    array = backward = None
    if all(tensor.array is not None for tensor in inputs):
        values = [tensor.value for tensor in inputs]
        actual = [value.shape for value in values]
        promised = shape if actual == shapes else _check(op, rule, actual)
        value, backward = forward(*values)
        array = _conformed(value, promised, graph.dtype, op, "value")
    node = graph._add(name, op, shape)
    node.inputs, node.rule, node.forward = inputs, rule, forward
    node.array, node.backward = array, backward
    return node
