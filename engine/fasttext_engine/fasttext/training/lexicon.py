"""What training needs to know of each type in a corpus, worked out once. V = types."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.ties import tied_rows
from fasttext_engine.storage.large_arrays import on_disk_if_large
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.features import NO_ROWS, Hashing, add_word_ngrams, rows_of_words
from fasttext_engine.text.normalizing import Pieces

# One record to a type, so that a token costs one cache miss.
ENTRY = np.dtype(
    [
        ("start", np.int64),  # of its rows in `Lexicon.rows`
        ("size", np.int32),
        ("hash", np.uint32),
        ("target", np.int32),  # its output id, or -1
        ("keep", np.uint32),  # the chance, out of 2^32, that it survives subsampling
        ("pace", np.float32),  # see `set_paces`
        ("slot", np.int16),  # in the word cache, or -1
        ("is_word", np.int16),
    ]
)
UNSEEN = 0  # after the words comes one row of zeros, for all the buckets that never occur


class Lexicon(NamedTuple):
    entries: NDArray[Any]  # (V,) of ENTRY
    rows: Ints


def build_lexicon(
    corpus: Corpus,
    dictionary: Dictionary,
    settings: Settings,
    hashing: Hashing,
    pieces: Pieces | None = None,
) -> Lexicon:
    """Given the `pieces` of the types, each type learns through its tied rows."""
    ids, n_words = dictionary.table.ids_of(corpus.types), dictionary.n_words
    entries = on_disk_if_large(np.zeros(corpus.types.size, ENTRY))
    if settings.supervised:
        is_word = np.where(ids < 0, ~corpus.is_label(settings.label), ids < n_words)
        entries["target"] = np.maximum(ids - n_words, -1)
    else:
        is_word = (ids >= 0) & (ids < n_words)
        entries["target"] = np.where(is_word, ids, -1)
        rarity = settings.t * corpus.counts.sum() / np.maximum(corpus.counts, 1)
        entries["keep"] = np.minimum(np.sqrt(rarity) + rarity, 1) * is_word * (2**32 - 1)
    occurs = is_word & (corpus.counts > 0)
    if pieces is None:
        starts, rows, _ = rows_of_words(hashing, corpus.types, np.where(occurs, ids, NO_ROWS))
    else:
        tied = tied_rows(corpus.types, pieces, occurs, dictionary, hashing)
        starts, rows = tied.starts, tied.values
    entries["start"], entries["size"] = starts[:-1], np.diff(starts)
    entries["hash"], entries["slot"], entries["is_word"] = corpus.types.hashes, -1, is_word
    return Lexicon(entries, on_disk_if_large(rows))


def set_paces(lexicon: Lexicon, types: Ints, n_rows: int) -> None:
    """For words that learn on the mean of their rows, set the share of its change that each takes.

    That is all of it, unless a row repeats, as in "--------". One that a word has k times takes
    k steps and counts k times, which would carry the mean far past what was learned.
    """
    if len(types):  # the recipe has none, and need not wait for this to compile
        _set_paces(*lexicon, types.astype(np.int32), np.zeros(n_rows, np.int32))


@kernel
def _set_paces(entries: NDArray[Any], rows: Ints, types: Ints, counts: Ints) -> None:
    for each in types:
        entry, squares = entries[each], 0
        for row in rows[entry.start : entry.start + entry.size]:
            squares, counts[row] = squares + 2 * counts[row] + 1, counts[row] + 1
        for row in rows[entry.start : entry.start + entry.size]:
            counts[row] = 0
        entry.pace = entry.size / max(squares, 1)


def claim_rows(
    lexicon: Lexicon, corpus: Corpus, hashing: Hashing, inherited: Ints, unlabelled_too: bool
) -> Ints:
    """Give rows to the `inherited` buckets and those that occur, and renumber the lexicon's rows.

    Returns each bucket's row. A word's new n-grams get neighbouring rows.
    """
    bucket_rows = np.full(hashing.bucket, hashing.n_words + UNSEEN, np.int32)
    first = hashing.n_words + UNSEEN + 1
    bucket_rows[inherited] = np.arange(first, first + len(inherited))
    if hashing.bucket == 0:
        return bucket_rows
    used = _claim(lexicon.rows, bucket_rows, hashing.n_words, first + len(inherited))
    if hashing.word_ngrams > 1:
        longest = int(corpus.lines.lengths.max())
        _claim_word_ngrams(
            lexicon.entries,
            corpus.tokens,
            corpus.line_starts,
            hashing,
            bucket_rows,
            used,
            unlabelled_too,
            hashes=np.empty(longest, np.int64),
            ngrams=np.empty(longest * hashing.word_ngrams, np.int32),
            no_origins=np.empty((0, 5), np.int64),
        )
    return bucket_rows


@kernel
def _claim(rows: Ints, bucket_rows: Ints, n_words: int, used: int) -> int:
    for n in range(len(rows)):
        bucket = rows[n] - n_words
        if bucket >= 0:
            if bucket_rows[bucket] == n_words + UNSEEN:
                bucket_rows[bucket], used = used, used + 1
            rows[n] = bucket_rows[bucket]
    return used


@kernel
def _claim_word_ngrams(
    entries: NDArray[Any],
    tokens: Ints,
    line_starts: Ints,
    hashing: Hashing,
    bucket_rows: Ints,
    used: int,
    unlabelled_too: bool,
    hashes: Ints,
    ngrams: Ints,
    no_origins: Ints,
) -> None:
    for line in range(len(line_starts) - 1):
        n_words = n_labels = count = 0
        for at in range(line_starts[line], line_starts[line + 1]):
            entry = entries[tokens[at]]
            hashes[n_words] = entry.hash
            n_words, n_labels = n_words + entry.is_word, n_labels + (entry.target >= 0)
        if n_labels == 0 and not unlabelled_too:
            continue
        for first in range(n_words):
            count = add_word_ngrams(hashing, hashes, first, n_words, ngrams, no_origins, count)
        for n in range(count):
            if bucket_rows[~ngrams[n]] == hashing.n_words + UNSEEN:
                bucket_rows[~ngrams[n]], used = used, used + 1
