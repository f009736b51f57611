"""The methods of a model that read its dictionary and its vectors."""

import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from fasttext_engine.api.arguments import require_text
from fasttext_engine.api.pybind import PybindModel, Text, as_str
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.subword_lookup import SubwordLookup
from fasttext_engine.fasttext.vectors import WordVectors
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.token_table import TokenTable
from fasttext_engine.text.tokens import EOS_BYTES, split

ESCAPE = "backslashreplace"  # bytes that are not UTF-8 stay distinct, and can be printed
CACHED_VECTORS = 8192


def _redecode(text: str, errors: str) -> str:
    """Treat the bytes of `text` that are not UTF-8 as `errors` says."""
    return text if text.isascii() else decode(encode(text), errors)


class Lookups:
    core: FastTextModel
    is_learning = False  # its weights still change, until `replace_core`

    @property
    def f(self) -> PybindModel:
        """What fastText's package keeps here: the methods of its C++ object."""
        return PybindModel(self)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.core)

    @cached_property
    def _vectors(self) -> WordVectors:
        return WordVectors(self._predictor)

    @cached_property
    def _subword_lookup(self) -> SubwordLookup:
        return SubwordLookup(self.core)

    @cached_property
    def _escaped(self) -> dict[str, str]:
        entries = self.core.dictionary.table.tokens()
        return {decode(entry, ESCAPE): decode(entry) for entry in entries if not entry.isascii()}

    @cached_property
    def _ids(self) -> dict[Text, int]:
        """A cache of `get_word_id`, since calling a kernel takes longer than its search."""
        return {}

    @cached_property
    def _word_vectors(self) -> dict[str, Floats]:
        """A cache of the first words asked for, which include a text's most frequent ones."""
        return {}

    @cached_property
    def _find_id(self) -> Callable[[bytes], int]:
        return self.core.dictionary.table.finder()

    def _raw(self, word: Text) -> str:
        """Undo ESCAPE, so that every one of `words` can be looked up."""
        if isinstance(word, str):
            return self._escaped.get(word, word) if "\\x" in word else word
        if not isinstance(word, bytes):
            require_text(word)
        return decode(word)

    @cached_property
    def words(self) -> list[str]:
        return self.get_words()

    @cached_property
    def labels(self) -> list[str]:
        return self.get_labels()

    def __contains__(self, word: str) -> bool:
        return isinstance(word, str) and 0 <= self.get_word_id(word) < self.core.dictionary.n_words

    def __getitem__(self, word: Text) -> Floats:
        return self.get_word_vector(word)

    def _entries(self, start: int, stop: int, include_freq: bool, errors: str) -> Any:
        dictionary = self.core.dictionary
        names = [decode(token, errors) for token in dictionary.table.tokens(start, stop)]
        return (names, dictionary.counts[start:stop].copy()) if include_freq else names

    def get_words(self, include_freq: bool = False, on_unicode_error: str = ESCAPE) -> Any:
        return self._entries(0, self.core.dictionary.n_words, include_freq, on_unicode_error)

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = ESCAPE) -> Any:
        """The labels of word vectors are their words."""
        if not self.core.settings.supervised:
            return self.get_words(include_freq, on_unicode_error)
        span = self.core.dictionary.n_words, self.core.dictionary.table.size
        return self._entries(*span, include_freq, on_unicode_error)

    def get_dimension(self) -> int:
        return self.core.settings.dim

    def is_quantized(self) -> bool:
        return self.core.is_quantized

    def get_word_id(self, word: Text) -> int:
        """Return the position in the dictionary, where labels follow the words, or -1."""
        if (found := self._ids.get(word)) is None:
            found = self._find_id(encode(self._raw(word)))
            if found >= 0:
                self._ids[word] = found
        return found

    def get_label_id(self, label: Text) -> int:
        return self.core.dictionary.label_id(self._raw(label))

    def get_subword_id(self, subword: Text) -> int:
        if self.core.settings.bucket == 0:
            raise InputError("This model has no buckets, so an n-gram has no row.")
        subword_hash = int(TokenTable.of([encode(as_str(subword))]).hashes[0])
        return self.core.dictionary.n_words + subword_hash % self.core.settings.bucket

    def get_subwords(self, word: Text, on_unicode_error: str = ESCAPE) -> tuple[list[str], Ints]:
        spelled = self._vectors.spelling(self._raw(word))
        return self._subword_lookup.pieces(spelled, on_unicode_error)

    def get_line(self, text: str | list[str], on_unicode_error: str = ESCAPE) -> Any:
        """Return a line's words and its known labels; for a list, a list of each."""
        if not isinstance(text, str):
            lines = [self.get_line(line, on_unicode_error) for line in text]
            return [line[0] for line in lines], [line[1] for line in lines]
        dictionary, prefix = self.core.dictionary, encode(self.core.settings.label)
        words, labels = [], []
        for token in [*split(self._vectors.spelling(text)), EOS_BYTES]:
            found = dictionary.table.id_of(token)
            if found >= dictionary.n_words:
                labels.append(decode(token, on_unicode_error))
            elif found >= 0 or not token.startswith(prefix):
                words.append(decode(token, on_unicode_error))
        return words, labels

    def get_word_vector(self, word: Text) -> Floats:
        word = self._raw(word)
        if (vector := self._word_vectors.get(word)) is None:
            vector = self._vectors.of_word(word)
            if self.is_learning or len(self._word_vectors) >= CACHED_VECTORS:
                return vector
            self._word_vectors[word] = vector
        return vector.copy()

    def get_sentence_vector(self, text: str) -> Floats:
        require_text(text)
        return self._vectors.of_sentence(text)

    def get_input_vector(self, ind: int) -> Floats:
        if not 0 <= operator.index(ind) < self.core.n_file_rows:
            raise InputError(f"The input matrix has no row {ind}.")
        return self.core.vectors(self.core.rows_from_file(np.array([ind])))[0]

    def get_input_matrix(self) -> Floats:
        """Return a copy, as the file would hold it."""
        self._refuse_quantized()
        matrix, start = np.empty((self.core.n_file_rows, self.core.settings.dim), np.float32), 0
        for chunk in self.core.file_chunks():
            matrix[start : start + len(chunk)] = chunk
            start += len(chunk)
        return matrix

    def get_output_matrix(self) -> Floats:
        self._refuse_quantized()
        return self.core.output_vectors().copy()

    def _refuse_quantized(self) -> None:
        if self.core.is_quantized:
            raise InputError("A quantized model has no dense matrices.")

    def get_nearest_neighbors(
        self, word: Text, k: int = 10, on_unicode_error: str = ESCAPE
    ) -> list[tuple[float, str]]:
        found = self._vectors.nearest(self._raw(word), k)
        return [(cosine, _redecode(other, on_unicode_error)) for cosine, other in found]

    def get_analogies(
        self, wordA: Text, wordB: Text, wordC: Text, k: int = 10, on_unicode_error: str = ESCAPE
    ) -> list[tuple[float, str]]:
        found = self._vectors.analogies(self._raw(wordA), self._raw(wordB), self._raw(wordC), k)
        return [(cosine, _redecode(other, on_unicode_error)) for cosine, other in found]
