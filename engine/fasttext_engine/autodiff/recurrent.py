"""A GRU or LSTM run along a batch of sequences, as one op. Letters are as in `cells`."""

import numpy as np

from fasttext_engine.autodiff.cells import (
    Cells,
    cell_backward,
    cell_forward,
    fits_cell,
    new_cells,
    weight_gradient,
)
from fasttext_engine.autodiff.gradients import Rows
from fasttext_engine.autodiff.graph import Operand, Result, Tensor, apply
from fasttext_engine.autodiff.ops import check_indices
from fasttext_engine.autodiff.sequences import Ragged, Schedule
from fasttext_engine.autodiff.shapes import Shape, signature
from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.matrix import aligned_empty, gather_rows, pack
from fasttext_engine.compute.simd import load, store


def rnn(
    inputs: Tensor,
    rows: Operand,
    weight: Tensor,
    ragged: Ragged,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return each token's state (N, H), starting every sequence from zeros.

    `weight` is (H, 3H) for a GRU and (H, 4H) for an LSTM. Token n adds `inputs[rows[n]]` to its
    gates: the caller projects the inputs, in one product and once for each distinct word.
    """
    steps = ragged.schedule(reverse)

    def rule(*shapes: Shape) -> Shape | None:
        shape = signature("ug, n, hg -> nh", n=ragged.size)(*shapes)
        return shape if shape and fits_cell(*shapes[2]) else None

    def forward(inputs: Floats, rows: Ints, weight: Floats) -> Result:
        check_indices("rnn", rows, len(inputs))
        rows = rows[steps.tokens]
        cells = new_cells(ragged.size, len(weight), weight.shape[1], weight.dtype)
        zeros = np.zeros((len(ragged), len(weight)), weight.dtype)
        states = np.empty_like(cells.hidden)
        _unroll(inputs, rows, pack(weight), steps, zeros, cells, states)

        def backward(d: Floats) -> tuple[Rows, None, Floats]:
            d_gates = aligned_empty(cells.gates.shape, d.dtype)
            d_hidden, d_carry = np.zeros((2, *zeros.shape), d.dtype)
            _unroll_backward(d, pack(weight.T), steps, cells, d_gates, d_hidden, d_carry)
            first = len(ragged)  # the first step's state was zero
            return Rows(rows, d_gates), None, weight_gradient(cells, d_gates, first)

        return states, backward

    return apply("rnn", (inputs, rows, weight), rule, forward, name, integers=(1,))


@kernel
def _unroll(
    inputs: Floats,
    rows: Ints,
    weight: Floats,
    steps: Schedule,
    zeros: Floats,
    cells: Cells,
    states: Floats,
) -> None:
    for step in range(len(steps.starts) - 1):
        low, high = steps.starts[step], steps.starts[step + 1]
        gather_rows(cells.gates[low:high], inputs, rows[low:high])
        hidden, carry = (cells.hidden, cells.carry) if step else (zeros, zeros)
        panels = weight if step else weight[:0]  # a state of zeros needs no products
        cell_forward(panels, cells, low, hidden, carry, steps.previous[low:high], step == 0)
    gather_rows(states, cells.hidden, steps.rows)


@kernel
def _unroll_backward(
    d_states: Floats,
    transposed: Floats,
    steps: Schedule,
    cells: Cells,
    d_gates: Floats,
    d_hidden: Floats,
    d_carry: Floats,
) -> None:
    for step in range(len(steps.starts) - 2, -1, -1):
        low, high = steps.starts[step], steps.starts[step + 1]
        live = high - low
        for i, token in enumerate(steps.tokens[low:high]):
            for j in range(0, d_hidden.shape[1], LANES):
                store(d_hidden, (i, j), load(d_hidden, (i, j)) + load(d_states, (token, j)))
        panels = transposed if step else transposed[:0]  # nothing comes before the first step
        cell_backward(panels, cells, low, d_gates[low:high], d_hidden[:live], d_carry[:live])
