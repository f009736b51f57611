"""Lines kept out of training, to draw the validation curve and to choose when to stop."""

from dataclasses import dataclass

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.random import new_state
from fasttext_engine.text.corpus import Corpus

SHARE = 0.1
FEWEST_LINES = 50  # a smaller file needs all its lines
MOST_LINES = 3000
MOST_CANDIDATES = 1_000_000
MOST_TOKENS = 400_000


@dataclass(frozen=True, slots=True)
class HeldOut:
    corpus: Corpus  # the training file, or the validation file if there is one
    lines: Ints
    is_separate_file: bool

    def others(self, prefix: str) -> Ints:
        """Return the labelled lines that are left to train on."""
        lines = self.corpus.labelled_lines(prefix)
        return np.delete(lines, np.searchsorted(lines, self.lines.astype(lines.dtype)))


def affordable_lines(corpus: Corpus, lines: Ints) -> int:
    length = corpus.lines.lengths[lines[:: len(lines) // 10_000 + 1]].mean()
    return int(np.clip(MOST_TOKENS / length, 1, MOST_LINES))


@dataclass(frozen=True, slots=True)
class TextGroups:
    """Lines with the same text. A split keeps each group whole, so no model is scored on a copy."""

    of_line: Ints  # each line's group
    copies: Ints  # each group's lines
    labels: Ints  # the type of each group's first label
    order: Ints  # the groups by label, and then by key


def group_duplicates(corpus: Corpus, prefix: str, lines: Ints, keys: Ints) -> TextGroups:
    """`keys` are the hashes of the labelled `lines`."""
    _, firsts, of_line, copies = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    label_ids = np.where(corpus.is_label(prefix), np.arange(corpus.types.size), -1)
    all_labels = corpus.pick(label_ids, lines[firsts])
    labels = all_labels.values[all_labels.starts[:-1]]
    return TextGroups(of_line, copies, labels, np.argsort(labels, kind="stable"))


def assign_folds(corpus: Corpus, prefix: str, lines: Ints, folds: int) -> Ints:
    """Return each line's fold. Each label is spread evenly over the folds."""
    groups = group_duplicates(corpus, prefix, lines, corpus.text_keys(prefix, lines))
    fold_of = np.empty(len(groups.order), np.int64)
    fold_of[groups.order] = np.arange(len(groups.order)) % folds
    return fold_of[groups.of_line]


def hold_out_lines(corpus: Corpus, prefix: str, seed: int) -> Ints:
    """Return some of the labelled lines, in order.

    Each label gives its share, but never all its lines. Identical texts stay on one side.
    """
    lines = corpus.labelled_lines(prefix)
    if len(lines) < FEWEST_LINES:
        return lines[:0]
    size = min(round(SHARE * len(lines)), affordable_lines(corpus, lines))
    mixer = new_state(seed) | np.uint64(1)
    candidates, keys = _sample_texts(corpus, lines, prefix, mixer)
    groups = group_duplicates(corpus, prefix, candidates, keys)
    order, copies = groups.order, groups.copies
    is_first_of_label = np.diff(groups.labels[order], prepend=-1) != 0
    # A text with very many copies would drown the rest of the held-out lines.
    eligible = order[~is_first_of_label & (copies[order] <= max(size // 50, 3))]
    wanted = min(round(size / copies[eligible].mean()), len(eligible) // 2) if len(eligible) else 0
    evenly_spaced = (np.arange(wanted) * 2 + 1) * len(eligible) // max(2 * wanted, 1)
    held = np.isin(groups.of_line, eligible[evenly_spaced])
    return candidates[held].astype(np.int64)


def _sample_texts(corpus: Corpus, lines: Ints, prefix: str, mixer: Ints) -> tuple[Ints, Ints]:
    """Return some of a large file's lines, chosen by their text alone, and their texts' keys."""
    highest = np.uint64(min(int(2**64 * MOST_CANDIDATES / len(lines)), 2**64 - 1))
    found = []
    for start in range(0, len(lines), MOST_CANDIDATES):
        some = lines[start : start + MOST_CANDIDATES]
        keys = corpus.text_keys(prefix, some) * mixer
        found.append((some[keys <= highest], keys[keys <= highest]))
    return np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found])
