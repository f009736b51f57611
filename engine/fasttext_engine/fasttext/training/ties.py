"""Tied spellings: how a stock model comes to read `Broken,` as `broken` and `,`.

fastText looks each token up exactly as it is written. So a token learns through its pieces, which
are what `--normalize` would make of it, and through the character n-grams of its lower case. Every
other spelling in the dictionary has a derived row, which brings the sum of that spelling's rows to
the sum that it learned through.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.rows import combine
from fasttext_engine.fasttext.training.likely_spellings import respelled
from fasttext_engine.text.corpus import LineLists
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.features import NO_ROWS, UNKNOWN, Hashing, rows_of_words
from fasttext_engine.text.normalizing import Pieces, split_into_pieces
from fasttext_engine.text.token_table import TokenTable, starts_of


class Ties(NamedTuple):
    """Row `words[n]` is the sum of `signs * rows` over `starts[n]..starts[n + 1]`."""

    words: Ints
    starts: Ints
    rows: Ints
    signs: Floats


def _lower(table: TokenTable) -> TokenTable:
    return respelled(table, np.arange(table.size), str.lower)


def _ngrams(hashing: Hashing, table: TokenTable, wanted: NDArray[np.bool_]) -> LineLists:
    starts, rows, _ = rows_of_words(hashing, table, np.where(wanted, UNKNOWN, NO_ROWS))
    return LineLists(starts, rows)


def _piece_rows(pieces: Pieces, dictionary: Dictionary, wanted: NDArray[np.bool_]) -> LineLists:
    rows, lists = dictionary.table.ids_of(pieces.table), pieces.of_token
    kept = ((rows >= 0) & (rows < dictionary.n_words))[lists.values]
    kept &= np.repeat(wanted, lists.lengths)
    return LineLists(starts_of(kept)[lists.starts], rows[lists.values[kept]])


def tied_rows(
    tokens: TokenTable,
    pieces: Pieces,
    wanted: NDArray[np.bool_],
    dictionary: Dictionary,
    hashing: Hashing,
) -> LineLists:
    """Return the rows that each of the `wanted` tokens learns through."""
    rows = _piece_rows(pieces, dictionary, wanted)
    if hashing.maxn == 0:
        return rows
    return rows.joined(_ngrams(hashing, _lower(tokens), wanted))


def share_ngram_rows(
    tokens: TokenTable, wanted: NDArray[np.bool_], hashing: Hashing, unused: int
) -> None:
    """Point each `unused` bucket of an n-gram with capitals at the row of its lower case.

    That is all that an unknown word with capitals has to go by.
    """
    written = _ngrams(hashing._replace(bucket_rows=hashing.bucket_rows[:0]), tokens, wanted)
    lower = _ngrams(hashing, _lower(tokens), wanted)
    aligned = np.flatnonzero(written.lengths == lower.lengths)
    buckets, rows = written.select(aligned).values - hashing.n_words, lower.select(aligned).values
    is_free = hashing.bucket_rows[buckets] == unused
    hashing.bucket_rows[buckets[is_free]] = rows[is_free]


def find_ties(dictionary: Dictionary, hashing: Hashing, prefix: str) -> Ties:
    """Return how to derive the row of each word that is not a piece."""
    words = dictionary.table.select(np.arange(dictionary.n_words))
    pieces = split_into_pieces(words, prefix)
    is_derived = pieces.table.ids_of(words) < 0
    added = _piece_rows(pieces, dictionary, is_derived)
    lower = _lower(words)
    has_capitals = is_derived & (lower.hashes != words.hashes)  # or else the n-grams cancel out
    added = added.joined(_ngrams(hashing, lower, has_capitals))
    removed = _ngrams(hashing, words, has_capitals)
    signs = LineLists(added.starts, np.ones_like(added.values))
    signs = signs.joined(LineLists(removed.starts, -np.ones_like(removed.values)))
    rows, derived = added.joined(removed), np.flatnonzero(is_derived)
    starts = np.append(rows.starts[derived], rows.starts[-1])
    return Ties(derived, starts, rows.values, signs.values.astype(np.float32))


@kernel
def derive_rows(matrix: Floats, ties: Ties) -> None:
    for n in range(len(ties.words)):
        start, stop = ties.starts[n], ties.starts[n + 1]
        combine(matrix, ties.rows, ties.signs, start, stop, matrix[ties.words[n]])
