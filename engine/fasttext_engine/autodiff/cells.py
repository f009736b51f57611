"""One step of a GRU or an LSTM over some rows, forward and backward.

N = rows, H = state width, a multiple of 16. The gates are G = 3H wide for a GRU (reset, update,
candidate) and 4H for an LSTM (input, forget, candidate, output).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.matrix import aligned_empty, gather_rows, multiply, product
from fasttext_engine.compute.simd import exp, fma, load, splat, store

GATES = {"gru": 3, "lstm": 4}


class Cells(NamedTuple):
    """What each row's step leaves for the next step and for the backward pass."""

    gates: Floats  # (N, G) after their activations
    before: Floats  # (N, H) the output of the step before
    hidden: Floats  # (N, H) the output
    carry_before: Floats  # (N, H) an LSTM's memory; a GRU's `before` times its reset gate
    carry: Floats  # (N, H) an LSTM's memory


def new_cells(rows: int, width: int, gates: int, dtype: DTypeLike) -> Cells:
    return Cells(aligned_empty((rows, gates), dtype), *aligned_empty((4, rows, width), dtype))


def fits_cell(width: int | None, gates: int | None) -> bool:
    """Whether (width, gates) is the shape of a recurrent weight."""
    return bool(width and width % LANES == 0 and gates in (3 * width, 4 * width))


@inlined
def sigmoid(x: Any) -> Any:
    one = splat(x, 1)
    return one / (one + exp(splat(x, 0) - x))


@inlined
def tanh(x: Any) -> Any:
    one = splat(x, 1)
    return one - (one + one) / (one + exp(x + x))


@inlined
def _lstm_forward(cells: Cells, low: int, high: int) -> None:
    gates, _, hidden, carry_before, carry = cells
    width = hidden.shape[1]
    for n in range(low, high):
        # Short loops, one to a gate, let the processor overlap many exponentials.
        for j in range(0, 4 * width, LANES):
            x = load(gates, (n, j))
            store(gates, (n, j), tanh(x) if 2 * width <= j < 3 * width else sigmoid(x))
        for j in range(0, width, LANES):
            written = load(gates, (n, j)) * load(gates, (n, 2 * width + j))
            memory = fma(load(gates, (n, width + j)), load(carry_before, (n, j)), written)
            store(carry, (n, j), memory)
            store(hidden, (n, j), load(gates, (n, 3 * width + j)) * tanh(memory))


@inlined
def _lstm_backward(
    transposed: Floats, cells: Cells, low: int, d_gates: Floats, d_hidden: Floats, d_carry: Floats
) -> None:
    gates, width, one = cells.gates, d_hidden.shape[1], splat(d_hidden, 1)
    for i in range(len(d_gates)):
        n = low + i
        for j in range(0, width, LANES):
            write, keep = load(gates, (n, j)), load(gates, (n, width + j))
            new, show = load(gates, (n, 2 * width + j)), load(gates, (n, 3 * width + j))
            squashed = tanh(load(cells.carry, (n, j)))
            d_shown = load(d_hidden, (i, j)) * show
            d_memory = fma(d_shown, one - squashed * squashed, load(d_carry, (i, j)))
            d_kept, d_written = d_memory * keep, d_memory * write
            store(d_gates, (i, j), d_written * new * (one - write))
            store(d_gates, (i, width + j), d_kept * load(cells.carry_before, (n, j)) * (one - keep))
            store(d_gates, (i, 2 * width + j), d_written * (one - new * new))
            store(d_gates, (i, 3 * width + j), d_shown * squashed * (one - show))
            store(d_carry, (i, j), d_kept)
    multiply(d_gates, transposed, d_hidden, False)


@inlined
def _gru_forward(weight: Floats, cells: Cells, low: int, high: int) -> None:
    gates, before, hidden, reset_before, _ = cells
    width = hidden.shape[1]
    split = 2 * width
    for n in range(low, high):
        for j in range(0, split, LANES):
            store(gates, (n, j), sigmoid(load(gates, (n, j))))
        for j in range(0, width, LANES):
            store(reset_before, (n, j), load(gates, (n, j)) * load(before, (n, j)))
    multiply(reset_before[low:high], weight[split // LANES :], gates[low:high, split:], True)
    for n in range(low, high):
        for j in range(0, width, LANES):
            new = tanh(load(gates, (n, split + j)))
            store(gates, (n, split + j), new)
            store(hidden, (n, j), fma(load(gates, (n, width + j)), load(before, (n, j)) - new, new))


@inlined
def _gru_backward(
    transposed: Floats, cells: Cells, low: int, d_gates: Floats, d_hidden: Floats, d_reset: Floats
) -> None:
    gates, width, one = cells.gates, d_hidden.shape[1], splat(d_hidden, 1)
    split = 2 * width
    for i in range(len(d_gates)):
        for j in range(0, width, LANES):
            keep, new = load(gates, (low + i, width + j)), load(gates, (low + i, split + j))
            d_new = load(d_hidden, (i, j)) * (one - keep)
            store(d_gates, (i, width + j), d_new * keep * (load(cells.before, (low + i, j)) - new))
            store(d_gates, (i, split + j), d_new * (one - new * new))
            store(d_hidden, (i, j), load(d_hidden, (i, j)) * keep)
    multiply(d_gates[:, split:], transposed[:, split:], d_reset, False)
    for i in range(len(d_gates)):
        for j in range(0, width, LANES):
            reset = load(gates, (low + i, j))
            d_before = load(d_reset, (i, j)) * reset
            store(d_gates, (i, j), d_before * load(cells.before, (low + i, j)) * (one - reset))
            store(d_hidden, (i, j), load(d_hidden, (i, j)) + d_before)
    multiply(d_gates[:, :split], transposed[:, :split], d_hidden, True)


@inlined
def add_state(weight: Floats, hidden: Floats, gates: Floats) -> None:
    """Add what the state alone gives the gates: a GRU's candidate must wait for its reset gate."""
    width = hidden.shape[1]
    panels = weight if gates.shape[1] == 4 * width else weight[: 2 * width // LANES]
    multiply(hidden, panels, gates, True)


@kernel
def cell_forward(
    weight: Floats,  # (H, G) packed
    cells: Cells,  # whose gates hold the input's part, from row `low` on
    low: int,
    hidden: Floats,  # the states to continue...
    carry: Floats,
    parents: Ints,  # ...and which of them each row takes
    precomputed: bool | np.bool_,  # whether the gates already hold what `add_state` adds
) -> None:
    high = low + len(parents)
    gather_rows(cells.before[low:high], hidden, parents)
    if not precomputed:
        add_state(weight, cells.before[low:high], cells.gates[low:high])
    if cells.gates.shape[1] == 4 * hidden.shape[1]:
        gather_rows(cells.carry_before[low:high], carry, parents)
        _lstm_forward(cells, low, high)
    else:
        _gru_forward(weight, cells, low, high)


@kernel
def cell_backward(
    transposed: Floats, cells: Cells, low: int, d_gates: Floats, d_hidden: Floats, d_carry: Floats
) -> None:
    """Fill one step's `d_gates`, and move `d_hidden` and `d_carry` back to the step before.

    A GRU has no carry, and uses `d_carry` as scratch.
    """
    if d_gates.shape[1] == 4 * d_hidden.shape[1]:
        _lstm_backward(transposed, cells, low, d_gates, d_hidden, d_carry)
    else:
        _gru_backward(transposed, cells, low, d_gates, d_hidden, d_carry)


def weight_gradient(cells: Cells, d_gates: Floats, first: int = 0) -> Floats:
    """Return the recurrent weight's gradient over the rows from `first` on."""
    before, d_gates, split = cells.before[first:].T, d_gates[first:], 2 * cells.hidden.shape[1]
    if d_gates.shape[1] == 2 * split:
        return product(before, d_gates)
    gradient = aligned_empty((len(before), d_gates.shape[1]), d_gates.dtype)
    product(before, d_gates[:, :split], gradient[:, :split])
    product(cells.carry_before[first:].T, d_gates[:, split:], gradient[:, split:])
    return gradient
