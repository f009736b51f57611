"""How a line's vectors become one. Every pooling is h = Σ share·x, which explanations rely on.

With w = softmax of the rows' learned scores:

- mean: the shares are 1/n.
- weighted: the shares are w.
- self-attention, over units X: A = row-softmax(X Xᵀ) and the shares are Aᵀw.

F = room for features, U = room for units, D = padded width, B = BLOCK.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros
from fasttext_engine.compute.jit import inlined
from fasttext_engine.compute.rows import combine, dot, dots, fill, softmax
from fasttext_engine.compute.simd import fma, load, splat, store

BLOCK = 128  # units attend within blocks, so that a long line costs linear time


class Attention(NamedTuple):
    """The learned scores, and buffers. Mean pooling has None instead, which compiles less."""

    over_units: bool  # self-attention rather than weighted
    scores: Floats  # one for each input row
    d_scores: Floats  # (F,)
    units: Floats  # (U, D) X
    unit_ids: Ints  # (U,) 0, 1, 2, ...
    weights: Floats  # (U,) w
    mix: Floats  # (U,) Aᵀw
    links: Floats  # (U, B) A, block by block
    d_mix: Floats  # (U,) each unit's product with the hidden vector's gradient
    d_unit: Floats  # (D,)

    @classmethod
    def with_room(
        cls, pooling: str, scores: Floats, features: int, units: int, width: int
    ) -> "Attention":
        def zeros(*shape: int) -> Floats:
            return aligned_zeros(shape, scores.dtype)

        over_units = pooling == "self-attention"
        room = (units if over_units else 0) + BLOCK + LANES
        return cls(
            over_units=over_units,
            scores=scores,
            d_scores=zeros(features + 2 * LANES),
            units=zeros(room, width),
            unit_ids=np.arange(room, dtype=np.int32),
            weights=zeros(room),
            mix=zeros(room),
            links=zeros(room, BLOCK + LANES),
            d_mix=zeros(room),
            d_unit=zeros(width),
        )


@inlined
def attend(
    attention: Attention,
    matrix: Floats,
    rows: Ints,
    unit_ends: Ints,
    n_units: int,
    shares: Floats,
) -> None:
    """Set each feature's share."""
    if not attention.over_units:
        count = unit_ends[n_units - 1]
        for n in range(count):
            shares[n] = attention.scores[rows[n]]
        softmax(shares, count)
        return
    start = 0
    for unit in range(n_units):
        stop, score = int64(unit_ends[unit]), 0.0
        for n in range(start, stop):
            shares[n] = 1 / (stop - start)
            score += attention.scores[rows[n]]
        combine(matrix, rows, shares, start, stop, attention.units[unit])
        attention.weights[unit], start = score / (stop - start), stop
    softmax(attention.weights, n_units)
    _mix_units(attention, n_units)
    start = 0
    for unit in range(n_units):
        for n in range(start, unit_ends[unit]):
            shares[n] *= attention.mix[unit]
        start = unit_ends[unit]


@inlined
def _mix_units(attention: Attention, n_units: int) -> None:
    units, mix = attention.units, attention.mix
    fill(mix, n_units, 0.0)
    for unit in range(n_units):
        first, links = unit - unit % BLOCK, attention.links[unit]
        size = min(BLOCK, n_units - first)
        dots(units, attention.unit_ids[first:], size, units[unit], links)
        softmax(links, size)
        weight = splat(mix, attention.weights[unit])
        for at in range(0, size, LANES):
            store(mix, first + at, fma(load(links, at), weight, load(mix, first + at)))


@inlined
def attend_backward(
    attention: Attention,
    matrix: Floats,
    rows: Ints,
    unit_ends: Ints,
    n_units: int,
    shares: Floats,
    hidden: Floats,
    d_hidden: Floats,
) -> None:
    """Set each feature's `d_scores`; for self-attention, prepare `unit_gradient` too."""
    d_scores, baseline = attention.d_scores, dot(d_hidden, hidden)
    if not attention.over_units:
        count = int64(unit_ends[n_units - 1])
        dots(matrix, rows, count, d_hidden, d_scores)
        for n in range(count):
            d_scores[n] = shares[n] * (d_scores[n] - baseline)
        return
    d_mix, start = attention.d_mix, 0
    dots(attention.units, attention.unit_ids, n_units, d_hidden, d_mix)  # u = X g
    for unit in range(n_units):
        first, links, weight = unit - unit % BLOCK, attention.links[unit], attention.weights[unit]
        size, attended = min(BLOCK, n_units - first), 0.0
        for other in range(size):
            attended += links[other] * d_mix[first + other]  # v = A u
        for other in range(size):  # A becomes the gradient of X Xᵀ
            links[other] *= weight * (d_mix[first + other] - attended)
        stop = unit_ends[unit]
        for n in range(start, stop):
            d_scores[n] = weight * (attended - baseline) / (stop - start)
        start = stop


@inlined
def unit_gradient(attention: Attention, unit: int, n_units: int, d_hidden: Floats) -> None:
    """Set `d_unit`, the gradient of one row of X."""
    first, links, d_unit = unit - unit % BLOCK, attention.links, attention.d_unit
    last = min(first + BLOCK, n_units)
    for other in range(first, last):
        attention.d_mix[other] = links[unit, other - first] + links[other, unit - first]
    combine(attention.units, attention.unit_ids, attention.d_mix, first, last, d_unit)
    share = splat(d_unit, attention.mix[unit])
    for column in range(0, len(d_unit), LANES):
        store(d_unit, column, fma(load(d_hidden, column), share, load(d_unit, column)))
