"""The attention decoder as one op, whose step also serves beam search.

N = target tokens, B = pairs, M = source tokens, H = state, G = gates, D = attention vector, and
A = keys. The attention vector is [output, context] Wₐ. The context's half of Wₐ is applied to the
memory beforehand, giving the `values`: the same sum, with no product for it at each step.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fasttext_engine.autodiff.attention import (
    Memory,
    attend_backward,
    attend_forward,
    columns_needed,
    whole_vectors,
)
from fasttext_engine.autodiff.cells import (
    Cells,
    cell_backward,
    cell_forward,
    fits_cell,
    new_cells,
    weight_gradient,
)
from fasttext_engine.autodiff.gradients import Gradient, Rows
from fasttext_engine.autodiff.graph import Result, Tensor, apply
from fasttext_engine.autodiff.ops import check_indices
from fasttext_engine.autodiff.sequences import Ragged, Schedule
from fasttext_engine.autodiff.shapes import Shape, signature
from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.matrix import aligned_empty, gather_rows, multiply, pack, product

# The op's inputs after the token rows. Luong attention has no query or v; feed is optional too.
LETTERS = {
    "inputs": "ug",
    "state": "bh",
    "keys": "ma",
    "values": "md",
    "v": "a",
    "recurrent": "hg",
    "feed": "dg",
    "query": "ha",
    "output": "hd",
}


class Panels(NamedTuple):
    """The decoder's matrices, packed. One that the model lacks is empty."""

    recurrent: Floats
    feed: Floats
    query: Floats
    output: Floats

    @classmethod
    def of(cls, arrays: Mapping[str, Floats], transposed: bool = False) -> "Panels":
        empty = np.empty((0, 0, LANES), arrays["recurrent"].dtype)
        found = [arrays.get(name) for name in cls._fields]
        return cls(*(empty if w is None else pack(w.T if transposed else w) for w in found))


class DecoderState(NamedTuple):
    hidden: Floats  # (rows, H)
    carry: Floats  # (rows, H)
    vectors: Floats  # (rows, D), or no rows before the first step

    @classmethod
    def first(cls, bridged: Floats) -> "DecoderState":
        return cls(bridged, bridged, np.empty((0, 0), bridged.dtype))


class Tape(NamedTuple):
    """What each row's step computed, beside its `Cells`."""

    fed: Floats  # (N, D) the attention vector of the step before; unset in the first step
    queries: Floats  # (N, A)
    weights: Floats  # (N, longest source)
    vectors: Floats  # (N, D)


def new_tape(rows: int, columns: int, panels: Panels, memory: Memory) -> tuple[Cells, Tape]:
    dtype, (groups, width, _) = memory.keys.dtype, panels.recurrent.shape
    cells = new_cells(rows, width, groups * LANES, dtype)
    fed, vectors = aligned_empty((2, rows, memory.values.shape[1]), dtype)
    additive = len(panels.query) > 0
    queries = aligned_empty((rows, memory.keys.shape[1]), dtype) if additive else cells.hidden
    return cells, Tape(fed, queries, np.empty((rows, columns), dtype), vectors)


def memory_of(arrays: Mapping[str, Floats]) -> Memory:
    keys = arrays["keys"]
    return Memory(keys, arrays["values"], arrays.get("v", np.empty(0, keys.dtype)))


def decode(parts: Mapping[str, Tensor], rows: Ints, targets: Ragged, spans: Ints) -> Tensor:
    """Return the attention vectors (N, D). Token n reads `inputs[rows[n]]` and `spans[n]`."""
    steps = targets.schedule()
    spans = spans[steps.tokens]
    pattern = ", ".join(["n", *(LETTERS[name] for name in parts)]) + " -> nd"

    def rule(*shapes: Shape) -> Shape | None:
        shape = signature(pattern, n=targets.size, b=len(targets))(*shapes)
        named = dict(zip(parts, shapes[1:], strict=True))
        if not (shape and fits_cell(*named["recurrent"])):
            return None
        query_width = named.get("query", named["state"])[1]
        fits = named["keys"][1] == query_width and whole_vectors(query_width, shape[1])
        return shape if fits else None

    def forward(rows: Ints, *values: Floats) -> Result:
        arrays = dict(zip(parts, values, strict=True))
        check_indices("decode", rows, len(arrays["inputs"]))
        rows, panels, memory = rows[steps.tokens], Panels.of(arrays), memory_of(arrays)
        cells, tape = new_tape(len(rows), columns_needed(spans, len(memory.keys)), panels, memory)
        first = DecoderState.first(arrays["state"])
        _unroll(panels, memory, first, steps, arrays["inputs"], rows, spans, cells, tape)

        def backward(d: Floats) -> list[Gradient | None]:
            found = _gradients(d.take(steps.tokens, 0), arrays, steps, rows, spans, cells, tape)
            return [None, *(found[name] for name in parts)]

        return tape.vectors.take(steps.rows, 0), backward

    tokens = parts["inputs"].graph.constant(rows, "tokens", integer=True)
    return apply("decode", (tokens, *parts.values()), rule, forward, "vectors", integers=(0,))


def _gradients(
    d_vectors: Floats,
    arrays: Mapping[str, Floats],
    steps: Schedule,
    rows: Ints,
    spans: Ints,
    cells: Cells,
    tape: Tape,
) -> dict[str, Gradient]:
    memory, pairs = memory_of(arrays), len(steps.order)
    d_memory, d_gates = memory.zeros(), aligned_empty(cells.gates.shape, d_vectors.dtype)
    d_state = np.zeros((2, *arrays["state"].shape), d_vectors.dtype)
    d_queries, scratch = np.zeros_like(tape.queries), np.empty_like(tape.weights[0])
    d = DecoderGradients(d_vectors, d_queries, d_gates, d_state[0], d_state[1], scratch)
    panels = Panels.of(arrays, transposed=True)
    _unroll_backward(panels, memory, steps, spans, cells, tape, d, d_memory)
    carries = d_gates.shape[1] == 4 * d_state.shape[2]  # an LSTM's memory starts as the state too
    found: dict[str, Gradient] = {
        "inputs": Rows(rows, d_gates),
        "state": Rows(steps.order, d_state.sum(0) if carries else d_state[0]),
        "recurrent": weight_gradient(cells, d_gates),
        "output": product(cells.hidden.T, d_vectors),
        **d_memory._asdict(),
    }
    if "feed" in arrays:
        found["feed"] = product(tape.fed[pairs:].T, d_gates[pairs:])
    if "query" in arrays:
        found["query"] = product(cells.hidden.T, d_queries)
    return found


@kernel
def advance(
    panels: Panels,
    memory: Memory,
    state: DecoderState,
    parents: Ints,  # the row of `state` that each new row continues
    spans: Ints,
    cells: Cells,  # whose gates hold the embedding's part, from row `low` on
    tape: Tape,
    low: int,
    precomputed: bool | np.bool_,  # whether they also hold the state's and the fed vector's
) -> None:
    """Take one step, for as many rows as there are parents."""
    high = low + len(parents)
    if not precomputed and len(panels.feed) and len(state.vectors):
        gather_rows(tape.fed[low:high], state.vectors, parents)
        multiply(tape.fed[low:high], panels.feed, cells.gates[low:high], True)
    cell_forward(panels.recurrent, cells, low, state.hidden, state.carry, parents, precomputed)
    hidden = cells.hidden[low:high]
    queries, vectors = tape.queries[low:high], tape.vectors[low:high]
    multiply(hidden, panels.query, queries, False)
    multiply(hidden, panels.output, vectors, False)
    attend_forward(queries, memory, spans, tape.weights[low:high], vectors)


@kernel
def _unroll(
    panels: Panels,
    memory: Memory,
    state: DecoderState,
    steps: Schedule,
    inputs: Floats,
    rows: Ints,
    spans: Ints,
    cells: Cells,
    tape: Tape,
) -> None:
    for step in range(len(steps.starts) - 1):
        low, high = steps.starts[step], steps.starts[step + 1]
        gather_rows(cells.gates[low:high], inputs, rows[low:high])
        parents = steps.previous[low:high]
        advance(panels, memory, state, parents, spans[low:high], cells, tape, low, np.bool_(False))
        state = DecoderState(cells.hidden, cells.carry, tape.vectors)


class DecoderGradients(NamedTuple):
    """The backward pass's buffers."""

    vectors: Floats  # (N, D) arrives with the loss's part
    queries: Floats  # (N, A)
    gates: Floats  # (N, G)
    hidden: Floats  # (B, H) of the step in hand, longest pair first
    carry: Floats  # (B, H)
    weights: Floats  # (longest source,)


@kernel
def _unroll_backward(
    transposed: Panels,
    memory: Memory,
    steps: Schedule,
    spans: Ints,
    cells: Cells,
    tape: Tape,
    d: DecoderGradients,
    d_memory: Memory,
) -> None:
    for step in range(len(steps.starts) - 2, -1, -1):
        low, high = steps.starts[step], steps.starts[step + 1]
        live = high - low
        d_vectors, d_hidden, d_gates = d.vectors[low:high], d.hidden[:live], d.gates[low:high]
        d_queries = d.queries[low:high] if len(transposed.query) else d_hidden
        queries, weights = tape.queries[low:high], tape.weights[low:high]
        attend_backward(
            queries, memory, spans[low:high], weights, d_vectors, d_queries, d_memory, d.weights
        )
        multiply(d_queries, transposed.query, d_hidden, True)
        multiply(d_vectors, transposed.output, d_hidden, True)
        cell_backward(transposed.recurrent, cells, low, d_gates, d_hidden, d.carry[:live])
        if step:
            earlier = steps.starts[step - 1]
            multiply(d_gates, transposed.feed, d.vectors[earlier : earlier + live], True)
