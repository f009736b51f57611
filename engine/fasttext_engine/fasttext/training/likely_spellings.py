"""The dictionary of a model with tied spellings: the words that text is most likely to have.

They are the data's tokens, their pieces, their other cases, and words with a mark after them.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.text.corpus import EOS_ID, Corpus
from fasttext_engine.text.dictionary import Dictionary
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.normalizing import Pieces
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.token_table import TokenTable, starts_of
from fasttext_engine.text.tokens import EOS_BYTES

MOST_WORDS = 330_000
MOST_CANDIDATES = 2 * MOST_WORDS  # of one group, which bounds the memory for a huge vocabulary
EXTRA_BYTES = 5_000_000  # of the file, for spellings that are unseen or rarer than min_count
ENTRY_BYTES = 20  # that a word takes besides its row
CASES = (str.lower, str.upper, str.title)
MARKS = ".,?!"  # that people type straight after a word
FEWEST_TO_MARK = 4  # occurrences of a word
SMALL_VOCABULARY = 1500  # pieces; with no more, every word gets the marks
UNSEEN_SHARE = 0.03  # of a word's count, which is what a spelling that the data lacks is worth

Spellings = tuple[TokenTable, NDArray[np.number]]  # tokens, and how often each is expected to occur


def tied_dictionary(
    plain: Dictionary,
    corpus: Corpus,
    pieces: Pieces,
    settings: Settings,
    keep: TokenTable,
    lent: TokenTable | None,
) -> Dictionary:
    """Return `plain` with other words: all of `keep`, the pieces, those `lent` by a
    teacher, and their likeliest spellings."""
    prefix, min_count = settings.label, max(settings.min_count, 1)
    counts = corpus.counts * ~corpus.is_label(prefix)
    piece_counts = pieces.counts(counts)
    piece_counts[piece_counts < min_count] = 0
    is_rare_piece = (piece_counts == 0)[pieces.of_token.values]
    has_rare_piece = np.diff(starts_of(is_rare_piece)[pieces.of_token.starts]) > 0
    counts[has_rare_piece & (counts < min_count)] = 0
    seen = [(pieces.table, piece_counts), (corpus.types, counts)]
    if lent is not None:  # as if each had occurred just often enough
        seen.append((lent, np.full(lent.size, min_count)))
    words, worth = _by_worth([(keep, np.full(keep.size, np.inf)), *seen], prefix)
    extra = EXTRA_BYTES // (4 * settings.dim + ENTRY_BYTES)
    size = max(min(int((worth >= min_count).sum()) + extra, MOST_WORDS), keep.size)
    least = worth[size] / UNSEEN_SHARE if size < words.size else 0  # rarer words add no spelling
    fewest = FEWEST_TO_MARK if pieces.table.size > SMALL_VOCABULARY else 1
    marked = list(_marked(pieces.table, piece_counts, max(least, fewest)))
    if lent is not None:
        marked += _marked(lent, np.ones(lent.size, np.int64), least)
    words, _ = _by_worth([(words, worth[:size]), *marked, *_recased(seen + marked, least)], prefix)
    words = words.select(np.arange(min(size, words.size)))
    table = words.extend(plain.table.select(np.arange(plain.n_words, plain.table.size)))
    ids = plain.table.ids_of(table)
    is_label = np.arange(table.size) >= words.size
    tied = Dictionary.select(table, np.where(ids >= 0, plain.counts[ids], 0), ~is_label, is_label)
    return replace(tied, n_tokens=plain.n_tokens)


def respelled(table: TokenTable, ids: Ints, change: Callable[[str], str]) -> TokenTable:
    """Return some tokens, changed all at once as the lines of one text."""
    text = encode(change(decode(table.join(ids, b"\n").tobytes())))
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return TokenTable.build(text.replace(b"\n", b""), np.append(0, ends - np.arange(len(ends))))


def _marked(pieces: TokenTable, counts: Ints, least: float) -> Iterator[Spellings]:
    chosen = np.flatnonzero(counts >= least)
    is_word = [decode(pieces.token(n)).isalnum() for n in chosen.tolist()]
    chosen = chosen[np.flatnonzero(is_word)]
    for mark in MARKS:
        add_mark = methodcaller("replace", "\n", mark + "\n")
        yield respelled(pieces, chosen, add_mark), counts[chosen] * UNSEEN_SHARE


def _recased(groups: list[Spellings], least: float) -> Iterator[Spellings]:
    for table, worth in groups:
        chosen = np.flatnonzero(worth > least)
        chosen = chosen[chosen != table.id_of(EOS_BYTES)]
        for case in CASES:
            yield respelled(table, chosen, case), worth[chosen] * UNSEEN_SHARE


def _candidates(worth: NDArray[np.number]) -> Ints:
    """Return the words of a group that may be kept: those that must be, and the best others."""
    ids = np.flatnonzero(worth)
    most = MOST_CANDIDATES + np.count_nonzero(worth == np.inf)
    return ids if len(ids) <= most else np.sort(ids[np.argsort(-worth[ids], kind="stable")[:most]])


def _by_worth(groups: list[Spellings], prefix: str) -> Spellings:
    """Return the distinct words, those of most worth first. Ties keep their order."""
    chosen = [(table, _candidates(worth), worth) for table, worth in groups]
    blocks = [table.join(ids, b"\n").tobytes() for table, ids, _ in chosen if len(ids)]
    listed = corpus_of(blocks, "")
    best = np.zeros(listed.types.size)
    worths = np.concatenate([worth[ids] for _, ids, worth in chosen])
    np.maximum.at(best, listed.tokens[listed.line_starts[:-1]], worths)
    best[listed.is_label(prefix)], best[EOS_ID] = 0, np.inf
    order = np.argsort(-best, kind="stable")[: np.count_nonzero(best)]
    return listed.types.select(order), best[order]
