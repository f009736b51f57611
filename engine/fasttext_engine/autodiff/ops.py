"""The general ops. Each is a forward that returns its value and its backward."""

from collections.abc import Callable, Sequence

import numpy as np

from fasttext_engine.autodiff.gradients import Rows
from fasttext_engine.autodiff.graph import Operand, Result, Tensor, apply
from fasttext_engine.autodiff.shapes import Shape, agree, broadcast, same, scalar, signature
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.matrix import product
from fasttext_engine.errors import InputError


def _unbroadcast(d: Floats, shape: tuple[int, ...]) -> Floats:
    """Sum a gradient over the axes along which its input was repeated."""
    if d.shape == shape:
        return d
    full = (1,) * (d.ndim - len(shape)) + shape
    return d.sum(tuple(axis for axis, length in enumerate(full) if length == 1)).reshape(shape)


def check_indices(op: str, indices: Ints, count: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        raise InputError(f"{op} needs indices from 0 to {count - 1}.")


def add(a: Operand, b: Operand, name: str | None = None) -> Tensor:
    def forward(a: Floats, b: Floats) -> Result:
        return a + b, lambda d: (_unbroadcast(d, a.shape), _unbroadcast(d, b.shape))

    return apply("add", (a, b), broadcast, forward, name)


def subtract(a: Operand, b: Operand, name: str | None = None) -> Tensor:
    def forward(a: Floats, b: Floats) -> Result:
        return a - b, lambda d: (_unbroadcast(d, a.shape), -_unbroadcast(d, b.shape))

    return apply("subtract", (a, b), broadcast, forward, name)


def multiply(a: Operand, b: Operand, name: str | None = None) -> Tensor:
    def forward(a: Floats, b: Floats) -> Result:
        return a * b, lambda d: (_unbroadcast(d * b, a.shape), _unbroadcast(d * a, b.shape))

    return apply("multiply", (a, b), broadcast, forward, name)


def scale(x: Tensor, factor: float, name: str | None = None) -> Tensor:
    by = x.dtype.type(factor)
    return apply("scale", (x,), same, lambda x: (x * by, lambda d: (d * by,)), name)


def matmul(a: Operand, b: Operand, name: str | None = None) -> Tensor:
    def forward(a: Floats, b: Floats) -> Result:
        return product(a, b), lambda d: (product(d, b.T), product(a.T, d))

    return apply("matmul", (a, b), signature("mk, kn -> mn"), forward, name)


def linear(x: Operand, weight: Operand, bias: Operand, name: str | None = None) -> Tensor:
    """Return x weight + bias."""

    def forward(x: Floats, weight: Floats, bias: Floats) -> Result:
        y = product(x, weight)
        y += bias
        return y, lambda d: (product(d, weight.T), product(x.T, d), d.sum(0))

    return apply("linear", (x, weight, bias), signature("mk, kn, n -> mn"), forward, name)


def transpose(x: Tensor, name: str | None = None) -> Tensor:
    def forward(x: Floats) -> Result:
        return x.T.copy(), lambda d: (d.T.copy(),)

    return apply("transpose", (x,), signature("mn -> nm"), forward, name)


def _elementwise(
    op: str,
    x: Tensor,
    function: Callable[[Floats], Floats],
    slope: Callable[[Floats, Floats], Floats],  # from the input and the output
    name: str | None,
) -> Tensor:
    def forward(x: Floats) -> Result:
        y = function(x)
        return y, lambda d: (d * slope(x, y),)

    return apply(op, (x,), same, forward, name)


def tanh(x: Tensor, name: str | None = None) -> Tensor:
    return _elementwise("tanh", x, np.tanh, lambda x, y: 1 - y * y, name)


def sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    def logistic(x: Floats) -> Floats:
        return (np.tanh(x / 2) + 1) / 2  # unlike exp, tanh cannot overflow

    return _elementwise("sigmoid", x, logistic, lambda x, y: y - y * y, name)


def relu(x: Tensor, name: str | None = None) -> Tensor:
    return _elementwise("relu", x, lambda x: np.maximum(x, 0), lambda x, y: np.sign(y), name)


def exp(x: Tensor, name: str | None = None) -> Tensor:
    return _elementwise("exp", x, np.exp, lambda x, y: y, name)


def log(x: Tensor, name: str | None = None) -> Tensor:
    return _elementwise("log", x, np.log, lambda x, y: 1 / x, name)


def _has_axis(shape: Shape) -> Shape | None:
    return shape or None


def softmax(x: Tensor, name: str | None = None) -> Tensor:
    """Turn the last axis into probabilities."""

    def forward(x: Floats) -> Result:
        y = np.exp(x - x.max(-1, keepdims=True))
        y /= y.sum(-1, keepdims=True)
        return y, lambda d: (y * (d - (d * y).sum(-1, keepdims=True)),)

    return apply("softmax", (x,), _has_axis, forward, name)


def normalize(x: Tensor, name: str | None = None) -> Tensor:
    """Scale the last axis to length 1."""

    def forward(x: Floats) -> Result:
        length = np.sqrt((x * x).sum(-1, keepdims=True))
        y = x / length
        return y, lambda d: ((d - y * (d * y).sum(-1, keepdims=True)) / length,)

    return apply("normalize", (x,), _has_axis, forward, name)


def total(x: Tensor, name: str | None = None) -> Tensor:
    """Sum every element."""
    return apply("total", (x,), scalar, lambda x: (x.sum(), lambda d: (np.full_like(x, d),)), name)


def mean(x: Tensor, name: str | None = None) -> Tensor:
    def forward(x: Floats) -> Result:
        return np.asarray(x.mean()), lambda d: (np.full_like(x, d / x.size),)

    return apply("mean", (x,), scalar, forward, name)


def concat(parts: Sequence[Operand], name: str | None = None) -> Tensor:
    """Join along the last axis."""

    def rule(*shapes: Shape) -> Shape | None:
        if not all(shape and agree(shape[:-1], shapes[0][:-1]) for shape in shapes):
            return None
        widths = [shape[-1] for shape in shapes]
        return (*shapes[0][:-1], None if None in widths else sum(filter(None, widths)))

    def forward(*parts: Floats) -> Result:
        cuts = np.cumsum([part.shape[-1] for part in parts[:-1]], dtype=np.int64)
        return np.concatenate(parts, -1), lambda d: np.split(d, cuts, -1)

    return apply("concat", parts, rule, forward, name)


def lookup(table: Tensor, rows: Operand, name: str | None = None) -> Tensor:
    """Take rows of a matrix, as an embedding does."""

    def forward(table: Floats, rows: Ints) -> Result:
        check_indices("lookup", rows, len(table))
        return table.take(rows, 0), lambda d: (Rows(rows, d), None)

    return apply("lookup", (table, rows), signature("vd, n -> nd"), forward, name, integers=(1,))


def dropout(x: Tensor, rate: float, rng: np.random.Generator, name: str | None = None) -> Tensor:
    """Zero each element with probability `rate`, drawn anew at each run, and keep the mean."""
    if not 0 <= rate < 1:
        raise InputError(f"dropout needs a rate from 0 to below 1, not {rate}.")

    def forward(x: Floats) -> Result:
        seed = rng.bit_generator.random_raw() >> 32

        def masked(array: Floats) -> Floats:
            out = np.empty(array.size, array.dtype)
            _drop(array.ravel(), seed, int(rate * 2**24), array.dtype.type(1 / (1 - rate)), out)
            return out.reshape(array.shape)

        return masked(x), lambda d: (masked(d),)

    return apply("dropout", (x,), same, forward, name)


@kernel
def _drop(x: Floats, seed: int, threshold: int, gain: np.floating, out: Floats) -> None:
    """The mask is a hash of each position, so it needs no storing, and the loop vectorises."""
    for i in range(len(x)):
        bits = np.uint32(np.uint32(i + seed) * np.uint32(0x9E3779B1))
        bits = np.uint32(np.uint32(bits ^ (bits >> 15)) * np.uint32(0x85EBCA6B))
        bits = np.uint32(np.uint32(bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35))
        out[i] = x[i] * gain if np.int32(bits >> 8) >= np.int32(threshold) else 0
