"""K-means with 256 centroids on narrow points, 16 points at a time. N = points, W = their width."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from fasttext_engine.compute.arrays import LANES, Bytes, Floats, aligned_zeros, padded
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.simd import fma, load, maximum, splat, store
from fasttext_engine.fasttext.quantization.quantized import CENTROIDS

ROUNDS = 25
MOST_POINTS = 256 * CENTROIDS
SETTLED = 0.005  # share of the points still changing centroid


def fit(points: Floats, random: np.random.Generator) -> Floats:
    """Return (256, W) centroids. The first is zero, so that rows of zeros stay exactly that."""
    if len(points) > MOST_POINTS:
        points = points[random.choice(len(points), MOST_POINTS, replace=False)]
    centroids = np.zeros((CENTROIDS, points.shape[1]), np.float32)
    chosen = random.permutation(len(points))[: CENTROIDS - 1]
    centroids[1 : len(chosen) + 1] = points[chosen]
    if len(points) < CENTROIDS:
        return centroids
    columns, codes = _columns(points), np.zeros(0, np.uint8)
    for _ in range(ROUNDS):
        previous, codes = codes, _nearest(columns, centroids)[: len(points)]
        sums = np.zeros((CENTROIDS, points.shape[1] + 1))
        _add_up(columns, codes, sums)
        empty = sums[:, -1] == 0
        centroids[1:] = (sums[:, :-1] / np.maximum(sums[:, -1:], 1))[1:]
        empty[0] = False
        centroids[empty] = points[random.integers(len(points), size=empty.sum())]
        if len(previous) and np.count_nonzero(codes != previous) < SETTLED * len(codes):
            break
    return centroids


def assign(points: Floats, centroids: Floats) -> Bytes:
    return _nearest(_columns(points), centroids)[: len(points)]


def _columns(points: Floats) -> Floats:
    columns = aligned_zeros((points.shape[1], padded(len(points))))
    columns[:, : len(points)] = points.T
    return columns


def _nearest(columns: Floats, centroids: Floats) -> Bytes:
    nearest = np.empty(columns.shape[1], np.float32)
    _find_nearest(columns, centroids, -(centroids**2).sum(axis=1) / 2, nearest)
    return nearest.astype(np.uint8)


@intrinsic
def _where_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return a(a, a, a, a), emit


@kernel
def _find_nearest(columns: Floats, centroids: Floats, offsets: Floats, nearest: Floats) -> None:
    """The nearest centroid c is the one with the largest x·c - |c|²/2."""
    width, one = len(columns), splat(columns, 1)
    for at in range(0, columns.shape[1], LANES):
        best, winner, number = splat(columns, -np.inf), splat(columns, 0), splat(columns, 0)
        x, y = load(columns, (0, at)), load(columns, (width - 1, at))
        for centroid in range(len(centroids)):
            score = fma(x, splat(x, centroids[centroid, 0]), splat(x, offsets[centroid]))
            if width == 2:  # the default, whose points stay in registers
                score = fma(y, splat(x, centroids[centroid, 1]), score)
            else:
                for axis in range(1, width):
                    score = fma(
                        load(columns, (axis, at)), splat(x, centroids[centroid, axis]), score
                    )
            winner = _where_greater(score, best, number, winner)
            best, number = maximum(best, score), number + one
        store(nearest, at, winner)


@kernel
def _add_up(columns: Floats, codes: Bytes, sums: Floats) -> None:
    for point in range(len(codes)):
        for axis in range(len(columns)):
            sums[codes[point], axis] += columns[axis, point]
        sums[codes[point], len(columns)] += 1
