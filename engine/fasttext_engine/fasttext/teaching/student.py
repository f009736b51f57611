"""The student: a trainer that also learns the teacher's labels, and the encoder's word vectors.

N = lines, W = lent words, H = the width of the encoder's vectors, D = that of the model.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from fasttext_engine.compute.arrays import Floats, Ints, aligned_zeros, padded
from fasttext_engine.compute.jit import kernel
from fasttext_engine.compute.rows import combine
from fasttext_engine.fasttext.settings import Settings
from fasttext_engine.fasttext.teaching.teacher import Teacher
from fasttext_engine.fasttext.training.trainer import Trainer
from fasttext_engine.text.corpus import Corpus, LineLists
from fasttext_engine.text.normalizing import pieces_of
from fasttext_engine.text.token_table import TokenTable

MOST_REGRESSED_LINES = 30_000
MOST_REGRESSED_TOKENS = 3_000_000
LINES_A_RIDGE = 1500  # the ridge is 1 up to so many lines, and then grows with them
WORD_GAIN = 2.0  # times the root of the number of labels, up to so many:
MOST_GAINING_LABELS = 100
# Where lines have several tags, a tag's own word says more than the words that are like it.
MULTI_LABEL_GAIN, MULTI_LABEL_MEAN = 0.3, 1.1
TAUGHT_WEIGHT = 0.3  # of a line that the teacher labelled, beside 1 for the user's own


@dataclass(frozen=True, slots=True)
class Lessons:
    """All that a student learns from. None of it but the corpus depends on a label."""

    corpus: Corpus  # the labelled lines, and then the unlabelled ones
    labelled: Ints  # the numbers that the labelled lines have in the user's data
    teacher: Teacher | None  # of the corpus's lines; None if they all have labels
    words: TokenTable
    word_vectors: Floats  # (W, H)


class StudentTrainer(Trainer):
    """Its `lines` are labelled lines of the user's data, as for any trainer.

    Each start asks the teacher again with those lines' labels alone, so that no held-out label
    reaches the model by way of the teacher.
    """

    def __init__(
        self, lessons: Lessons, settings: Settings, lines: Ints | None, line_weights: Floats | None
    ) -> None:
        self._lessons = lessons
        corpus = lessons.corpus
        affordable = len(corpus) * MOST_REGRESSED_TOKENS // len(corpus.tokens) + 1
        order = np.random.default_rng(0).permutation(len(corpus))
        self._regressed = np.sort(order[: min(affordable, MOST_REGRESSED_LINES)])
        self._line_vectors = _sum_word_vectors(lessons, self._regressed, settings.label)
        self._word_gain = _word_gain(lessons, settings.label)
        weights = np.full(len(corpus), TAUGHT_WEIGHT)
        own = 1.0 if line_weights is None else line_weights[lessons.labelled]
        weights[: len(lessons.labelled)] = own / np.mean(own)
        super().__init__(corpus, settings, lines, line_weights=weights, lent_words=lessons.words)

    def _start(self, lines: Ints | None) -> None:
        lessons, n_labelled = self._lessons, len(self._lessons.labelled)
        own = np.arange(n_labelled) if lines is None else np.searchsorted(lessons.labelled, lines)
        unlabelled = np.arange(n_labelled, len(lessons.corpus))
        if lessons.teacher is not None:
            self.corpus = self._with_labels(lessons.teacher, own, unlabelled)
        learned = np.concatenate([own, unlabelled])
        super()._start(learned)
        self._start_words(np.flatnonzero(np.isin(self._regressed, learned)))

    def _with_labels(self, teacher: Teacher, own: Ints, unlabelled: Ints) -> Corpus:
        """Return the corpus with the teacher's labels before its unlabelled lines."""
        corpus, dictionary = self._lessons.corpus, self._layout.dictionary
        gold = corpus.pick(self._lexicon.entries["target"], own)
        given = teacher.label(own, gold, unlabelled, dictionary.n_labels)
        types = corpus.types.ids_of(dictionary.table)[dictionary.n_words :]
        starts = np.pad(given.starts, (len(corpus) - len(unlabelled), 0))
        lines = LineLists(starts, types[given.values].astype(np.int32)).joined(corpus.lines)
        return replace(corpus, tokens=lines.values, line_starts=lines.starts)

    def _start_words(self, places: Ints) -> None:
        """Regress the labels on the lines' word vectors. That is linear, so it folds into rows."""
        if len(places) == 0:
            return
        lines, output = self._regressed[places], self.model.output_vectors()
        labels = self.corpus.pick(self._lexicon.entries["target"], lines)
        targets = _sums(output, labels)  # (N, D) what each line's hidden vector should be
        features = self._line_vectors[places] / self.thread_group.divisors[lines, None]
        scale = 1 / max(np.sqrt(np.square(features).sum(axis=1).mean()), 1e-30)
        features *= scale
        weights = _ridge_regression(features, targets - targets.mean(axis=0))
        weights = (self._word_gain * scale * weights).astype(np.float32)
        rows, dictionary = self._lessons.word_vectors @ weights, self.model.dictionary
        ids = dictionary.table.ids_of(self._lessons.words)
        is_kept = (ids >= 0) & (ids < dictionary.n_words)  # a full dictionary leaves some out
        self.thread_group.weights.input[ids[is_kept], : rows.shape[1]] = rows[is_kept]


def _word_gain(lessons: Lessons, prefix: str) -> float:
    """Return the logit that a regressed score of 1 is worth."""
    counts = lessons.corpus.counts[lessons.corpus.is_label(prefix)]
    is_multi_label = counts.sum() > MULTI_LABEL_MEAN * len(lessons.labelled)
    gain = MULTI_LABEL_GAIN if is_multi_label else WORD_GAIN
    return gain * math.sqrt(min(len(counts), MOST_GAINING_LABELS))


def _ridge_regression(features: Floats, targets: Floats) -> Floats:
    """Return the (H, D) weights, by the smaller of the two systems that give them."""
    n_lines, width = features.shape
    ridge = max(n_lines / LINES_A_RIDGE, 1) * np.eye(min(n_lines, width), dtype=np.float32)
    if n_lines < width:
        return features.T @ np.linalg.solve(features @ features.T + ridge, targets)
    return np.linalg.solve(features.T @ features + ridge, features.T @ targets)


def _sum_word_vectors(lessons: Lessons, lines: Ints, prefix: str) -> Floats:
    """(N, H) the sum over each line's lent words."""
    pieces, tokens = pieces_of(lessons.corpus, prefix), lessons.corpus.lines.select(lines)
    of_token = pieces.of_token.select(tokens.values)
    words = lessons.words.ids_of(pieces.table)[of_token.values]
    starts = np.append(0, np.cumsum(words >= 0))[of_token.starts[tokens.starts]]
    return _sums(lessons.word_vectors, LineLists(starts, words[words >= 0]))


def _sums(matrix: Floats, rows: LineLists) -> Floats:
    """Return the sum of each line's rows."""
    sums = aligned_zeros((len(rows), padded(matrix.shape[1])), np.float32)
    ones = np.ones(len(rows.values), np.float32)
    _sum_rows(np.ascontiguousarray(matrix), rows.starts, rows.values.astype(np.int32), ones, sums)
    return sums[:, : matrix.shape[1]]


@kernel
def _sum_rows(matrix: Floats, starts: Ints, rows: Ints, weights: Floats, sums: Floats) -> None:
    for line in range(len(sums)):
        combine(matrix, rows, weights, starts[line], starts[line + 1], sums[line])
