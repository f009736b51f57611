"""Arithmetic on chosen rows of a matrix, where training and prediction spend their time.

R = rows of the matrix, N = rows chosen, D = width, a multiple of 16 unless stated.
"""

import numpy as np

from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.simd import (
    exp,
    fma,
    largest,
    load,
    load_first,
    maximum,
    reserve,
    splat,
    store,
    total,
)

LOOKAHEAD = 12  # rows; enough to cover the wait for main memory
RESERVED_ROWS = 32  # the most to send for at once; `combine` fetches the rest as it goes


@inlined
def fill(vector: Floats, count: int, value: float) -> None:
    """Set the first `count` elements, and up to 15 more."""
    for start in range(0, count, LANES):
        store(vector, start, splat(vector, value))


@inlined
def dot(a: Floats, b: Floats) -> float:
    sums = splat(a, 0)
    for column in range(0, len(a), LANES):
        sums = fma(load(a, column), load(b, column), sums)
    return total(sums)


@inlined
def dots(matrix: Floats, rows: Ints, count: int, vector: Floats, out: Floats) -> None:
    """out[n] = matrix[rows[n]] · vector. Writes up to 3 elements past `count`."""
    last = count - 1
    for n in range(0, count, 4):
        a, b = rows[n], rows[min(n + 1, last)]
        c, d = rows[min(n + 2, last)], rows[min(n + 3, last)]
        sum_a = sum_b = sum_c = sum_d = splat(vector, 0)
        for column in range(0, len(vector), LANES):
            x = load(vector, column)
            sum_a = fma(load(matrix, (a, column)), x, sum_a)
            sum_b = fma(load(matrix, (b, column)), x, sum_b)
            sum_c = fma(load(matrix, (c, column)), x, sum_c)
            sum_d = fma(load(matrix, (d, column)), x, sum_d)
        out[n], out[n + 1] = total(sum_a), total(sum_b)
        out[n + 2], out[n + 3] = total(sum_c), total(sum_d)


@inlined
def combine(
    matrix: Floats, rows: Ints, weights: Floats, start: int, stop: int, out: Floats
) -> None:
    """out = Σ weights[n] matrix[rows[n]] over start..stop. The rows need no padding."""
    fill(out, len(out), 0.0)
    spare = matrix.shape[1] % LANES
    whole = matrix.shape[1] - spare
    last = stop - 1
    for n in range(start, stop, 2):
        a, b = rows[n], rows[min(n + 1, last)]
        next_a, next_b = rows[min(n + LOOKAHEAD, last)], rows[min(n + LOOKAHEAD + 1, last)]
        weight_a, weight_b = splat(out, weights[n]), splat(out, weights[n + 1] if n < last else 0)
        for column in range(0, whole, LANES):
            reserve(matrix, (next_a, column))
            reserve(matrix, (next_b, column))
            sums = fma(load(matrix, (a, column)), weight_a, load(out, column))
            store(out, column, fma(load(matrix, (b, column)), weight_b, sums))
        if spare:
            for column in (whole, whole + spare - 1):
                reserve(matrix, (next_a, column))
                reserve(matrix, (next_b, column))
            sums = fma(load_first(matrix, (a, whole), spare), weight_a, load(out, whole))
            store(out, whole, fma(load_first(matrix, (b, whole), spare), weight_b, sums))


@inlined
def scatter(matrix: Floats, rows: Ints, gains: Floats, start: int, stop: int, x: Floats) -> None:
    """matrix[rows[n]] += gains[n] x, over start..stop."""
    for n in range(start, stop):
        row, gain = rows[n], splat(x, gains[n])
        for column in range(0, len(x), LANES):
            store(matrix, (row, column), fma(load(x, column), gain, load(matrix, (row, column))))


@inlined
def exchange(
    matrix: Floats,
    rows: Ints,
    count: int,
    weights: Floats,
    out: Floats,
    gains: Floats,
    x: Floats,
    upcoming: tuple[Ints, Floats, Ints],
) -> None:
    """`combine` into `out` and then `scatter` x, in one pass over the rows.

    Meanwhile it sends for what is `upcoming`: rows of this matrix, and another matrix and its rows.
    """
    later, other, others = upcoming
    fill(out, len(out), 0.0)
    for n in range(0, count, 2):
        a, weight_a, gain_a = rows[n], splat(x, weights[n]), splat(x, gains[n])
        b, weight_b, gain_b = a, splat(x, 0), splat(x, 0)
        if n + 1 < count:
            b, weight_b, gain_b = rows[n + 1], splat(x, weights[n + 1]), splat(x, gains[n + 1])
        if n < len(later):
            reserve_row(matrix, later[n])
            reserve_row(matrix, later[min(n + 1, len(later) - 1)])
        if n < len(others):
            reserve_row(other, others[n])
            reserve_row(other, others[min(n + 1, len(others) - 1)])
        for column in range(0, len(x), LANES):
            step, old = load(x, column), load(matrix, (a, column))
            sums = fma(old, weight_a, load(out, column))
            store(matrix, (a, column), fma(step, gain_a, old))
            old = load(matrix, (b, column))  # after the store, since b may be a
            store(out, column, fma(old, weight_b, sums))
            store(matrix, (b, column), fma(step, gain_b, old))


@inlined
def reserve_row(matrix: Floats, row: int) -> None:
    for column in range(0, matrix.shape[1], LANES):
        reserve(matrix, (row, column))


@inlined
def softmax(values: Floats, count: int) -> None:
    """Turn the first `count` logits into probabilities. Uses 16 elements past them."""
    store(values, count, splat(values, -np.inf))
    peaks = load(values, 0)
    for start in range(LANES, count, LANES):
        peaks = maximum(peaks, load(values, start))
    peak, sums = splat(values, largest(peaks)), splat(values, 0)
    for start in range(0, count, LANES):
        powers = exp(load(values, start) - peak)
        store(values, start, powers)
        sums += powers
    scale = splat(values, 1 / total(sums))
    for start in range(0, count, LANES):
        store(values, start, load(values, start) * scale)


@inlined
def sigmoid(values: Floats, count: int) -> None:
    """Turn the first `count` logits, and up to 15 more, into probabilities."""
    zero, one = splat(values, 0), splat(values, 1)
    for start in range(0, count, LANES):
        store(values, start, one / (one + exp(zero - load(values, start))))
