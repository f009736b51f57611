"""Losses, each a mean over its examples. N = examples, V = classes, D = width."""

import math

import numpy as np

from fasttext_engine.autodiff.graph import Operand, Result, Tensor, apply
from fasttext_engine.autodiff.ops import check_indices
from fasttext_engine.autodiff.shapes import Shape, agree, signature
from fasttext_engine.compute.arrays import LANES, Floats, Ints, padded
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.matrix import aligned_empty, multiply, pack
from fasttext_engine.compute.simd import exp, largest, load, maximum, splat, store, total
from fasttext_engine.errors import InputError

IMPOSSIBLE = -1e30  # a logit whose probability is 0
LOGIT_ROWS = 48  # computed at once, so that logits never leave the cache


def mean_squared_error(prediction: Tensor, target: Operand, name: str | None = None) -> Tensor:
    def rule(a: Shape, b: Shape) -> Shape | None:
        return () if agree(a, b) else None  # broadcasting (N, 1) against (N,) is never meant

    def forward(prediction: Floats, target: Floats) -> Result:
        error = prediction - target
        slope = 2 * error / error.size
        return np.asarray((error * error).mean()), lambda d: (d * slope, -d * slope)

    return apply("mean_squared_error", (prediction, target), rule, forward, name)


def cross_entropy(logits: Tensor, labels: Operand, name: str | None = None) -> Tensor:
    """Return the mean of -ln softmax(logits)[label], for logits (N, V) and labels (N,)."""

    def forward(logits: Floats, labels: Ints) -> Result:
        check_indices("cross_entropy", labels, logits.shape[1])
        right = np.arange(len(labels)), labels
        shifted = logits - logits.max(1, keepdims=True)
        errors = np.exp(shifted)
        sums = errors.sum(1)
        errors /= sums[:, None]
        errors[right] -= 1
        loss = (np.log(sums) - shifted[right]).mean()
        return loss, lambda d: (errors * (d / len(labels)), None)

    rule = signature("nv, n ->")
    return apply("cross_entropy", (logits, labels), rule, forward, name, integers=(1,))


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

    The loss is exact. Backward, each example pushes down only the wrong classes that `draws`
    evenly spaced draws from its softmax land on, which saves two of the three large products.
    The gradient is unbiased, and no class's share of it is off by more than 1 / draws.
    """
    if draws < 1:
        raise InputError(f"vocabulary_loss needs at least 1 draw, not {draws}.")

    def forward(x: Floats, table: Floats, bias: Floats, labels: Ints) -> Result:
        check_indices("vocabulary_loss", labels, len(table))
        if not x.size:
            raise InputError("vocabulary_loss needs at least one example.")
        panels = pack(table.T)
        offsets = np.full(padded(len(bias)), IMPOSSIBLE, x.dtype)
        offsets[: len(bias)] = bias
        classes = np.zeros((len(x), min(draws, len(table)) + 1), np.int64)
        errors = np.zeros(classes.shape, x.dtype)
        phases = 1 - rng.random(len(x))
        logits = aligned_empty((min(len(x), LOGIT_ROWS), len(offsets)), x.dtype)
        loss = _draw_errors(x, panels, offsets, labels, draws, phases, logits, classes, errors)

        def backward(d: Floats) -> tuple[Floats, Floats, Floats, None]:
            d_x, d_table, d_bias = np.zeros_like(x), np.zeros_like(table), np.zeros_like(bias)
            _spread_errors(classes, errors * (d / len(x)), x, table, d_x, d_table, d_bias)
            return d_x, d_table, d_bias, None

        return np.asarray(loss / len(x), x.dtype), backward

    rule = signature("nd, vd, v, n ->")
    return apply("vocabulary_loss", (x, table, bias, labels), rule, forward, name, integers=(3,))


@inlined
def _exponentiate_rivals(logits: Floats, bias: Floats, label: int) -> tuple[float, float]:
    """Make the row e^(logit - peak), and 0 at the label. Return its sum, and the label's power."""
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
        odds = exp(load(logits, j) - splat(logits, peak))
        store(logits, j, odds)
        sums += odds
    return np.float64(total(sums)), np.float64(own)


@kernel
def _draw_errors(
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
        rivals, own = _exponentiate_rivals(odds, bias, labels[n])
        everything = rivals + math.exp(own)
        loss += math.log(everything) - own
        classes[n, 0], errors[n, 0] = labels[n], -rivals / everything
        # Systematic sampling: a draw falls after each `stride` of probability.
        stride = rivals / draws
        ahead, taken = phases[n] * stride, 1
        for j in range(0, len(odds), LANES):
            mass = total(load(odds, j))
            if not mass >= ahead > 0:
                ahead -= mass
                continue
            for rival in range(j, j + LANES):
                ahead -= odds[rival]
                if ahead <= 0 and odds[rival] > 0 and taken < classes.shape[1]:
                    hits = 1 + np.floor(-ahead / stride)
                    ahead += hits * stride
                    classes[n, taken], errors[n, taken] = rival, hits * stride / everything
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
                _add_scaled(d_x[n], error, table[row])
                _add_scaled(d_table[row], error, x[n])


@inlined
def _add_scaled(out: Floats, factor: float, x: Floats) -> None:
    for j in range(len(out)):
        out[j] += factor * x[j]
