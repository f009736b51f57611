"""A matrix stored by product quantisation, as in a .ftz.

Each row is cut into S slices, and each slice is one byte that names one of its 256 centroids.
"""

from typing import NamedTuple

import numpy as np

from fasttext_engine.compute.arrays import Bytes, Floats, Ints, aligned_zeros, padded, read_only
from fasttext_engine.compute.jit import inlined, kernel

CENTROIDS = 256


class QuantizedMatrix(NamedTuple):
    codes: Bytes  # (R, S)
    centroids: Floats  # (256 * dim,) slice by slice; the last slice may be narrower
    slice_width: int
    norm_codes: Bytes  # (R,), or empty if rows were not scaled to unit length first
    norms: Floats  # (256,), or empty

    @classmethod
    def of(
        cls, codes: Bytes, centroids: Floats, slice_width: int, norm_codes: Bytes, norms: Floats
    ) -> "QuantizedMatrix":
        """Give the parts one type, whether they were mapped or computed."""
        small = np.array(centroids, np.float32), np.array(norms, np.float32)
        return cls(read_only(codes), small[0], slice_width, read_only(norm_codes), small[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), len(self.centroids) // CENTROIDS

    def decode(self, rows: Ints) -> Floats:
        """Return the chosen rows, padded. They must exist."""
        out = aligned_zeros((len(rows), padded(self.shape[1])))
        _decode(self, np.array(rows, np.int32), out)
        return out


@inlined
def add_row(matrix: QuantizedMatrix, row: int, weight: float, out: Floats) -> None:
    """out += weight * the row."""
    centroids, width, dim = matrix.centroids, matrix.slice_width, len(matrix.centroids) // CENTROIDS
    scale = np.float32(
        weight * matrix.norms[matrix.norm_codes[row]] if len(matrix.norms) else weight
    )
    if width == 2 and dim % 2 == 0:  # the default, worth a loop with no inner one
        for piece in range(dim // 2):
            at = 2 * (CENTROIDS * piece + matrix.codes[row, piece])
            out[2 * piece] += scale * centroids[at]
            out[2 * piece + 1] += scale * centroids[at + 1]
        return
    for piece in range(matrix.codes.shape[1]):
        column, stop = piece * width, min((piece + 1) * width, dim)
        shift = CENTROIDS * column + matrix.codes[row, piece] * (stop - column) - column
        while column < stop:
            out[column] += scale * centroids[column + shift]
            column += 1


@kernel
def _decode(matrix: QuantizedMatrix, rows: Ints, out: Floats) -> None:
    for n in range(len(rows)):
        add_row(matrix, rows[n], 1.0, out[n])
