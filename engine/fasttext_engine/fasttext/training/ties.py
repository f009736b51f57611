"""Tied spellings: how a stock model comes to read `Broken,` as `broken` and `,`.

fastText looks each token up exactly as it is written. So a token learns through its pieces, which
are what `--normalize` would make of it, and through the character n-grams of its lower case. Every
other spelling in the dictionary has a derived row, which brings the sum of that spelling's rows to
the sum that it learned through. The dictionary also gets likely spellings that the data lacks.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.rows import combine
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.text.corpus import EOS_ID, Corpus, LineLists
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.features import NO_ROWS, UNKNOWN, Hashing, rows_of_words
from fasttext_engine.text.normalizing import Pieces, split_into_pieces
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.token_table import TokenTable, starts_of
from fasttext_engine.text.tokens import EOS_BYTES

MOST_WORDS = 330_000
EXTRA_BYTES = 5_000_000  # of the file, for spellings that are unseen or rarer than min_count
ENTRY_BYTES = 20  # that a word takes besides its row
CASES = (str.lower, str.upper, str.title)
MARKS = ".,?!"  # that people type straight after a word
FEWEST_TO_MARK = 4  # occurrences of a word
SMALL_VOCABULARY = 1500  # pieces; with no more, every word gets the marks
UNSEEN_SHARE = 0.03  # of a word's count, which is what a spelling that the data lacks is worth


class Ties(NamedTuple):
    """Row `words[n]` is the sum of `signs * rows` over `starts[n]..starts[n + 1]`."""

    words: Ints
    starts: Ints
    rows: Ints
    signs: Floats


def tied_dictionary(
    plain: Dictionary, corpus: Corpus, pieces: Pieces, settings: Settings, keep: TokenTable
) -> Dictionary:
    """Return `plain` with other words: all of `keep`, the pieces, and their likeliest spellings."""
    prefix, min_count = settings.label, max(settings.min_count, 1)
    counts = corpus.counts * ~corpus.is_label(prefix)
    piece_counts = pieces.counts(counts)
    piece_counts[piece_counts < min_count] = 0
    is_rare_piece = piece_counts[pieces.of_token.values] == 0
    has_rare_piece = np.bincount(pieces.of_token.owners, is_rare_piece, len(counts)) > 0
    counts[has_rare_piece & (counts < min_count)] = 0
    seen = [(pieces.table, piece_counts), (corpus.types, counts)]
    words, worth = _by_worth([(keep, np.full(keep.size, np.inf)), *seen], prefix)
    extra = EXTRA_BYTES // (4 * settings.dim + ENTRY_BYTES)
    size = max(min(int((worth >= min_count).sum()) + extra, MOST_WORDS), keep.size)
    least = worth[size] / UNSEEN_SHARE if size < words.size else 0  # rarer words add no spelling
    fewest = FEWEST_TO_MARK if pieces.table.size > SMALL_VOCABULARY else 1
    marked = _marked(pieces.table, piece_counts, max(least, fewest))
    words, _ = _by_worth([(words, worth[:size]), *marked, *_recased(seen + marked, least)], prefix)
    words = words.select(np.arange(min(size, words.size)))
    table = words.extend(plain.table.select(np.arange(plain.n_words, plain.table.size)))
    ids = plain.table.ids_of(table)
    is_label = np.arange(table.size) >= words.size
    tied = Dictionary.select(table, np.where(ids >= 0, plain.counts[ids], 0), ~is_label, is_label)
    return replace(tied, n_tokens=plain.n_tokens)


# Tokens, and how often each is expected to occur.
Spellings = tuple[TokenTable, NDArray[np.number]]


def _as_lines(table: TokenTable, ids: Ints) -> str:
    return decode(table.join(ids, b"\n").tobytes())


def _of_lines(lines: str) -> TokenTable:
    text = encode(lines)
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return TokenTable.build(text.replace(b"\n", b""), np.append(0, ends - np.arange(len(ends))))


def _marked(pieces: TokenTable, counts: Ints, least: float) -> list[Spellings]:
    chosen = np.flatnonzero(counts >= least)
    is_word = [decode(pieces.token(n)).isalnum() for n in chosen.tolist()]
    chosen = chosen[np.flatnonzero(is_word)]
    lines, worth = _as_lines(pieces, chosen), counts[chosen] * UNSEEN_SHARE
    return [(_of_lines(lines.replace("\n", mark + "\n")), worth) for mark in MARKS]


def _recased(groups: list[Spellings], least: float) -> Iterator[Spellings]:
    for table, worth in groups:
        chosen = np.flatnonzero(worth > least)
        chosen = chosen[chosen != table.id_of(EOS_BYTES)]
        lines = _as_lines(table, chosen)
        for case in CASES:
            yield _of_lines(case(lines)), worth[chosen] * UNSEEN_SHARE


def _by_worth(groups: list[Spellings], prefix: str) -> Spellings:
    """Return the distinct words, those of most worth first. Ties keep their order."""
    chosen = [(table, np.flatnonzero(worth), worth) for table, worth in groups]
    listed = corpus_of(
        [table.join(ids, b"\n").tobytes() for table, ids, _ in chosen if len(ids)], ""
    )
    best = np.zeros(listed.types.size)
    worths = np.concatenate([worth[ids] for _, ids, worth in chosen])
    np.maximum.at(best, listed.tokens[listed.line_starts[:-1]], worths)
    best[listed.is_label(prefix)], best[EOS_ID] = 0, np.inf
    order = np.argsort(-best, kind="stable")[: np.count_nonzero(best)]
    return listed.types.select(order), best[order]


def _lower(table: TokenTable) -> TokenTable:
    return _of_lines(_as_lines(table, np.arange(table.size)).lower())


def _ngrams(hashing: Hashing, table: TokenTable, wanted: NDArray[np.bool_]) -> LineLists:
    starts, rows, _ = rows_of_words(hashing, table, np.where(wanted, UNKNOWN, NO_ROWS))
    return LineLists(starts, rows)


def _piece_rows(pieces: Pieces, dictionary: Dictionary, wanted: NDArray[np.bool_]) -> LineLists:
    rows, owners = (
        dictionary.table.ids_of(pieces.table)[pieces.of_token.values],
        pieces.of_token.owners,
    )
    kept = (rows >= 0) & (rows < dictionary.n_words) & wanted[owners]
    return LineLists(starts_of(np.bincount(owners[kept], minlength=len(wanted))), rows[kept])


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
