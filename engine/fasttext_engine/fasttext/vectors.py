"""Word and sentence vectors, nearest neighbours and analogies. W = words, D = padded width."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fasttext_engine.compute.arrays import LANES, Floats, Ints, aligned_zeros, padded, read_only
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.rows import combine, fill
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import Model
from fasttext_engine.fasttext.predictor import Predictor, text_blocks
from fasttext_engine.fasttext.quantized import QuantizedMatrix
from fasttext_engine.fasttext.vec_format import save_vec
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.features import SUBWORD, rows_of_words
from fasttext_engine.text.normalizing import normalize
from fasttext_engine.text.table import TokenTable

WORDS_AT_ONCE = 4096


@dataclass(frozen=True, slots=True)
class Piece:
    """A word's own row, or one of its character n-grams."""

    text: str
    row: int  # as fastText numbers it
    bucket: int  # -1 for the word itself
    memory_row: int  # for `Model.vectors`


class WordVectors:
    """Keep one for repeated searches: it holds the unit vector of every word, once asked."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.model = predictor, predictor.model

    def _rows(self, words: TokenTable, trace: bool = False) -> tuple[Ints, Ints, Ints]:
        ids = self.model.dictionary.table.ids_of(words)
        own_rows = np.where(ids < self.model.dictionary.n_words, ids, -1)
        return rows_of_words(self.model.hashing, words, own_rows, trace)

    def spelling(self, text: str) -> bytes:
        """Return the text as the model sees it."""
        settings = self.model.settings
        return (
            normalize(encode(text), settings.label).strip() if settings.normalize else encode(text)
        )

    def pieces(self, word: str) -> list[Piece]:
        """Return a word's rows in fastText's order. N-grams that were pruned have none."""
        spelled = self.spelling(word)
        _, rows, origins = self._rows(TokenTable.of([spelled]), trace=True)
        file_rows, wrapped = self.model.file_rows(rows, origins[:, 4]), b"<%b>" % spelled
        return [
            Piece(decode(wrapped[start:stop] if kind == SUBWORD else spelled), shown, bucket, row)
            for (kind, _, start, stop, bucket), shown, row in zip(
                origins.tolist(), file_rows.tolist(), rows.tolist(), strict=True
            )
        ]

    def of_words(self, words: Sequence[str]) -> Floats:
        """(len(words), dim) the mean of each word's rows; zeros if it has none."""
        return self._of_table(TokenTable.of([self.spelling(word) for word in words]))

    @cached_property
    def _word_predictor(self) -> Predictor:
        """A word's vector is the hidden vector of a line that has nothing else."""
        settings = replace(self.model.settings, word_ngrams=1, pooling="mean", normalize=False)
        return Predictor(replace(self.model, settings=settings), bare_words=True)

    def of_word(self, word: str) -> Floats:
        is_one_token = word.isprintable() and " " not in word and not self.model.settings.normalize
        return (self._word_predictor.embed_few(word) if is_one_token else self.of_words([word]))[0]

    def of_sentence(self, text: str) -> Floats:
        """A classifier's hidden vector; otherwise the mean of the words' unit vectors."""
        if self.model.settings.supervised:
            return self.predictor.embed_few(text.replace("\n", " "))[0]
        vectors = self._word_predictor.embed_few(decode(b"\n".join(self.spelling(text).split())))
        mean = np.zeros(vectors.shape[1], np.float32)
        _average_directions(np.ascontiguousarray(vectors), mean)
        return mean

    def _of_table(self, words: TokenTable) -> Floats:
        starts, rows, _ = self._rows(words)
        matrix = self.model.input
        if isinstance(matrix, QuantizedMatrix):
            matrix, rows = matrix.decode(rows), np.arange(len(rows), dtype=np.int32)
        out = aligned_zeros((words.size, padded(self.model.settings.dim)))
        _mean_rows(read_only(matrix), starts, rows, np.empty(len(rows) + LANES, np.float32), out)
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
        """(W, dim)"""
        units = np.empty((self.model.dictionary.n_words, self.model.settings.dim), np.float32)
        for number, chunk in enumerate(self.of_dictionary()):
            units[number * WORDS_AT_ONCE :][: len(chunk)] = _unit(chunk)
        return units

    def nearest(self, word: str, k: int = 10) -> list[tuple[float, str]]:
        """Return cosines and words, best first; nothing for a word with no vector."""
        return self._search(self.of_words([word])[0], k, [word])

    def analogies(self, a: str, b: str, c: str, k: int = 10) -> list[tuple[float, str]]:
        """Return the words nearest to a - b + c."""
        vectors = self.of_words([a, b, c])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-8
        return self._search(vectors[0] - vectors[1] + vectors[2], k, [a, b, c])

    def _search(self, query: Floats, k: int, left_out: list[str]) -> list[tuple[float, str]]:
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        if not query.any():
            return []
        table, cosines = self.model.dictionary.table, self.unit_vectors @ _unit(query[None])[0]
        wanted = min(k + len(left_out), len(cosines))
        best = np.argpartition(-cosines, wanted - 1)[:wanted]
        best = best[np.argsort(-cosines[best], kind="stable")]
        banned = {self.spelling(word) for word in left_out}
        found = [(float(cosines[each]), table.token(each)) for each in best]
        return [(cosine, decode(word)) for cosine, word in found if word not in banned][:k]


def _unit(vectors: Floats) -> Floats:
    norms = np.sqrt(np.einsum("wd,wd->w", vectors, vectors))[:, None]
    return vectors / np.where(norms > 0, norms, 1)


@kernel
def _mean_rows(matrix: Floats, starts: Ints, rows: Ints, shares: Floats, out: Floats) -> None:
    for word in range(len(out)):
        size = starts[word + 1] - starts[word]
        fill(shares, size, 1 / size)
        combine(matrix, rows[starts[word] :], shares, 0, size, out[word])


@kernel
def _average_directions(vectors: Floats, mean: Floats) -> None:
    count = 0
    for vector in vectors:
        squared = 0.0
        for value in vector:
            squared += value * value
        scale, count = 1 / np.sqrt(squared) if squared else 0.0, count + (squared > 0)
        for column in range(len(mean)):
            mean[column] += scale * vector[column]
    for column in range(len(mean)):
        mean[column] /= max(count, 1)


def save_word_vectors(model: Model, path: PathLike) -> None:
    words = model.dictionary.table.tokens(0, model.dictionary.n_words)
    save_vec(path, words, model.settings.dim, WordVectors(Predictor(model)).of_dictionary())


def save_output_vectors(model: Model, path: PathLike) -> None:
    first = model.dictionary.n_words if model.settings.supervised else 0
    names = model.dictionary.table.tokens(first, first + model.output.shape[0])
    save_vec(path, names, model.settings.dim, [model.output_vectors()])
