"""A model's words and labels, in fastText's order: words and then labels, by descending count."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.token_table import TokenTable


@dataclass(frozen=True, eq=False)
class Dictionary:
    table: TokenTable
    counts: Ints
    n_words: int
    n_tokens: int  # everything that was read, dropped words included

    @classmethod
    def select(
        cls,
        table: TokenTable,
        counts: Ints,
        words: NDArray[np.bool_],
        labels: NDArray[np.bool_],
    ) -> "Dictionary":
        """Keep the flagged entries of `table`. Ties keep their order."""
        groups = [np.flatnonzero(flags) for flags in (words, labels)]
        ids = np.concatenate([ids[np.argsort(-counts[ids], kind="stable")] for ids in groups])
        return cls(table.select(ids), counts[ids], len(groups[0]), int(counts.sum()))

    @staticmethod
    def plausible(counts: Ints) -> bool:
        """Whether counts from a file can be added up safely."""
        return len(counts) == 0 or bool(0 <= counts.min() <= counts.max() < 2**62 // len(counts))

    @property
    def n_labels(self) -> int:
        return self.table.size - self.n_words

    @cached_property
    def n_seen_words(self) -> int:
        """The words after these never occurred. They are other spellings of some that did."""
        return len(np.trim_zeros(self.word_counts, "b")) or self.n_words

    @property
    def word_counts(self) -> Ints:
        return self.counts[: self.n_words]

    @property
    def label_counts(self) -> Ints:
        return self.counts[self.n_words :]

    @cached_property
    def words(self) -> list[str]:
        return [decode(token) for token in self.table.tokens(0, self.n_words)]

    @cached_property
    def labels(self) -> list[str]:
        """With their prefix."""
        return [decode(token) for token in self.table.tokens(self.n_words)]

    def word_id(self, word: str) -> int:
        found = self.table.id_of(encode(word))
        return found if found < self.n_words else -1

    def label_id(self, label: str) -> int:
        return max(self.table.id_of(encode(label)) - self.n_words, -1)

    def label_ids(self, types: TokenTable) -> Ints:
        """Return the label id of each of a corpus's types, or -1."""
        return np.maximum(self.table.ids_of(types) - self.n_words, -1)
