"""Gradient descent that refuses a step with NaN in it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fasttext_engine.autodiff.gradients import Gradient, Rows, add_up
from fasttext_engine.autodiff.graph import Graph
from fasttext_engine.autodiff.report import first_fault
from fasttext_engine.autodiff.shapes import ShapeError
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.threads import map_in_order, share
from fasttext_engine.errors import DivergedError

WORTH_SPLITTING = 200_000  # elements of one variable


class Piece(NamedTuple):
    """One thread's part of an update: some rows of a variable, and their gradients."""

    name: str
    matrix: Floats  # the whole variable
    first: int
    gradients: list[Gradient]


def _as_matrix(array: Floats) -> Floats:
    return array.reshape(len(array) if array.ndim > 1 else 1, -1)


def _divide(graphs: tuple[Graph, ...], divisible: Callable[[Floats], bool]) -> list[list[Piece]]:
    """Share the variables evenly among as many threads as there are graphs."""
    threads = len(graphs)
    pieces: list[list[Piece]] = [[] for _ in graphs]
    loads = [0] * threads
    for variable in sorted(graphs[0].variables, key=lambda node: -node.value.size):
        name, matrix = variable.name, _as_matrix(variable.value)
        if any(graph[name].shape != variable.shape for graph in graphs):
            raise ShapeError(f"The graphs do not agree on the shape of {name}.")
        found = [part for graph in graphs if (part := graph[name].gradient) is not None]
        whole = [_as_matrix(part) for part in found if not isinstance(part, Rows)]
        if len(whole) == threads and divisible(matrix):
            for thread in range(threads):
                first, stop = share(len(matrix), thread, threads)
                parts: list[Gradient] = [part[first:stop] for part in whole]
                pieces[thread].append(Piece(name, matrix, first, parts))
        elif found:
            thread = loads.index(min(loads))
            loads[thread] += min(matrix.size, WORTH_SPLITTING) if divisible(matrix) else matrix.size
            parts = [*whole, *(part for part in found if isinstance(part, Rows))]
            pieces[thread].append(Piece(name, matrix, 0, parts))
    return pieces


def _gather(piece: Piece) -> tuple[Rows, float]:
    """Return a piece's summed gradient, with no row twice, and its sum of squares."""
    gradient = add_up(piece.gradients)
    if isinstance(gradient, Rows):
        gradient = gradient.merged()
    else:
        rows = np.arange(piece.first, piece.first + len(gradient))
        gradient = Rows(rows, np.ascontiguousarray(gradient, piece.matrix.dtype))
    return gradient, float(np.vdot(gradient.values, gradient.values))


class Optimizer(ABC):
    """`rate` may be changed between steps. A gradient longer than `clip` is scaled down to it."""

    def __init__(self, rate: float, clip: float | None = None) -> None:
        self.rate = rate
        self.clip = clip
        self.steps = 0

    def step(self, *graphs: Graph) -> float:
        """Update the variables in place, and return the gradient's norm before clipping.

        Several graphs must share their variables' arrays and names. Their gradients are summed,
        on as many threads. If any is NaN or infinite, nothing changes and the node is named.
        """
        pieces = _divide(graphs, self._divisible)
        sums = map_in_order(lambda own: list(map(_gather, own)), pieces)
        norm = math.sqrt(sum(square for part in sums for _, square in part))
        if not math.isfinite(norm):
            fault = next(filter(None, map(first_fault, graphs)), "the gradient's norm")
            raise DivergedError(f"Training diverged: {fault} is not finite. Lower the rate.")
        shrink = self.clip / norm if self.clip and norm > self.clip else 1.0
        self.steps += 1

        def update(thread: int) -> None:
            for piece, (gradient, _) in zip(pieces[thread], sums[thread], strict=True):
                self._update(piece.name, piece.matrix, gradient, shrink)

        map_in_order(update, range(len(graphs)))
        return norm

    def _divisible(self, matrix: Floats) -> bool:
        return matrix.size >= WORTH_SPLITTING

    @abstractmethod
    def _update(self, name: str, matrix: Floats, gradient: Rows, shrink: float) -> None: ...


class SGD(Optimizer):
    def _update(self, name: str, matrix: Floats, gradient: Rows, shrink: float) -> None:
        matrix[gradient.rows] -= self.rate * shrink * gradient.values


class Adam(Optimizer):
    """Kingma and Ba 2015, with AdamW's decay. Rows that no `lookup` took are left as they are."""

    def __init__(
        self,
        rate: float = 1e-3,
        clip: float | None = None,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        decay: float = 0.0,
    ) -> None:
        super().__init__(rate, clip)
        self.betas = betas
        self.epsilon = epsilon
        self.decay = decay
        self._moments: dict[tuple[str, tuple[int, ...]], Floats] = {}

    def _update(self, name: str, matrix: Floats, gradient: Rows, shrink: float) -> None:
        moments = self._moments_of(name, matrix)
        self._move(matrix, moments, gradient, shrink, kept=1 - self.rate * self.decay)

    def _moments_of(self, name: str, matrix: Floats) -> Floats:
        key = name, matrix.shape
        if key not in self._moments:  # setdefault, as two threads may share one variable
            self._moments.setdefault(key, np.zeros((2, *matrix.shape), matrix.dtype))
        return self._moments[key]

    def _move(
        self, matrix: Floats, moments: Floats, gradient: Rows, shrink: float, kept: float
    ) -> None:
        """Make the gradient's rows of `matrix` `kept` times themselves, plus Adam's step."""
        first, second = self.betas
        spread = math.sqrt(1 - second**self.steps)  # both moments start biased toward zero
        rate = self.rate * spread / (1 - first**self.steps)
        constants = [shrink, 1 - first, 1 - second, rate, self.epsilon * spread, kept]
        _adam(matrix, moments, *gradient, np.array(constants, matrix.dtype))


@kernel
def _adam(matrix: Floats, moments: Floats, rows: Ints, gradient: Floats, constants: Floats) -> None:
    shrink, first, second = constants[0], constants[1], constants[2]
    rate, epsilon, kept = constants[3], constants[4], constants[5]
    for i in range(len(rows)):
        values, slopes = matrix[rows[i]], gradient[i]
        means, squares = moments[0, rows[i]], moments[1, rows[i]]
        for j in range(len(values)):
            slope = shrink * slopes[j]
            mean = means[j] + first * (slope - means[j])
            square = squares[j] + second * (slope * slope - squares[j])
            means[j], squares[j] = mean, square
            values[j] = kept * values[j] - rate * mean / (np.sqrt(square) + epsilon)
