"""What each feature and word of a text adds along a direction. F = features.

Every pooling is h = Σ share·x, so feature j adds share_j d·x_j along d.
"""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.line_trace import LineTrace
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.text.encoding import decode
from fasttext_engine.text.features import SUBWORD, WORD, WORD_NGRAM
from fasttext_engine.text.tokens import EOS

KINDS = {WORD: "word", SUBWORD: "subword", WORD_NGRAM: "word n-gram"}
ROWS_AT_ONCE = 1 << 11
FEATURES_AT_ONCE = 1 << 15  # so that the temporary arrays of a long text stay in the cache
MOST_CHARACTERS = 2_000_000
NOT_FINITE = "The model's weights are not all finite numbers."


@dataclass(frozen=True, slots=True)
class Feature:
    text: str
    kind: str  # "word", "subword", "word n-gram", or "bias" for </s>
    row: int  # as fastText numbers it
    contribution: float
    share: float  # of the hidden vector
    first_word: int  # it covers words[first_word : first_word + n_words]
    n_words: int
    offset: int  # of a subword, in bytes from the start of "<word>"


def traced(predictor: Predictor, text: str) -> LineTrace:
    """Follow a text to its hidden vector, or say why it gets no label."""
    predictor.model.require_classifier()
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A text to explain may have at most {MOST_CHARACTERS:,} characters.")
    trace = predictor.trace(text)
    if len(trace.rows) == 0:
        raise InputError("The model knows nothing in this text, so it gives no label.")
    if not np.isfinite(trace.hidden).all():
        raise InputError(NOT_FINITE)
    return trace


def spelled_words(trace: LineTrace) -> list[bytes]:
    spans = zip(trace.tokens[:-1, 0].tolist(), trace.tokens[:-1, 1].tolist(), strict=True)
    return [*(trace.text[start:stop] for start, stop in spans), EOS.encode()]


def contributions_along(model: FastTextModel, trace: LineTrace, direction: Floats) -> Floats:
    """(F,)"""
    contributions = np.empty(len(trace.rows))
    for start in range(0, len(trace.rows), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        projections = np.einsum("fd,d", model.vectors(trace.rows[some]), direction)
        contributions[some] = trace.shares[some] * projections
    return contributions


def words_covered(trace: LineTrace) -> Ints:
    kinds, _, starts, stops, _ = trace.origins.T
    return np.where(kinds == WORD_NGRAM, stops - starts, 1)


def word_totals(trace: LineTrace, values: Floats) -> Floats:
    """Roll a value of each feature up into the words; a word n-gram's is split among its words."""
    all_sizes, totals = words_covered(trace), np.zeros(len(trace.tokens))
    for start in range(0, len(values), FEATURES_AT_ONCE):
        some = slice(start, start + FEATURES_AT_ONCE)
        firsts, sizes = trace.origins[some, 1], all_sizes[some]
        for offset in range(sizes.max()):
            covers = sizes > offset
            np.add.at(totals, firsts[covers] + offset, (values[some] / sizes)[covers])
    return totals


class Features(Sequence[Feature]):
    """In fastText's order. A long text has very many, so each is made only when it is read."""

    def __init__(
        self, model: FastTextModel, trace: LineTrace, words: list[bytes], values: Floats
    ) -> None:
        kinds, firsts, starts, stops, buckets = trace.origins.T
        rows, sizes = model.file_rows(trace.rows, buckets), words_covered(trace)
        self._words, self._firsts, self._sizes = words, firsts, sizes
        # The columns stay in the trace's order, since sorted copies would double their memory.
        self._columns = firsts, sizes, kinds, starts, stops, rows, values, trace.shares
        self._order = np.argsort(kinds == WORD_NGRAM, kind="stable")

    def __len__(self) -> int:
        return len(self._firsts)

    def __getitem__(self, at: Any) -> Any:
        return self._make(at) if isinstance(at, slice) else self._make([at])[0]

    def __iter__(self) -> Iterator[Feature]:
        for start in range(0, len(self), ROWS_AT_ONCE):
            yield from self[start : start + ROWS_AT_ONCE]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Features | tuple) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"<{len(self):,} features: {reprlib.repr([each.text for each in self[:10]])}>"

    def tolist(self) -> list[Feature]:
        return list(self)

    def touching(self, words: Iterable[int]) -> tuple[Feature, ...]:
        """Return the features that cover any of the words at these places."""
        firsts, sizes = self._firsts, self._sizes
        before = np.zeros(len(self._words) + 1, np.int32)  # how many of them precede each word
        before[np.fromiter(words, np.int64) + 1] = 1
        np.cumsum(before, out=before)
        return self._make((before[firsts + sizes] > before[firsts])[self._order])

    def _make(self, chosen: Any) -> tuple[Feature, ...]:
        features, words = [], self._words
        places = self._order[chosen]
        columns = (column[places].tolist() for column in self._columns)
        for first, size, kind, start, stop, row, value, share in zip(*columns, strict=True):
            if kind == SUBWORD:
                text, offset = (b"<%b>" % words[first])[start:stop], start
            else:
                text, offset = b" ".join(words[start:stop]), 0
            name = "bias" if kind == WORD and first == len(words) - 1 else KINDS[kind]
            features.append(Feature(decode(text), name, row, value, share, first, size, offset))
        return tuple(features)
