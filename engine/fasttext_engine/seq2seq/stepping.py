"""One decoder step for a beam search, from tokens to logits. R = rows; else as in `decoder`.

Beams share parents and tokens, so each distinct parent's and token's part of the gates is
computed once.
"""

import math
from typing import NamedTuple

import numpy as np

from fasttext_engine.autodiff.attention import Memory
from fasttext_engine.autodiff.cells import Cells, add_state
from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.compute.jit import inlined, kernel
from fasttext_engine.compute.matrix import aligned_empty, gather_rows, multiply, pack
from fasttext_engine.compute.simd import load, splat, store
from fasttext_engine.seq2seq.architecture import Weights
from fasttext_engine.seq2seq.decoder import DecoderState, Panels, Tape, advance


class Projections(NamedTuple):
    """The layers either side of the decoder. Each packed matrix has its bias as a last row."""

    embeddings: Floats  # (V, D)
    inputs: Floats  # (D + 1, G)
    logits: Floats  # (D + 1, V)

    @classmethod
    def of(cls, weights: Weights, dim: int) -> "Projections":
        inputs = np.vstack([weights["decoder.input"] * math.sqrt(dim), weights["decoder.bias"]])
        logits = np.column_stack([weights["embeddings"], weights["logits.bias"]]).T
        return cls(weights["embeddings"], pack(inputs), pack(logits))


def take_step(
    panels: Panels,
    projections: Projections,
    memory: Memory,
    state: DecoderState,
    parents: Ints,
    tokens: Ints,
    spans: Ints,
    cells: Cells,
    tape: Tape,
) -> Floats:
    """Fill `cells` and `tape`, and return the logits (R, V padded)."""
    rows, dtype = len(parents), cells.gates.dtype
    x = np.empty((rows, projections.embeddings.shape[1] + LANES), dtype)
    parts = aligned_empty((2, *cells.gates.shape), dtype)
    numbers = np.empty((4, max(rows, len(projections.embeddings), len(state.hidden))), np.int64)
    logits = aligned_empty((rows, len(projections.logits) * LANES), dtype)
    _fill_gates(panels, projections, state, parents, tokens, cells, tape.fed, x, parts, numbers)
    advance(panels, memory, state, parents, spans, cells, tape, 0, True)
    _affine(tape.vectors, np.arange(rows), projections.logits, x, logits)
    return logits


@kernel
def _affine(source: Floats, rows: Ints, panels: Floats, x: Floats, out: Floats) -> None:
    """Set `out` to source[rows] W + b, with `x` as scratch."""
    width = source.shape[1]
    for i, row in enumerate(rows):
        for j in range(0, width, LANES):
            store(x, (i, j), load(source, (row, j)))
        x[i, width] = 1
    multiply(x[: len(rows), : width + 1], panels, out, False)


@inlined
def _distinct(items: Ints, slots: Ints, found: Ints, places: Ints) -> int:
    """Put the distinct items in `found` and each item's place there in `places`; count them."""
    for item in items:
        slots[item] = -1
    count = 0
    for i, item in enumerate(items):
        if slots[item] < 0:
            slots[item], found[count] = count, item
            count += 1
        places[i] = slots[item]
    return count


@kernel
def _fill_gates(
    panels: Panels,
    projections: Projections,
    state: DecoderState,
    parents: Ints,
    tokens: Ints,
    cells: Cells,
    fed: Floats,
    x: Floats,
    parts: Floats,
    numbers: Ints,
) -> None:
    slots, found, token_places, parent_places = numbers[0], numbers[1], numbers[2], numbers[3]
    count = _distinct(tokens, slots, found, token_places)
    _affine(projections.embeddings, found[:count], projections.inputs, x, parts[0])
    count = _distinct(parents, slots, found, parent_places)
    distinct, gates = found[:count], cells.gates
    if len(panels.feed) and len(state.vectors):
        gather_rows(fed, state.vectors, distinct)
        multiply(fed[:count], panels.feed, parts[1], False)
    else:
        for i in range(count):
            for j in range(0, gates.shape[1], LANES):
                store(parts, (1, i, j), splat(parts, 0))
    gather_rows(cells.before, state.hidden, distinct)
    add_state(panels.recurrent, cells.before[:count], parts[1])
    for i in range(len(parents)):
        token, parent = token_places[i], parent_places[i]
        for j in range(0, gates.shape[1], LANES):
            store(gates, (i, j), load(parts, (0, token, j)) + load(parts, (1, parent, j)))
