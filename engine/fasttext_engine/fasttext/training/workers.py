"""Dividing a run among threads: how many, and what each one keeps for itself."""

import math
from dataclasses import dataclass

import numpy as np

from fasttext_engine.compute.arrays import LANES, MARGIN, Floats, Ints, aligned_zeros, padded
from fasttext_engine.compute.random import new_state
from fasttext_engine.compute.threads import usable_cores
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.training.examples import Worker
from fasttext_engine.fasttext.training.heads import HS, ChosenRows, Head
from fasttext_engine.fasttext.training.initial import Layout
from fasttext_engine.fasttext.training.lexicon import set_paces
from fasttext_engine.fasttext.training.step import Example, OwnOutput, StepBuffers
from fasttext_engine.fasttext.training.word_cache import WordCache
from fasttext_engine.text.corpus import Corpus

# Threads learn from weights that lack each other's latest steps, which a small file cannot absorb.
LINES_A_THREAD = 250
TOKENS_A_THREAD = 20_000
UNMERGED_STEPS = 256  # over all threads
UNSETTLED_USES = 64  # of one word, over all threads
UNSETTLED_TOKENS = 16_000
SETTLEMENTS = 64  # of each word in an epoch, at least
MOST_CACHED_WORDS = 4096
MOST_FEATURES = 200_000_000  # in one labelled line
FEW_TARGETS = 128  # so few that every output row is busy, under any head
BUSY_STEPS = 16  # a row is busy if one step in so many uses it
TOP_NODES = 32


def thread_count(settings: Settings, lines: int, tokens: int) -> int:
    most = min(lines // LINES_A_THREAD, tokens // TOKENS_A_THREAD, usable_cores())
    return max(min(most, settings.thread or most), 1)


@dataclass(frozen=True)
class Division:
    """The sizes of what each thread owns."""

    threads: int
    cached_types: Ints
    most_age: int
    slots: int
    own_rows: range  # of the output
    most_word_rows: int
    most_words: int  # in a line
    most_features: int
    gap: int  # unused rows before each thread's own, since hardware prefetchers run ahead

    def spare_start(self, thread: int, size: int) -> int:
        """Return where a thread's `size` spare rows start, counted from the model's last row."""
        return self.gap + thread * (size + self.gap)


def divide(
    corpus: Corpus, layout: Layout, head: Head, visits: Floats, longest: int, threads: int
) -> Division:
    """`visits` is how often each type is an input in an epoch; `longest` is in tokens."""
    settings, entries = layout.settings, layout.lexicon.entries
    cached, age = np.zeros(0, np.int32), int(min(UNSETTLED_TOKENS, visits.sum() / SETTLEMENTS))
    is_plain = settings.pooling == "mean" and settings.optimizer == "sgd" and not settings.dropout
    if is_plain and settings.model != "skipgram":
        visits = visits * (entries["size"] > (0 if threads > 1 else 1))
        frequent = np.flatnonzero(visits * age > 2 * max(visits.sum(), 1))
        cached = frequent[np.argsort(-visits[frequent])[:MOST_CACHED_WORDS]].astype(np.int32)
    entries["slot"][cached] = np.arange(len(cached))
    summed = cached if settings.supervised else np.flatnonzero(entries["is_word"])
    set_paces(layout.lexicon, summed, layout.n_rows)
    window = 2 * settings.ws + 1 if settings.model == "cbow" else 0
    gap = math.ceil(2 * MARGIN / (4 * padded(settings.dim)))
    # A bound on a line's features, which is tight for the longest lines.
    a_type = entries["size"] + max(settings.word_ngrams, 1)
    most_features = int((corpus.sum_in_lines(a_type) if settings.supervised else a_type).max())
    if most_features > MOST_FEATURES:
        raise InputError(f"{corpus.name} has a line with more than {MOST_FEATURES:,} features.")
    copied = _busy_rows(head) if threads > 1 else 0
    return Division(
        threads=threads,
        cached_types=cached,
        most_age=age,
        slots=len(cached) + window,
        own_rows=range(head.n_targets - copied, head.n_targets),
        most_word_rows=int(entries["size"].max()),
        most_words=longest,
        most_features=max(most_features, window),
        gap=gap,
    )


def _busy_rows(head: Head) -> int:
    """Return how many of the last output rows are used so often that each thread needs a copy."""
    if head.n_targets <= max(FEW_TARGETS, BUSY_STEPS * head.usual_rows()):
        return head.n_targets
    return TOP_NODES if head.kind == HS else 0


def make_worker(
    division: Division,
    thread: int,
    head: Head,
    settings: Settings,
    n_rows: int,
    output: Floats,
    squares: Floats,
) -> Worker:
    def floats(*shape: int) -> Floats:
        return aligned_zeros(shape, output.dtype)

    width, features = output.shape[1], division.most_features + 2 * LANES
    words, slots, own_rows = division.most_words + 1, division.slots, division.own_rows
    choice = ChosenRows.for_head(head, words, output.dtype)

    def new_example() -> Example:
        rows, ends, targets = (aligned_zeros(size, np.int32) for size in (features, words, words))
        return Example(rows, floats(features), ends, targets)

    step = StepBuffers(
        shares=floats(features),
        gains=floats(max(features, len(choice.rows))),
        hidden=floats(width),
        d_hidden=floats(width),
        choice=choice,
        moving=aligned_zeros(len(choice.rows), np.int32),
        random=new_state(settings.seed, thread),
    )
    shift = head.n_targets + division.spare_start(thread, len(own_rows)) - own_rows.start
    own = OwnOutput(own_rows.start, shift, floats(len(own_rows), width), squares, division.threads)
    cache = WordCache(
        first_row=n_rows + division.spare_start(thread, slots),
        settled=floats(slots, width),
        owed=floats(width),
        ones=floats(division.most_word_rows) + 1,
        types=division.cached_types,
        uses=aligned_zeros(slots, np.int32),
        due=aligned_zeros(slots, np.int64),
        most_uses=max(UNSETTLED_USES // division.threads, 2),
        most_age=division.most_age,
    )
    return Worker(
        step=step,
        examples=(new_example(), new_example()),
        own=own,
        cache=cache,
        words=aligned_zeros(words, np.int32),
        hashes=aligned_zeros(words, np.int64),
        ngrams=aligned_zeros(features, np.int32),
        no_origins=np.zeros((0, 5), np.int64),
        pair_counts=np.zeros(head.n_targets if settings.model == "skipgram" else 0, np.int64),
        moved=floats(width),
        merge_every=max(UNMERGED_STEPS // division.threads, 4),
    )
