"""How one line became its hidden vector, which is what explanations start from."""

from dataclasses import dataclass

import numpy as np

from fasttext_engine.compute.arrays import LANES, Floats, Ints
from fasttext_engine.fasttext.thread_buffers import ThreadBuffers


@dataclass(frozen=True, slots=True)
class LineTrace:
    """T = tokens that are not labels, F = features, U = tokens that have any features."""

    text: bytes  # as the model saw it, after any normalising
    tokens: Ints  # (T, 3) start, stop and row, which is -1 if unknown; the last is </s>
    rows: Ints  # (F,) token by token
    origins: Ints  # (F, 5) kind, token, start, stop, bucket; see text.features
    shares: Floats  # (F,) the hidden vector is Σ share·row
    hidden: Floats  # (dim,)
    unit_ends: Ints  # (U,) where the features of each token that has any stop
    unit_weights: Floats | None  # (U,) under self-attention
    links: Floats | None  # (U, 128) the attention of each unit to those in its block


def read_trace(line: bytes, buffers: ThreadBuffers) -> LineTrace:
    """Describe the line that the buffers have just embedded."""
    found, attention = buffers.scratch.features, buffers.attention
    _, n_tokens, n_features, n_units = buffers.scratch.sizes
    if attention is None:
        ends = np.unique(found.unit_ends[:n_tokens])
        unit_ends = ends[ends > 0]
    else:
        unit_ends = found.unit_ends[:n_units]
    unit_weights = links = None
    if attention is not None and attention.over_units:
        unit_weights, links = attention.weights[:n_units], attention.links[:n_units, :-LANES]
    return LineTrace(
        text=line,
        tokens=found.tokens[:n_tokens],
        rows=found.rows[:n_features],
        origins=found.origins[:n_features],
        shares=buffers.scratch.shares[:n_features],
        hidden=buffers.first_vector,
        unit_ends=unit_ends,
        unit_weights=unit_weights,
        links=links,
    )
