"""Gradients are arrays, or a few rows of one: a batch touches little of an embedding table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.matrix import add_rows


class Rows(NamedTuple):
    """The gradient of some rows of a matrix. The others are zero; a row may be named twice."""

    rows: Ints
    values: Floats

    def merged(self) -> "Rows":
        rows, inverse = np.unique(self.rows, return_inverse=True)
        return Rows(rows, dense(Rows(inverse, self.values), (len(rows), self.values.shape[1])))


Gradient = Floats | Rows


def dense(gradient: Gradient, shape: tuple[int, ...]) -> Floats:
    if not isinstance(gradient, Rows):
        return gradient
    total = np.zeros(shape, gradient.values.dtype)
    add_rows(total, gradient.rows, np.ascontiguousarray(gradient.values))
    return total


def add_up(gradients: Sequence[Gradient]) -> Gradient:
    """Return the sum, changing none of the parts: ops may hand one array to several inputs."""
    if len(gradients) == 1:
        return gradients[0]
    sparse = [part for part in gradients if isinstance(part, Rows)]
    whole = [part for part in gradients if not isinstance(part, Rows)]
    if not whole:
        return Rows(*(np.concatenate(field) for field in zip(*sparse, strict=True)))
    total = np.asarray(whole[0] + whole[1], order="C") if len(whole) > 1 else whole[0].copy()
    for array in whole[2:]:
        total += array
    for part in sparse:
        add_rows(total, part.rows, np.ascontiguousarray(part.values))
    return total
