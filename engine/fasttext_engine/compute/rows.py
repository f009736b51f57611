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
    prefetch_to_write,
    splat,
    store,
    store_totals,
    total,
)

LOOKAHEAD = 16  # rows; enough to cover the wait for main memory
PREFETCHED_ROWS = 32  # the most to prefetch at once; `combine` prefetches the rest as it goes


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
        store_totals(out, n, (sum_a, sum_b, sum_c, sum_d))


@inlined
def combine(
    matrix: Floats, rows: Ints, weights: Floats, start: int, stop: int, out: Floats
) -> None:
    """out = Σ weights[n] matrix[rows[n]] over start..stop. The rows need no padding."""
    last, final = stop - 1, matrix.shape[1] - LANES
    store(out, len(out) - LANES, splat(out, 0))
    if final <= 0:
        sums = splat(out, 0)
        for n in range(start, stop):
            prefetch_to_write(matrix, (rows[min(n + LOOKAHEAD, last)], 0))
            narrow = load_first(matrix, (rows[n], 0), matrix.shape[1])
            sums = fma(narrow, splat(out, weights[n]), sums)
        store(out, 0, sums)
        return
    # Four vectors of sums stay in registers. Those that would pass the row's end overlap instead.
    for first in range(0, matrix.shape[1], 4 * LANES):
        a, b = min(first, final), min(first + LANES, final)
        c, d = min(first + 2 * LANES, final), min(first + 3 * LANES, final)
        sum_a = sum_b = sum_c = sum_d = splat(out, 0)
        for n in range(start, stop):
            row, weight, later = rows[n], splat(out, weights[n]), rows[min(n + LOOKAHEAD, last)]
            for column in (a, b, c, d + LANES - 1):
                prefetch_to_write(matrix, (later, column))
            sum_a = fma(load(matrix, (row, a)), weight, sum_a)
            sum_b = fma(load(matrix, (row, b)), weight, sum_b)
            sum_c = fma(load(matrix, (row, c)), weight, sum_c)
            sum_d = fma(load(matrix, (row, d)), weight, sum_d)
        store(out, a, sum_a)
        store(out, b, sum_b)
        store(out, c, sum_c)
        store(out, d, sum_d)


@inlined
def scatter(matrix: Floats, rows: Ints, gains: Floats, start: int, stop: int, x: Floats) -> None:
    """matrix[rows[n]] += gains[n] x, over start..stop."""
    for n in range(start, stop):
        row, gain = rows[n], splat(x, gains[n])
        for column in range(0, len(x), LANES):
            store(matrix, (row, column), fma(load(x, column), gain, load(matrix, (row, column))))


@inlined
def exchange(
    matrix: Floats, rows: Ints, count: int, weights: Floats, out: Floats, gains: Floats, x: Floats
) -> None:
    """`combine` into `out` and then `scatter` x, reading each row once."""
    for a in range(0, len(x) - LANES, 2 * LANES):
        b = a + LANES
        x_a, x_b, sum_a, sum_b = load(x, a), load(x, b), splat(x, 0), splat(x, 0)
        for n in range(count):
            row, weight, gain = rows[n], splat(x, weights[n]), splat(x, gains[n])
            old_a, old_b = load(matrix, (row, a)), load(matrix, (row, b))
            sum_a, sum_b = fma(old_a, weight, sum_a), fma(old_b, weight, sum_b)
            store(matrix, (row, a), fma(x_a, gain, old_a))
            store(matrix, (row, b), fma(x_b, gain, old_b))
        store(out, a, sum_a)
        store(out, b, sum_b)
    if len(x) % (2 * LANES):
        a = len(x) - LANES
        x_a, sum_a = load(x, a), splat(x, 0)
        for n in range(count):
            old_a = load(matrix, (rows[n], a))
            sum_a = fma(old_a, splat(x, weights[n]), sum_a)
            store(matrix, (rows[n], a), fma(x_a, splat(x, gains[n]), old_a))
        store(out, a, sum_a)


@inlined
def prefetch_rows(matrix: Floats, rows: Ints) -> None:
    for row in rows:
        prefetch_row(matrix, row)


@inlined
def prefetch_row(matrix: Floats, row: int) -> None:
    for column in range(0, matrix.shape[1], LANES):
        prefetch_to_write(matrix, (row, column))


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
