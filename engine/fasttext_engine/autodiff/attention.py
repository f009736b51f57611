"""Attention of each query over a span of rows of keys and values.

N = queries, M = keys, A = their width, D = the values' width; A and D are multiples of 16.
The score is key·query (Luong et al. 2015) or, given a vector v, v·tanh(key + query) (Bahdanau et
al. 2015). Rows outside a query's span are never read, which is all the masking there is.
"""

import math
from typing import NamedTuple

import numpy as np

from fasttext_engine.autodiff.cells import tanh
from fasttext_engine.autodiff.graph import Result, Tensor, apply
from fasttext_engine.autodiff.shapes import Shape, signature
from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.matrix import add_scaled
from fasttext_engine.compute.rows import dot
from fasttext_engine.compute.simd import fma, load, splat, store, total
from fasttext_engine.errors import InputError


class Memory(NamedTuple):
    keys: Floats  # (M, A)
    values: Floats  # (M, D)
    v: Floats  # (A,), or empty for dot products

    def zeros(self) -> "Memory":
        return Memory(*map(np.zeros_like, self))


def make_spans(origins: Ints, firsts: Ints, stops: Ints) -> Ints:
    """Return (N, 3): each query reads keys first..stop, and counts its columns from origin."""
    return np.stack([origins, firsts, stops], 1).astype(np.int64, copy=False)


def columns_needed(spans: Ints, keys: int) -> int:
    """Check the spans against the number of keys, and return how wide the weights must be."""
    origins, firsts, stops = spans.T
    if not ((origins >= 0) & (origins <= firsts) & (firsts < stops) & (stops <= keys)).all():
        raise InputError(f"attend needs spans that are not empty and lie within {keys} keys.")
    return int((stops - origins).max())


def whole_vectors(*widths: int | None) -> bool:
    return all(width and width % LANES == 0 for width in widths)


def attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    firsts: Ints,
    stops: Ints,
    v: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Return, for query n, the mean of `values[firsts[n]:stops[n]]` under a softmax of scores."""
    spans = make_spans(firsts, firsts, stops)

    def rule(*shapes: Shape) -> Shape | None:
        pattern = "na, ma, md -> nd" if v is None else "na, ma, md, a -> nd"
        shape = signature(pattern, n=len(spans))(*shapes)
        return shape if shape and whole_vectors(shapes[0][1], shape[1]) else None

    def forward(queries: Floats, keys: Floats, values: Floats, *v: Floats) -> Result:
        memory = Memory(keys, values, v[0] if v else np.empty(0, keys.dtype))
        weights = np.empty((len(spans), columns_needed(spans, len(keys))), keys.dtype)
        out = np.zeros((len(spans), values.shape[1]), keys.dtype)
        attend_forward(queries, memory, spans, weights, out)

        def backward(d: Floats) -> tuple[Floats, ...]:
            d_queries, d_memory = np.zeros_like(queries), memory.zeros()
            scratch = np.empty_like(weights[0])
            attend_backward(queries, memory, spans, weights, d, d_queries, d_memory, scratch)
            return (d_queries, *d_memory[: 2 + len(v)])

        return out, backward

    operands = (queries, keys, values) if v is None else (queries, keys, values, v)
    return apply("attend", operands, rule, forward, name)


@inlined
def _score(query: Floats, key: Floats, v: Floats) -> float:
    if len(v) == 0:
        return dot(query, key)
    sums = splat(v, 0)
    for j in range(0, len(v), LANES):
        sums = fma(load(v, j), tanh(load(query, j) + load(key, j)), sums)
    return total(sums)


@kernel
def attend_forward(
    queries: Floats, memory: Memory, spans: Ints, weights: Floats, out: Floats
) -> None:
    """Fill `weights` (N, columns), and add what each query reads to `out` (N, D)."""
    for n in range(len(spans)):
        origin, first, stop = spans[n, 0], spans[n, 1], spans[n, 2]
        for column in range(weights.shape[1]):
            weights[n, column] = 0
        row = weights[n, first - origin : stop - origin]
        peak, denominator = -math.inf, 0.0
        for i in range(len(row)):
            row[i] = _score(queries[n], memory.keys[first + i], memory.v)
            peak = max(peak, row[i])
        for i in range(len(row)):
            row[i] = math.exp(max(row[i] - peak, -50.0))  # the floor avoids slow denormals
            denominator += row[i]
        for i in range(len(row)):
            row[i] /= denominator
            add_scaled(out[n], row[i], memory.values[first + i])


@kernel
def attend_backward(
    queries: Floats,
    memory: Memory,
    spans: Ints,
    weights: Floats,
    d_out: Floats,
    d_queries: Floats,  # added to
    d_memory: Memory,  # added to
    d_weights: Floats,  # (columns,) scratch
) -> None:
    keys, values, v = memory
    d_keys, d_values, d_v = d_memory
    one = splat(keys, 1)
    for n in range(len(spans)):
        origin, first, stop = spans[n, 0], spans[n, 1], spans[n, 2]
        row = weights[n, first - origin : stop - origin]
        expected = 0.0
        for i in range(len(row)):
            d_weights[i] = dot(d_out[n], values[first + i])
            expected += row[i] * d_weights[i]
            add_scaled(d_values[first + i], row[i], d_out[n])
        for i in range(len(row)):
            m, d_score = first + i, row[i] * (d_weights[i] - expected)
            if len(v) == 0:
                add_scaled(d_keys[m], d_score, queries[n])
                add_scaled(d_queries[n], d_score, keys[m])
                continue
            for j in range(0, len(v), LANES):
                # Computing tanh again is cheaper than storing it for every pair.
                squashed = tanh(load(queries, (n, j)) + load(keys, (m, j)))
                store(d_v, j, fma(splat(v, d_score), squashed, load(d_v, j)))
                d_sum = splat(v, d_score) * load(v, j) * (one - squashed * squashed)
                store(d_keys, (m, j), load(d_keys, (m, j)) + d_sum)
                store(d_queries, (n, j), load(d_queries, (n, j)) + d_sum)
