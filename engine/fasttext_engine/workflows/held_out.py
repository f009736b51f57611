"""Lines kept out of training, to score a model on. The same data always gives the same lines."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.random import scramble
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.normalizing import pieces_of

FOLDS = 10  # at least
FEWEST_LINES = 50  # a smaller file needs all its lines
FEW_LINES = 600
MANY_COPIES = 20
MOST_LINES = 3000  # in a fold
MOST_TOKENS = 400_000
MOST_CANDIDATES = 1_000_000
ENOUGH_SCORED = 1000  # a file whose first fold has fewer lines is cross-validated on more folds
MOST_CROSS_VALIDATED_TOKENS = 2_000_000  # that the further folds' models read in an epoch

Keys = NDArray[np.uint64]


@dataclass(frozen=True, slots=True)
class HeldOut:
    corpus: Corpus  # the training file, or the validation file if there is one
    lines: Ints  # that the run itself leaves out
    is_separate_file: bool
    further_folds: tuple[Ints, ...] = ()  # of a small file; each is left out of a model of its own

    def others(self, prefix: str) -> Ints:
        """Return the labelled lines that are left to train on."""
        lines = self.corpus.labelled_lines(prefix)
        return np.delete(lines, np.searchsorted(lines, self.lines.astype(lines.dtype)))


def affordable_lines(corpus: Corpus, lines: Ints) -> int:
    length = corpus.lines.lengths[lines[:: len(lines) // 10_000 + 1]].mean()
    return int(np.clip(MOST_TOKENS / length, 1, MOST_LINES))


def hold_out(corpus: Corpus, prefix: str) -> HeldOut | None:
    """Every line is as likely to be held out as any other, even a label's only line."""
    lines = corpus.labelled_lines(prefix)
    if len(lines) < FEWEST_LINES:
        return None
    size = min(len(lines) // FOLDS, affordable_lines(corpus, lines))
    candidates, keys = _sample_texts(lines, key_finder(corpus, prefix))
    # Folds go by the texts' hashes and are not stratified. If they were, a held-out line's own
    # label would keep all its other lines while other labels lost some, which inflates the score.
    _, text_of, copies = np.unique(keys, return_inverse=True, return_counts=True)
    halves = 2 * max(len(candidates) // size, FOLDS)
    # A text with very many copies would dominate a fold's score, so it is in no fold.
    most_copies = max(size // 50, min(size, MANY_COPIES))
    half_of = np.where(copies[text_of] > most_copies, -1, text_of % halves)
    affordable = 1 + MOST_CROSS_VALIDATED_TOKENS // len(corpus.tokens)
    wanted = min(math.ceil(ENOUGH_SCORED / size), affordable, FOLDS)
    members = [half_of // 2 == fold for fold in range(wanted)]
    if len(lines) < FEW_LINES:  # a model that lacks a tenth of so few lines is clearly worse
        members[1:] = [half_of == half for half in range(2, 2 * wanted)]
    folds = [candidates[each].astype(np.int64) for each in members]
    folds = [fold for fold in folds if 0 < len(fold) <= len(lines) // 2]
    if not folds:
        return None
    return HeldOut(corpus, folds[0], is_separate_file=False, further_folds=tuple(folds[1:]))


def assign_folds(corpus: Corpus, prefix: str, lines: Ints, folds: int) -> Ints:
    """Return the fold of each of some labelled lines. Each label is spread over the folds."""
    keys = key_finder(corpus, prefix)(lines)
    _, firsts, text_of = np.unique(keys, return_index=True, return_inverse=True)
    label_ids = np.where(corpus.is_label(prefix), np.arange(corpus.types.size), -1)
    labels = corpus.pick(label_ids, lines[firsts])
    fold_of = np.empty(len(firsts), np.int64)
    by_first_label = np.argsort(labels.values[labels.starts[:-1]], kind="stable")
    fold_of[by_first_label] = np.arange(len(firsts)) % folds
    return fold_of[text_of]


def _sample_texts(lines: Ints, keys_of: Callable[[Ints], Keys]) -> tuple[Ints, Keys]:
    """Return some of a large file's lines, chosen by their text alone, and their texts' keys."""
    highest = np.uint64(min(int(2**64 * MOST_CANDIDATES / len(lines)), 2**64 - 1))
    chosen, chosen_keys = [], []
    for start in range(0, len(lines), MOST_CANDIDATES):
        some = lines[start : start + MOST_CANDIDATES]
        keys = keys_of(some)
        chosen.append(some[keys <= highest])
        chosen_keys.append(keys[keys <= highest])
    return np.concatenate(chosen), np.concatenate(chosen_keys)


def key_finder(corpus: Corpus, prefix: str) -> Callable[[Ints], Keys]:
    """Lines get one key if they have the same words, in any case, spacing or order.

    A split keeps them together, so that none is scored by a model that saw it.
    """
    pieces, all_types = pieces_of(corpus, prefix), np.arange(corpus.types.size)
    piece_keys: Any = (pieces.table.hashes | np.diff(pieces.table.offsets) << 32).astype(np.uint64)
    piece_keys = scramble(piece_keys)  # or sums of unlike pieces could be equal
    type_keys = np.empty(len(all_types), np.uint64)
    _sum_keys(pieces.of_token.values, pieces.of_token.starts, all_types, piece_keys, type_keys)
    type_keys[corpus.is_label(prefix)] = 0

    def keys_of(lines: Ints) -> Keys:
        keys = np.empty(len(lines), np.uint64)
        _sum_keys(corpus.tokens, corpus.line_starts, lines.astype(np.int64), type_keys, keys)
        return keys

    return keys_of


@kernel
def _sum_keys(tokens: Ints, starts: Ints, lines: Ints, token_keys: Keys, keys: Keys) -> None:
    for n in range(len(lines)):
        keys[n] = 0
        for token in tokens[starts[lines[n]] : starts[lines[n] + 1]]:
            keys[n] += token_keys[token]
