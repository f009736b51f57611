"""Which lines of a corpus an epoch learns from, and how much work that is."""

import numpy as np

from fasttext_engine.compute.arrays import LANES, Floats, Ints, padded
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.pooling import BLOCK
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.heads import Head
from fasttext_engine.fasttext.training.lexicon import Lexicon
from fasttext_engine.text.corpus import EOS_ID, Corpus, LineLists
from fasttext_engine.text.token_table import spans

PIECE_TOKENS = 1024  # of a long line, for word vectors
MOST_BALANCED_GROWTH = 4
TYPICAL_RUN = 8  # occurrences of a word that skipgram learns from together


def choose_lines(
    corpus: Corpus, settings: Settings, lexicon: Lexicon, lines: Ints | None
) -> tuple[Ints, Ints]:
    """Return where examples start in the corpus's tokens, and which of them to learn from."""
    if settings.supervised:
        is_target = lexicon.entries["target"] >= 0
        if lines is None:
            chosen = corpus.lines_with(is_target)
        else:
            chosen = lines[(corpus.sum_in_lines(is_target) > 0)[lines]]
        starts = corpus.line_starts
    else:
        starts = _piece_starts(corpus)
        chosen = np.flatnonzero(LineLists(starts, corpus.tokens).lengths > 1)
    if len(chosen) == 0:
        raise InputError(f"{corpus.name} has no line to learn from.")
    return starts, chosen


def _piece_starts(corpus: Corpus) -> Ints:
    """Return where lines start, and the later pieces of those that are long."""
    starts, lengths = corpus.line_starts, corpus.lines.lengths
    long = np.flatnonzero(lengths > PIECE_TOKENS)
    if len(long) == 0:
        return starts
    cuts = (lengths[long] - 1) // PIECE_TOKENS
    owners = np.repeat(long, cuts)
    within = spans(np.ones_like(cuts), cuts) * PIECE_TOKENS
    return np.insert(starts, owners + 1, starts[owners] + within)


def balanced(corpus: Corpus, lines: Ints, lexicon: Lexicon) -> Ints:
    """Repeat each line as its rarest label needs, as far as a few times more lines allow."""
    labels = corpus.pick(lexicon.entries["target"], lines)
    lines, labels = lines[labels.lengths > 0], labels.select(np.flatnonzero(labels.lengths))
    counts = np.bincount(labels.values)
    rarest = np.minimum.reduceat(counts[labels.values], labels.starts[:-1])
    goal = float(counts.max())
    while True:
        repeats = np.maximum(np.rint(goal / rarest), 1).astype(np.int64)
        if repeats.sum() <= MOST_BALANCED_GROWTH * len(lines):
            return np.repeat(lines, repeats)
        goal *= 0.8


def weighted(lines: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Return how often each line is learned in an epoch, and at what share of the rate.

    The weights' mean is 1. A heavy line takes several steps, since one long step would overshoot.
    """
    repeats = np.maximum(np.rint(weights), 1).astype(np.int64)
    return np.repeat(lines, repeats), weights / repeats


def count_visits(corpus: Corpus, settings: Settings, lexicon: Lexicon) -> Floats:
    """Return how often each type is an input in an epoch."""
    entries = lexicon.entries
    visits = corpus.counts.astype(np.float64)
    visits[EOS_ID] -= np.count_nonzero(corpus.lines.lengths == 1)  # blank lines teach nothing
    return visits * (entries["is_word"] if settings.supervised else entries["keep"] / 2**32)


def count_features(settings: Settings, visits: Floats, sizes: Ints) -> float:
    """Return roughly how many input rows an epoch learns on, given each type's."""
    word_ngrams = max(settings.word_ngrams - 1, 0) if settings.supervised else 0
    return float((visits * (sizes + word_ngrams)).sum()) * (1 - settings.dropout)


def estimate_work(
    settings: Settings, head: Head, visits: Floats, sizes: Ints, cached: Ints, lines: int
) -> float:
    """Return roughly the vector operations of an epoch."""
    sizes = sizes.copy()
    sizes[cached] = 1 + sizes[cached] // 4
    features, words = count_features(settings, visits, sizes), float(visits.sum())
    steps = lines if settings.supervised else words
    if settings.model == "skipgram":
        steps *= min(settings.ws + 1, words / lines)
        features /= TYPICAL_RUN
    rows = 3 * features + steps * (head.usual_rows() + (2 if settings.model == "skipgram" else 8))
    if settings.pooling == "self-attention":
        rows += 3 * words * min(words / lines, BLOCK)
    return max(rows * padded(settings.dim) / LANES + features / (1 - settings.dropout), 1)
