"""Predicting with a model, from any number of threads. N = lines, K = labels wanted for each."""

import copy
import math
import operator
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from fasttext_engine.compute.arrays import (
    CACHE_LINE,
    LANES,
    Flags,
    Floats,
    Ints,
    pad_rows,
    padded,
    read_only,
)
from fasttext_engine.compute.threads import map_in_order
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.folding import bytes_to_repay, fold
from fasttext_engine.fasttext.line_trace import LineTrace, read_trace
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.quantization.quantized import QuantizedMatrix
from fasttext_engine.fasttext.ranking import Ranker, allowed_nodes, rank_labels
from fasttext_engine.fasttext.settings import LOSSES
from fasttext_engine.fasttext.thread_buffers import ThreadBuffers
from fasttext_engine.text.blocks import count_lines, cut_lines
from fasttext_engine.text.encoding import encode
from fasttext_engine.text.line_features import TokenLookup, room_for
from fasttext_engine.text.normalizing import normalize
from fasttext_engine.text.tokens import EOS

Result = TypeVar("Result")
DECODE_AT_ONCE = 1 << 23  # floats; a quantized input this small is decoded when first used
FIRST_ROOM, MOST_ROOM = 1 << 10, 1 << 16  # tokens; a longer line is embedded in windows


@dataclass(frozen=True, slots=True)
class Predictions:
    ids: Ints  # (N, K) label ids, best first, and -1 where a line has fewer than K
    probabilities: Floats  # (N, K) and 0 there


class _Folding:
    """What a predictor and its limited copies know of their folded model."""

    def __init__(self, model: FastTextModel) -> None:
        self.bytes_left, self.lock = bytes_to_repay(model), threading.Lock()
        self.predictor: Predictor | None = None


class Predictor:
    """It reads the model's own matrices where it can, so it follows a model that is learning."""

    def __init__(self, model: FastTextModel, *, bare_words: bool = False) -> None:
        """With `bare_words` a line is just its words: it has no labels and no </s>."""
        self.model, settings, dictionary = model, model.settings, model.dictionary
        matrix, quantized = model.input, None
        if isinstance(matrix, QuantizedMatrix):
            if np.prod(matrix.shape) <= DECODE_AT_ONCE or settings.pooling != "mean":
                matrix = matrix.decode(np.arange(matrix.shape[0]))
            else:
                matrix, quantized = np.zeros((0, LANES), np.float32), matrix
        marks = (b" ", -1) if bare_words else (encode(settings.label), dictionary.word_id(EOS))
        vocabulary = TokenLookup.of(dictionary.table, *marks, model.hashing, model.pruned)
        self._parts: tuple[Any, ...] = vocabulary, model.hashing, read_only(matrix), quantized
        self.output = _padded_output(model)
        self.allowed: Flags = np.ones(2 * len(self.output), bool)
        self._n_allowed = len(self.output)
        self._idle: list[ThreadBuffers] = []
        self._folding = _Folding(model)
        self._folded: Predictor | None = None

    def limited_to(self, labels: Iterable[int]) -> "Predictor":
        """Return a predictor that gives only these label ids, with unchanged probabilities."""
        self.model.require_classifier()
        return self._allowing(allowed_nodes(self.model, labels))

    def _allowing(self, allowed: Flags) -> "Predictor":
        limited = copy.copy(self)  # it shares the tables and the buffers
        limited.allowed, limited._n_allowed = allowed, int(allowed[: len(self.output)].sum())
        limited._folded = None
        return limited

    def folded(self, threads: int = 0) -> "Predictor":
        """Return the fastest predictor for much text, which may be this one; see `folding`.

        It gives the same probabilities but other vectors, and does not follow further learning.
        """
        folding = self._folding
        if folding.bytes_left == math.inf:
            return self
        if self._folded is None:
            with folding.lock:
                if folding.predictor is None:
                    folding.predictor = Predictor(fold(self.model, threads))
            self._folded = folding.predictor._allowing(self.allowed)
        return self._folded

    def for_work(self, size: int, threads: int = 0) -> "Predictor":
        """Count `size` more bytes of text, and return `folded()` once they all repay its cost."""
        self._folding.bytes_left -= size
        return self if self._folding.bytes_left > 0 else self.folded(threads)

    def _new_ranker(self) -> Ranker:
        loss = self.model.settings.loss
        has_tree = loss == "hs" and self.model.settings.supervised
        children = self.model.tree.children if has_tree else np.zeros((0, 2), np.int32)
        return Ranker.with_room(LOSSES.index(loss), self.output, children)

    def wanted(self, k: int) -> int:
        """Check `k`, of which -1 means every label."""
        if not len(self.output):
            self.model.require_classifier()
        if operator.index(k) < 1 and k != -1:
            raise InputError(f"k must be at least 1, or -1 for every label, not {k}.")
        return self._n_allowed if k == -1 else min(k, self._n_allowed)

    def predict_one(self, text: str, k: int, threshold: float) -> tuple[list[int], Floats]:
        """Return label ids and float64 probabilities, with as little overhead as possible."""
        buffers = self._embed_one(text)
        ids, probabilities = buffers.best
        if ids.size != k or not len(self.output):
            shape = 1, self.wanted(k)
            ids, probabilities = np.empty(shape, np.int32), np.empty(shape, np.float32)
            buffers.best = ids, probabilities
        size = buffers.rank(
            buffers.ranker, *buffers.one_line, self.allowed, float(threshold), ids, probabilities
        )
        result = ids.tolist()[0][:size], probabilities[0, :size].astype(np.float64)
        self._idle.append(buffers)
        return result

    def embed_one(self, text: str) -> Floats:
        """(dim,) the hidden vector of one text, with as little overhead as possible."""
        buffers = self._embed_one(text)
        vector = buffers.first_vector.copy()
        self._idle.append(buffers)
        return vector

    def embed_few(self, block: bytes) -> Floats:
        """Like `embed` for one short block, with little overhead."""
        lines, buffers = self._prepare(block), self._take_buffers()
        stop = buffers.embed(lines, 0, *buffers.parts, buffers.hidden, buffers.n_features)
        hidden = buffers.hidden[: buffers.scratch.sizes.item(0)].copy()
        self._idle.append(buffers)
        self.model.require_intact()
        return hidden if stop == len(lines) else self.embed([block])

    def predict(
        self, blocks: Iterable[bytes], k: int = 1, threshold: float = 0.0, threads: int = 0
    ) -> Predictions:
        """Predict every line of some blocks of whole lines, on every core by default."""
        k = self.wanted(k)
        parts = self._map(lambda piece: self.predict_block(piece, k, threshold), blocks, threads)
        parts = parts or [self.predict_block(b"", k, threshold)]
        ids, probabilities = [part.ids for part in parts], [part.probabilities for part in parts]
        return Predictions(np.concatenate(ids), np.concatenate(probabilities))

    def probabilities(self, blocks: Iterable[bytes], label: int, threads: int = 0) -> Floats:
        """(N,) one label's probability for every line; 0 for a line with no features."""
        return self.limited_to([label]).predict(blocks, threads=threads).probabilities[:, 0]

    def predict_block(self, block: bytes, k: int, threshold: float) -> Predictions:
        """Predict on this thread alone."""
        shape = count_lines(block), self.wanted(k)
        ids, probabilities = np.empty(shape, np.int32), np.empty(shape, np.float32)

        def rank(buffers: ThreadBuffers, first: int, count: int) -> None:
            lines = slice(first, first + count)
            buffers.rank(
                buffers.ranker,
                buffers.hidden[:count],
                buffers.n_features,
                self.allowed,
                float(threshold),
                ids[lines],
                probabilities[lines],
            )

        self._embed_block(block, rank)
        return Predictions(ids, probabilities)

    def embed(self, blocks: Iterable[bytes], threads: int = 0) -> Floats:
        """(N, padded dim) hidden vectors; zeros for a line with no features."""

        def embed_piece(piece: bytes) -> Floats:
            hidden = np.empty((count_lines(piece), padded(self.model.settings.dim)), np.float32)

            def keep(buffers: ThreadBuffers, first: int, count: int) -> None:
                hidden[first : first + count] = buffers.hidden[:count]

            self._embed_block(piece, keep)
            return hidden

        return np.concatenate(self._map(embed_piece, blocks, threads) or [embed_piece(b"")])

    def rank(self, hidden: Floats, k: int = 1, threshold: float = 0.0) -> Predictions:
        """Predict from hidden vectors, padded or not."""
        if hidden.ndim != 2 or padded(hidden.shape[1]) != padded(self.model.settings.dim):
            raise InputError(f"Expected vectors of width {self.model.settings.dim}.")
        shape = len(hidden), self.wanted(k)
        result = Predictions(np.empty(shape, np.int32), np.empty(shape, np.float32))
        rank_labels(
            self._new_ranker(),
            pad_rows(hidden.astype(np.float32, copy=False)),
            np.ones(len(hidden), np.int32),  # every line counts as having features
            self.allowed,
            float(threshold),
            result.ids,
            result.probabilities,
        )
        return result

    def trace(self, text: str) -> LineTrace:
        line = self._prepare(encode(text.replace("\n", " ") + "\n"))
        features, tokens = room_for(self.model.hashing, line)
        buffers = self._new_buffers(tokens, features)
        buffers.embed(line, *buffers.first_line)
        self.model.require_intact()
        return read_trace(line, buffers)

    def _prepare(self, block: bytes) -> bytes:
        settings = self.model.settings
        return normalize(block, settings.label) if settings.normalize else block

    def _new_buffers(self, room: int, traced_features: int = 0) -> ThreadBuffers:
        ranker = self._new_ranker()
        return ThreadBuffers(self.model, self._parts, ranker, self.allowed, room, traced_features)

    def _take_buffers(self) -> ThreadBuffers:
        try:
            return self._idle.pop()
        except IndexError:
            return self._new_buffers(FIRST_ROOM)

    def _embed_one(self, text: str) -> ThreadBuffers:
        line, buffers = self._prepare(encode(text.replace("\n", " ") + "\n")), self._take_buffers()
        if not buffers.embed(line, *buffers.first_line):
            buffers = self._embed_outsize(line, 0, buffers)
        self.model.require_intact()
        return buffers

    def _embed_outsize(self, block: bytes, start: int, buffers: ThreadBuffers) -> ThreadBuffers:
        """Embed a line that did not fit. Return buffers that have it as their first."""
        while buffers.room < MOST_ROOM:
            buffers = self._new_buffers(4 * buffers.room)
            if buffers.embed(block, start, *buffers.parts, *buffers.one_line) > start:
                return buffers
        from fasttext_engine.fasttext.long_lines import embed_long_line

        vocabulary, _, matrix, quantized = self._parts
        embedded = embed_long_line(self.model, vocabulary, matrix, quantized, block, start)
        buffers.hidden[0], buffers.n_features[0] = embedded
        return buffers

    def _embed_block(self, block: bytes, use: Callable[[ThreadBuffers, int, int], None]) -> None:
        if block and not block.endswith(b"\n"):
            raise InputError("A block of lines must end in a newline.")
        block, buffers, position, line = self._prepare(block), self._take_buffers(), 0, 0
        while position < len(block):
            position = buffers.embed(
                block, position, *buffers.parts, buffers.hidden, buffers.n_features
            )
            count = int(buffers.scratch.sizes[0])
            if count == 0:
                buffers = self._embed_outsize(block, position, buffers)
                count, position = 1, block.index(b"\n", position) + 1
            use(buffers, line, count)
            line += count
        self.model.require_intact()
        self._idle.append(buffers)

    def _map(
        self, work: Callable[[bytes], Result], blocks: Iterable[bytes], threads: int
    ) -> list[Result]:
        return map_in_order(
            work, (piece for block in blocks for piece in cut_lines(block)), threads
        )


def _padded_output(model: FastTextModel) -> Floats:
    output = model.output
    if not model.settings.supervised:
        return read_only(np.zeros((0, LANES), np.float32))
    if (
        isinstance(output, QuantizedMatrix)
        or output.shape[1] % LANES
        or output.ctypes.data % CACHE_LINE
    ):
        output = pad_rows(model.output_vectors())
    return read_only(output)
