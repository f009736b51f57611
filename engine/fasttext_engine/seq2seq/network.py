"""The encoder-decoder, as ops on a graph."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from fasttext_engine.autodiff import ops
from fasttext_engine.autodiff.attention import attend, make_spans
from fasttext_engine.autodiff.graph import Graph, Tensor
from fasttext_engine.autodiff.losses import cross_entropy
from fasttext_engine.autodiff.recurrent import rnn
from fasttext_engine.autodiff.sequences import Ragged, sequence_max, sequence_mean
from fasttext_engine.autodiff.vocabulary import vocabulary_loss
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.seq2seq.architecture import DIRECTIONS, Architecture, Weights
from fasttext_engine.seq2seq.decoder import decode
from fasttext_engine.seq2seq.tokens import END, START

# The decoder's name for each weight that it reads at every step.
STEP_WEIGHTS = {
    "recurrent": "decoder.recurrent",
    "feed": "decoder.feed",
    "query": "attention.query",
    "output": "vector.output",
}


def attention_spans(design: Architecture, sources: Ragged, owners: Ints, times: Ints) -> Ints:
    """Return the source tokens that each decoder row may see, given its source and its step."""
    origins, stops = sources.starts[owners], sources.stops[owners]
    if not design.window:
        return make_spans(origins, origins, stops)
    # Luong et al.'s monotonic window, on a diagonal of the training data's slope.
    centres = np.minimum(origins + (times * design.pace).astype(np.int64), stops - 1)
    firsts = np.maximum(origins, centres - design.window)
    return make_spans(origins, firsts, np.minimum(stops, centres + design.window + 1))


@functools.cache
def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones for reuse.

    Otherwise every batch would get its arrays from the system afresh, a page fault at a time.
    """
    np.empty(31 << 20, np.uint8)


class Network:
    """Adds one batch's nodes to a graph, whose variables share the model's weights."""

    def __init__(
        self,
        design: Architecture,
        weights: Weights,
        dropout: float = 0.0,
        rng: np.random.Generator | None = None,
    ) -> None:
        _keep_freed_memory()
        self.design = design
        self.weights = weights
        self.graph = Graph(weights["embeddings"].dtype)
        self._dropout = dropout
        self._rng = rng or np.random.default_rng(0)

    def __enter__(self) -> "Network":
        return self

    def __exit__(self, *error: object) -> None:
        self.graph.clear()

    def weight(self, name: str) -> Tensor:
        return self.graph.nodes.get(name) or self.graph.variable(name, self.weights[name])

    def encode(self, tokens: Sequence[Ints]) -> tuple[dict[str, Tensor], Ragged]:
        """Return what the decoder needs of the sources: its first state, keys, values and v."""
        sources = Ragged([len(source) for source in tokens])
        with self.graph.scope("source"):
            x, rows = self._embed(self.design.source_table, np.concatenate(tokens))
        for layer in range(1, self.design.layers + 1):
            with self.graph.scope(f"encoder{layer}"):
                halves = [self._read(x, rows, sources, layer, way) for way in DIRECTIONS]
                x, rows = self._drop(ops.concat(halves, "memory")), np.arange(sources.size)
        with self.graph.scope("bridge"):
            pooled = self._pool(x, halves, sources)
            state = ops.tanh(self._dense(pooled, "bridge.weight", "bridge.bias"), "state")
        with self.graph.scope("attention"):
            return {"state": state, **self._prepare_attention(x)}, sources

    def loss(
        self, sources: Sequence[Ints], targets: Sequence[Ints], draws: int | None = None
    ) -> Tensor:
        """Return the mean cross-entropy of the targets' tokens and of one end token for each.

        `draws` is that of `vocabulary_loss`. Without it the logits are a node, to be looked at.
        """
        parts, memory = self.encode(sources)
        outputs = Ragged([len(target) + 1 for target in targets])
        read = np.insert(np.concatenate(targets), outputs.starts - np.arange(len(outputs)), START)
        written = np.append(read[1:], END)
        written[outputs.stops - 1] = END
        with self.graph.scope("target"):
            embedded, rows = self._embed("embeddings", read)
        with self.graph.scope("decoder"):
            parts["inputs"] = self._dense(embedded, "decoder.input", "decoder.bias")
            for part, name in STEP_WEIGHTS.items():
                if name in self.weights:
                    parts[part] = self.weight(name)
            spans = attention_spans(self.design, memory, outputs.owners, outputs.positions)
            vectors = self._drop(decode(parts, rows, outputs, spans))
        table, bias = self.weight("embeddings"), self.weight("logits.bias")
        labels = self.graph.constant(written, "labels", integer=True)
        if draws is not None:
            return vocabulary_loss(vectors, table, bias, labels, draws, self._rng, "loss")
        with self.graph.scope("output"):
            logits = ops.linear(vectors, ops.transpose(table), bias, "logits")
        return cross_entropy(logits, labels, "loss")

    def _drop(self, x: Tensor) -> Tensor:
        return ops.dropout(x, self._dropout, self._rng) if self._dropout else x

    def _dense(self, x: Tensor, weight: str, bias: str) -> Tensor:
        return ops.linear(x, self.weight(weight), self.weight(bias))

    def _embed(self, table: str, tokens: Ints) -> tuple[Tensor, Ints]:
        """Embed each distinct token once, and say which row stands for each of `tokens`."""
        distinct, rows = np.unique(tokens, return_inverse=True)
        ids = self.graph.constant(distinct, "distinct", integer=True)
        # Small weights scaled up learn faster under Adam, and suit the output layer as they are.
        found = ops.scale(ops.lookup(self.weight(table), ids), math.sqrt(self.design.dim))
        return self._drop(found), rows

    def _read(self, x: Tensor, rows: Ints, sources: Ragged, layer: int, direction: str) -> Tensor:
        cell = f"encoder{layer}.{direction}"
        with self.graph.scope(direction):
            inputs = self._dense(x, f"{cell}.input", f"{cell}.bias")
            recurrent = self.weight(f"{cell}.recurrent")
            tokens = self.graph.constant(rows, "tokens", integer=True)
            return rnn(inputs, tokens, recurrent, sources, direction == "backward", "states")

    def _pool(self, memory: Tensor, halves: list[Tensor], sources: Ragged) -> Tensor:
        if self.design.bridge == "average":
            return sequence_mean(memory, sources)
        if self.design.bridge == "max":
            return sequence_max(memory, sources)
        if self.design.bridge == "last":
            ends = ops.lookup(halves[0], sources.stops - 1), ops.lookup(halves[1], sources.starts)
            return ops.concat(ends)
        # Each token attends to its own source; one learned query then weighs the results.
        queries = ops.scale(memory, 1 / math.sqrt(self.design.hidden))
        own = sources.starts[sources.owners], sources.stops[sources.owners]
        mixed = attend(queries, memory, memory, *own)
        query = ops.lookup(self.weight("bridge.query"), np.zeros(len(sources), np.int64))
        return attend(query, memory, mixed, sources.starts, sources.stops)

    def _prepare_attention(self, memory: Tensor) -> dict[str, Tensor]:
        keys, values = self.weight("attention.keys"), self.weight("vector.context")
        parts = {"values": ops.matmul(memory, values, "values")}
        if self.design.attention == "normalized":
            parts["keys"] = ops.linear(memory, keys, self.weight("attention.bias"), "keys")
            direction = ops.normalize(self.weight("attention.v"))
            parts["v"] = ops.multiply(direction, self.weight("attention.gain"), "v")
        else:
            parts["keys"] = ops.matmul(memory, keys, "keys")
        if self.design.attention == "bahdanau":
            parts["v"] = self.weight("attention.v")
        return parts
