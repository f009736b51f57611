"""An output layer and its cross-entropy as one op, which never holds all of the logits.

N = examples, V = classes, D = width.
"""

import math
from collections.abc import Callable

import numpy as np

from fasttext_engine.autodiff.graph import Operand, Result, Tensor, apply
from fasttext_engine.autodiff.ops import check_indices
from fasttext_engine.autodiff.shapes import signature
from fasttext_engine.compute.arrays import LANES, Floats, Ints, pad_rows, padded
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.matrix import add_scaled, aligned_empty, multiply, pack, product
from fasttext_engine.compute.simd import exp, largest, load, maximum, prefetch, splat, store, total
from fasttext_engine.errors import InputError

IMPOSSIBLE = -1e30  # a logit whose probability is 0
SAMPLED_ROWS = 48  # of logits at once, so that they never leave the cache
EXACT_ROWS = 126  # more, since each block also passes over the whole of the table's gradient

# The summed loss, and a function from a factor to that multiple of its gradients.
Summed = tuple[float, Callable[[Floats], tuple[Floats, Floats, Floats]]]


def vocabulary_loss(
    x: Tensor,
    table: Tensor,
    bias: Tensor,
    labels: Operand,
    draws: int,
    rng: np.random.Generator,
    name: str | None = None,
) -> Tensor:
    """Return the cross-entropy of x tableᵀ + bias, for x (N, D) and a large table (V, D).

    The loss is exact, and with no `draws` so is the gradient. Otherwise each example pushes down
    only the wrong classes that so many evenly spaced draws from its softmax land on, which saves
    two of the three large products. That is unbiased, and no class is off by more than 1 / draws.
    """
    if draws < 0:
        raise InputError(f"vocabulary_loss needs 0 or more draws, not {draws}.")

    def forward(x: Floats, table: Floats, bias: Floats, labels: Ints) -> Result:
        check_indices("vocabulary_loss", labels, len(table))
        if not x.size:
            raise InputError("vocabulary_loss needs at least one example.")
        offsets = np.full(padded(len(bias)), IMPOSSIBLE, x.dtype)
        offsets[: len(bias)] = bias
        if draws:
            loss, gradients = _sampled(x, table, offsets, labels, draws, 1 - rng.random(len(x)))
        else:
            loss, gradients = _exact(x, table, offsets, labels)
        return np.asarray(loss / len(x), x.dtype), lambda d: (*gradients(d / len(x)), None)

    rule = signature("nd, vd, v, n ->")
    return apply("vocabulary_loss", (x, table, bias, labels), rule, forward, name, integers=(3,))


def _exact(x: Floats, table: Floats, bias: Floats, labels: Ints) -> Summed:
    """Work out the gradients now, a block at a time, while that block's logits are at hand."""
    size, width = table.shape
    if width % LANES:
        x, table = pad_rows(x), pad_rows(table)
    transposed, packed = pack(table.T), pack(table)
    d_x, d_table = aligned_empty(x.shape, x.dtype), aligned_empty(table.shape, x.dtype)
    d_bias, errors = np.zeros_like(bias), aligned_empty((EXACT_ROWS, len(bias)), x.dtype)
    loss = 0.0
    for first in range(0, len(x), EXACT_ROWS):
        block = slice(first, first + EXACT_ROWS)
        some, gold = x[block], labels[block]
        loss += _all_errors(some, transposed, packed, bias, gold, errors, d_x[block], d_bias)
        product(errors[: len(some), :size].T, some, d_table, add=first > 0)
    return loss, lambda by: (d_x[:, :width] * by, d_table[:, :width] * by, d_bias[:size] * by)


def _sampled(
    x: Floats, table: Floats, bias: Floats, labels: Ints, draws: int, phases: Floats
) -> Summed:
    classes = np.zeros((len(x), min(draws, len(table)) + 1), np.int64)
    errors = np.zeros(classes.shape, x.dtype)
    logits = aligned_empty((SAMPLED_ROWS, len(bias)), x.dtype)
    loss = _sample_errors(x, pack(table.T), bias, labels, draws, phases, logits, classes, errors)

    def gradients(by: Floats) -> tuple[Floats, Floats, Floats]:
        found = np.zeros_like(x), np.zeros_like(table), np.zeros(len(table), x.dtype)
        _spread_errors(classes, errors * by, x, table, *found)
        return found

    return loss, gradients


@inlined
def _exponentiate_others(logits: Floats, bias: Floats, label: int) -> tuple[float, float]:
    """Set the row to e^(logit - peak), 0 at the label. Return its sum, and the label's exponent."""
    peaks = splat(logits, IMPOSSIBLE)
    for j in range(0, len(logits), LANES):
        biased = load(logits, j) + load(bias, j)
        store(logits, j, biased)
        peaks = maximum(peaks, biased)
    peak = largest(peaks)
    own = logits[label] - peak
    logits[label] = IMPOSSIBLE
    sums = splat(logits, 0)
    for j in range(0, len(logits), LANES):
        prefetch(logits, len(logits) + j)  # the next row
        odds = exp(load(logits, j) - splat(logits, peak))
        store(logits, j, odds)
        sums += odds
    return np.float64(total(sums)), np.float64(own)


@kernel
def _all_errors(
    x: Floats,
    transposed: Floats,  # the table's transpose, packed
    packed: Floats,  # the table, packed
    bias: Floats,
    labels: Ints,
    errors: Floats,  # (N or more, V padded) the loss's slope in each logit
    d_x: Floats,
    d_bias: Floats,  # added to
) -> float:
    multiply(x, transposed, errors, False)
    loss = 0.0
    for n in range(len(x)):
        odds = errors[n]
        others, own = _exponentiate_others(odds, bias, labels[n])
        denominator = others + math.exp(own)
        loss += math.log(denominator) - own
        odds[labels[n]] = -others
        scale = splat(odds, 1 / denominator)
        for j in range(0, len(odds), LANES):
            error = load(odds, j) * scale
            store(odds, j, error)
            store(d_bias, j, load(d_bias, j) + error)
    multiply(errors[: len(x), : packed.shape[1]], packed, d_x, False)
    return loss


@kernel
def _sample_errors(
    x: Floats,
    panels: Floats,
    bias: Floats,
    labels: Ints,
    draws: int,
    phases: Floats,  # (N,) uniform in (0, 1]
    logits: Floats,  # (some rows, V padded) scratch
    classes: Ints,  # (N, room) the label, then the classes drawn
    errors: Floats,  # (N, room) the loss's slope in each of those logits
) -> float:
    loss = 0.0
    for n in range(len(x)):
        if n % len(logits) == 0:
            multiply(x[n : n + len(logits)], panels, logits, False)
        odds = logits[n % len(logits)]
        others, own = _exponentiate_others(odds, bias, labels[n])
        denominator = others + math.exp(own)
        loss += math.log(denominator) - own
        classes[n, 0], errors[n, 0] = labels[n], -others / denominator
        # Systematic sampling: a draw falls after each `stride` of probability.
        stride = others / draws
        ahead, taken = phases[n] * stride, 1
        for j in range(0, len(odds), LANES):
            mass = total(load(odds, j))
            if not mass >= ahead > 0:
                ahead -= mass
                continue
            for other in range(j, j + LANES):
                ahead -= odds[other]
                if ahead <= 0 and odds[other] > 0 and taken < classes.shape[1]:
                    hits = 1 + np.floor(-ahead / stride)
                    ahead += hits * stride
                    classes[n, taken], errors[n, taken] = other, hits * stride / denominator
                    taken += 1
    return loss


@kernel
def _spread_errors(
    classes: Ints,
    errors: Floats,
    x: Floats,
    table: Floats,
    d_x: Floats,
    d_table: Floats,
    d_bias: Floats,
) -> None:
    for n in range(len(classes)):
        for k in range(classes.shape[1]):
            row, error = min(classes[n, k], len(table) - 1), errors[n, k]
            if error != 0:
                d_bias[row] += error
                add_scaled(d_x[n], error, table[row])
                add_scaled(d_table[row], error, x[n])
