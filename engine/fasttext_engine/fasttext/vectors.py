"""Word and sentence vectors, nearest neighbours and analogies. W = words, D = padded width."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros, padded, read_only
from fasttext_engine.compute.best import offer, sort_best_first
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.matrix import add_scaled
from fasttext_engine.compute.rows import combine, dot, fill
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.formats.vec_format import save_vec
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.quantization.quantized import QuantizedMatrix
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.blocks import text_blocks
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.features import rows_of_words
from fasttext_engine.text.normalizing import normalize
from fasttext_engine.text.token_table import TokenTable

WORDS_AT_ONCE = 4096


class WordVectors:
    """Keep one for repeated searches: it holds the unit vector of every word, once asked."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.model = predictor, predictor.model

    def spelling(self, text: str) -> bytes:
        """Return the text as the model sees it."""
        if self.model.settings.normalize:
            return normalize(encode(text), self.model.settings.label).strip()
        return encode(text)

    def of_words(self, words: Sequence[str]) -> Floats:
        """(len(words), dim) the mean of each word's rows; zeros if it has none."""
        return self._of_table(TokenTable.of([self.spelling(word) for word in words]))

    @cached_property
    def _word_predictor(self) -> Predictor:
        """A word's vector is the hidden vector of a line that has nothing else."""
        settings = replace(self.model.settings, word_ngrams=1, pooling="mean", normalize=False)
        return Predictor(replace(self.model, settings=settings), bare_words=True)

    def of_word(self, word: str) -> Floats:
        if word and word.isprintable() and " " not in word and not self.model.settings.normalize:
            return self._word_predictor.embed_one(word)  # quicker, but only for a single token
        return self.of_words([word])[0]

    def of_sentence(self, text: str) -> Floats:
        """A classifier's hidden vector; otherwise the mean of the words' unit vectors."""
        if self.model.settings.supervised:
            return self.predictor.embed_one(text)
        vectors = self._word_predictor.embed_few(b"\n".join(self.spelling(text).split()) + b"\n")
        mean = np.zeros(vectors.shape[1], np.float32)
        _average_directions(vectors, mean)
        return mean[: self.model.settings.dim]

    def _of_table(self, words: TokenTable) -> Floats:
        ids = self.model.dictionary.table.ids_of(words)
        own_rows = np.where(ids < self.model.dictionary.n_words, ids, -1)
        starts, rows, _ = rows_of_words(self.model.hashing, words, own_rows)
        matrix = self.model.input
        if isinstance(matrix, QuantizedMatrix):
            matrix, rows = matrix.decode(rows), np.arange(len(rows), dtype=np.int32)
        out = aligned_zeros((words.size, padded(self.model.settings.dim)))
        _mean_rows(read_only(matrix), starts, rows, np.empty(len(rows) + LANES, np.float32), out)
        self.model.require_intact()
        return out[:, : self.model.settings.dim]

    def of_dictionary(self) -> Iterator[Floats]:
        """Yield the vector of every word, some thousands at a time."""
        table, n_words = self.model.dictionary.table, self.model.dictionary.n_words
        for start in range(0, n_words, WORDS_AT_ONCE):
            yield self._of_table(table.part(start, min(start + WORDS_AT_ONCE, n_words)))

    def of_sentences(self, texts: Sequence[str]) -> Floats:
        if self.model.settings.supervised:
            return self.predictor.embed(text_blocks(texts))[:, : self.model.settings.dim]
        return np.array([self.of_sentence(text) for text in texts])

    @cached_property
    def unit_vectors(self) -> Floats:
        """(W, D)"""
        dim = self.model.settings.dim
        units = aligned_zeros((self.model.dictionary.n_words, padded(dim)))
        for number, chunk in enumerate(self.of_dictionary()):
            units[number * WORDS_AT_ONCE :][: len(chunk), :dim] = unit_rows(chunk)
        return units

    def nearest(self, word: str, k: int = 10) -> list[tuple[float, str]]:
        """Return cosines and words, best first; nothing for a word with no vector."""
        return self._search(self.of_word(word), k, [word])

    def analogies(self, a: str, b: str, c: str, k: int = 10) -> list[tuple[float, str]]:
        """Return the words nearest to a - b + c."""
        vectors = self.of_words([a, b, c])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-8
        return self._search(vectors[0] - vectors[1] + vectors[2], k, [a, b, c])

    def _search(self, query: Floats, k: int, left_out: list[str]) -> list[tuple[float, str]]:
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        dictionary = self.model.dictionary
        units, table = self.unit_vectors[: dictionary.n_seen_words], dictionary.table
        wanted = min(k + len(left_out), len(units))
        ids, cosines = np.empty(wanted, np.int32), np.empty(wanted, np.float32)
        direction = np.zeros(units.shape[1], np.float32)
        direction[: len(query)] = query
        size = _nearest_rows(units, direction, ids, cosines)
        banned = [self.spelling(word) for word in left_out]
        found = zip(cosines[:size].tolist(), map(table.token, ids[:size].tolist()), strict=True)
        return [(cosine, decode(word)) for cosine, word in found if word not in banned][:k]


def unit_rows(vectors: Floats) -> Floats:
    """Return each row scaled to length 1. Rows of zeros stay zero."""
    norms = np.sqrt(np.einsum("wd,wd->w", vectors, vectors))[:, None]
    return vectors / np.where(norms > 0, norms, 1)


@kernel
def _nearest_rows(units: Floats, query: Floats, ids: Ints, cosines: Floats) -> int:
    """Keep the rows of highest cosine, and return how many. A zero query has none."""
    length, size, bar = np.sqrt(dot(query, query)), 0, -np.inf
    if not length > 0:
        return 0
    for row in range(len(units)):
        product = dot(units[row], query)
        if product >= bar:
            size = offer(ids, cosines, size, row, product)
            bar = cosines[0] if size == len(ids) else bar
    sort_best_first(ids, cosines, size)
    for rank in range(size):
        cosines[rank] /= length
    return size


@kernel
def _mean_rows(matrix: Floats, starts: Ints, rows: Ints, shares: Floats, out: Floats) -> None:
    for word in range(len(out)):
        size = starts[word + 1] - starts[word]
        fill(shares, size, 1 / size)
        combine(matrix, rows[starts[word] :], shares, 0, size, out[word])


@kernel
def _average_directions(vectors: Floats, mean: Floats) -> None:
    count = 0
    for row in range(len(vectors)):
        vector = vectors[row]
        squared = dot(vector, vector)
        if squared > 0:
            add_scaled(mean, 1 / np.sqrt(squared), vector)
            count += 1
    for column in range(len(mean)):
        mean[column] /= np.float32(max(count, 1))


def save_word_vectors(model: FastTextModel, path: PathLike) -> None:
    words = model.dictionary.table.tokens(0, model.dictionary.n_words)
    save_vec(path, words, model.settings.dim, WordVectors(Predictor(model)).of_dictionary())


def save_output_vectors(model: FastTextModel, path: PathLike) -> None:
    first = model.dictionary.n_words if model.settings.supervised else 0
    names = model.dictionary.table.tokens(first, first + model.output.shape[0])
    save_vec(path, names, model.settings.dim, [model.output_vectors()])
