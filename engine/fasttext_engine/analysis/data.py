"""A corpus as a model sees it: sampled if huge, normalised, and perhaps learned from."""

import math

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.text.corpus import SKETCH_SIZE, Corpus
from fasttext_engine.text.normalizing import normalize_corpus

SIGNIFICANT_UNKNOWN_WORDS = 20  # if this many are expected, finding none is not chance


def spread(corpus: Corpus, most_tokens: int, most_lines: int | None = None) -> Ints:
    """Return every line, or evenly spaced ones if there are too many."""
    step = max(len(corpus.tokens) // most_tokens, len(corpus) // (most_lines or len(corpus) + 1))
    return np.arange(0, len(corpus), step + 1)


def without_unlabelled(corpus: Corpus, lines: Ints, prefix: str) -> Ints:
    """Leave out the lines that have words but no label, unless no line has one."""
    is_labelled = corpus.sum_in_lines(corpus.is_label(prefix))[lines] > 0
    is_blank = corpus.line_starts[lines + 1] - corpus.line_starts[lines] == 1
    return lines[is_labelled | is_blank] if is_labelled.any() else lines


def as_model_reads(model: FastTextModel, corpus: Corpus, lines: Ints | None = None) -> Corpus:
    """`lines`, from `spread`, are chosen first, so that a huge corpus is never copied."""
    settings = model.settings
    corpus = corpus if lines is None or len(lines) == len(corpus) else corpus.select(lines)
    return normalize_corpus(corpus, settings.label) if settings.normalize else corpus


def was_trained_on(model: FastTextModel, corpus: Corpus) -> bool:
    """Tell whether most of `corpus` is among a model's training lines."""
    if learned := model.facts.data_sketch:
        # Up to the largest hash that the model keeps, it has that of every line that it learned.
        largest = max(learned) if len(learned) >= SKETCH_SIZE else math.inf
        comparable = {each for each in corpus.sketch(model.settings.label) if each <= largest}
        return 2 * len(comparable & set(learned)) > len(comparable)
    return _has_training_counts(model, corpus)


def _has_training_counts(model: FastTextModel, corpus: Corpus) -> bool:
    """For a model whose file says nothing of its data, as fastText's do not."""
    corpus, dictionary = as_model_reads(model, corpus), model.dictionary
    ids = dictionary.table.ids_of(corpus.types)
    labels, total = ids >= dictionary.n_words, len(corpus.tokens)
    if np.array_equal(corpus.counts[labels], dictionary.counts[ids[labels]]):
        unlabelled = corpus.sum_in_lines(corpus.is_label(model.settings.label)) == 0
        skipped = (corpus.lines.lengths[unlabelled] - 1).sum()  # as the automatic recipe does
        # fastText counts no end of line after an unterminated last line.
        if any(0 <= each - dictionary.n_tokens <= 1 for each in (total, total - skipped)):
            return True
    # New text holds unknown words about as often as the training text holds words only once.
    expected = (dictionary.word_counts == 1).sum() / max(dictionary.n_tokens, 1) * total
    return bool(expected >= SIGNIFICANT_UNKNOWN_WORDS and not corpus.counts[ids < 0].any())
