"""Adam in the eigenbasis of each matrix's gradients: one-sided SOAP (Vyas et al. 2024).

A layer's inputs are strongly correlated, which Adam's one scale for each weight cannot undo. For a
matrix (M, N) this keeps the covariance G Gᵀ of its gradients, follows its eigenvectors by power
iteration, and takes Adam's step in those coordinates.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttext_engine.autodiff.gradients import Rows, dense
from fasttext_engine.autodiff.optimizers import Adam
from fasttext_engine.compute.arrays import LANES, Floats
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.matrix import add_scaled, product
from fasttext_engine.compute.rows import dot

MOST_ROWS = 512  # beyond this, rotating costs more than it gains
COVARIANCE_EVERY = 8  # steps between updates
BASIS_EVERY = 64
COVARIANCE_DECAY = 0.9  # at each update
RIDGE = 1e-6  # of its trace; keeps the basis whole where the gradients have low rank


@dataclass(slots=True)
class Preconditioner:
    covariance: Floats  # (M, M)
    basis: Floats  # (M, M) orthonormal rows, strongest first
    step: Floats  # (M, N) scratch

    def update_basis(self, moments: Floats) -> None:
        """Take one step of power iteration, carrying Adam's moments into the new basis."""
        scaled = self.covariance / (np.trace(self.covariance) + 1e-30)
        powered = product(self.basis, scaled)
        order = np.argsort(-(powered * self.basis).sum(1), kind="stable")
        basis = (powered + RIDGE * self.basis)[order]
        _orthonormalize(basis)
        moments[0] = product(product(basis, self.basis.T), moments[0])
        moments[1] = moments[1][order]
        self.basis = basis


@kernel
def _orthonormalize(rows: Floats) -> None:
    """Gram-Schmidt, twice over, since float32 needs that. LAPACK's QR would start threads."""
    for i in range(len(rows)):
        row = rows[i]
        for _ in range(2):
            for k in range(i):
                add_scaled(row, -dot(row, rows[k]), rows[k])
            length = np.sqrt(dot(row, row))
            for j in range(len(row)):
                row[j] /= length


def _rotates(matrix: Floats) -> bool:
    rows, columns = matrix.shape
    return rows <= MOST_ROWS and rows % LANES == columns % LANES == 0


class Soap(Adam):
    """Matrices of up to 512 rows and sides in multiples of 16 rotate. The rest get Adam."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._preconditioners: dict[tuple[str, tuple[int, ...]], Preconditioner] = {}

    def _divisible(self, matrix: Floats) -> bool:
        return super()._divisible(matrix) and not _rotates(matrix)

    def _update(self, name: str, matrix: Floats, gradient: Rows, shrink: float) -> None:
        if not _rotates(matrix):
            return super()._update(name, matrix, gradient, shrink)
        size, key = len(matrix), (name, matrix.shape)
        whole = gradient.values if len(gradient.rows) == size else dense(gradient, matrix.shape)
        if key not in self._preconditioners:
            identity = np.eye(size, dtype=matrix.dtype)
            self._preconditioners[key] = Preconditioner(
                0 * identity, identity, np.zeros_like(matrix)
            )
        state, moments = self._preconditioners[key], self._moments_of(name, matrix)
        early = self.steps < BASIS_EVERY and self.steps.bit_count() == 1
        if early or self.steps % COVARIANCE_EVERY == 0:
            clipped = whole * shrink
            state.covariance *= COVARIANCE_DECAY
            product(clipped, clipped.T, state.covariance, add=True)
        if early or self.steps % BASIS_EVERY == 0:
            state.update_basis(moments)
        rotated = Rows(np.arange(size), product(state.basis, whole))
        self._move(state.step, moments, rotated, shrink, kept=0)
        if self.decay:
            matrix *= 1 - self.rate * self.decay
        product(state.basis.T, state.step, matrix, add=True)
