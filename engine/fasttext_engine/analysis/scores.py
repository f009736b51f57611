"""Precision and recall on labelled lines, counted as fastText's `test` counts them.

N = lines, L = labels, K = predictions for each line.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.analysis.intervals import interval
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.predictor import Predictions, Predictor
from fasttext_engine.text.corpus import Corpus, LineLists
from fasttext_engine.text.encoding import decode

PREDICTIONS_AT_ONCE = 1 << 22


@dataclass(frozen=True, slots=True)
class Scores:
    """A ratio with nothing to divide by is NaN."""

    k: int
    lines: int  # that have a label which the model knows
    lines_by_size: Ints  # how many have no label, one, two, ...
    gold: Ints  # (L,) how often each label is right
    predicted: Ints  # (L,)
    hits: Ints  # (L,)
    unlabelled_lines: int  # skipped; blank ones aside
    unseen_lines: int  # skipped, since the model has none of their labels
    unseen_labels: tuple[str, ...]  # the most frequent first
    cross_validated: bool = False

    @property
    def precision(self) -> float:
        return float(_ratio(self.hits.sum(), self.predicted.sum()))

    @property
    def precision_interval(self) -> tuple[float, float]:
        return interval(self.precision, int(self.predicted.sum()), self.cross_validated)

    @property
    def recall(self) -> float:
        return float(_ratio(self.hits.sum(), self.gold.sum()))

    @property
    def labels_a_line(self) -> float:
        return float(_ratio(self.gold.sum(), np.array(self.lines)))

    @property
    def best_recall(self) -> float:
        """The recall of a perfect model, which is below 1 if lines have more than k labels."""
        reachable = np.minimum(np.arange(len(self.lines_by_size)), self.k) @ self.lines_by_size
        return float(_ratio(reachable, self.gold.sum()))

    @property
    def f1(self) -> float:
        return float(_ratio(2 * self.hits.sum(), self.predicted.sum() + self.gold.sum()))

    @property
    def label_precision(self) -> Floats:
        return _ratio(self.hits, self.predicted)

    @property
    def label_recall(self) -> Floats:
        return _ratio(self.hits, self.gold)

    @property
    def label_f1(self) -> Floats:
        return _ratio(2 * self.hits, self.predicted + self.gold)

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that occur in the data."""
        return float(self.label_f1[self.gold > 0].mean()) if self.lines else math.nan

    @property
    def skipped(self) -> str | None:
        """Say which lines were left out, if any were."""
        parts = [f"{self.unlabelled_lines:,} with no label"] if self.unlabelled_lines else []
        if self.unseen_lines:
            names = ", ".join(self.unseen_labels[:3])
            if len(self.unseen_labels) > 3:
                names += ", ..."
            parts.append(f"{self.unseen_lines:,} whose labels the model has never seen ({names})")
        return f"Lines left out of the scores: {' and '.join(parts)}." if parts else None


def _ratio(above: Ints, below: Ints) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.divide(above, below)


def gold_labels(predictor: Predictor, corpus: Corpus) -> LineLists:
    """Return the ids of each line's labels that the model knows."""
    return corpus.pick(predictor.model.dictionary.label_ids(corpus.types))


def find_hits(predictions: Predictions, gold: LineLists) -> NDArray[np.bool_]:
    """(N, K) which predictions are among their line's gold labels."""
    ids, span = predictions.ids, max(predictions.ids.max(initial=0), gold.values.max(initial=0)) + 2
    made, right = np.arange(len(ids))[:, None] * span + ids, gold.owners * span + gold.values
    right.sort()  # np.isin would take several times as long
    return np.append(right, -2)[np.searchsorted(right, made)] == made


def unanswered(predictor: Predictor, corpus: Corpus, gold: LineLists) -> Scores:
    """Return the scores before any prediction: what there is to find, and what is left out."""
    dictionary, prefix = predictor.model.dictionary, predictor.model.settings.label
    is_label, lengths = corpus.is_label(prefix), gold.lengths
    lines = np.count_nonzero(lengths)
    labelled = np.count_nonzero(lengths + corpus.sum_in_lines(is_label))
    if labelled == 0:
        raise InputError(f"{corpus.name} has no line with a label that starts with {prefix}.")
    is_unseen = is_label & (dictionary.table.ids_of(corpus.types) < 0) & (corpus.counts > 0)
    unseen = sorted(np.flatnonzero(is_unseen).tolist(), key=lambda each: -corpus.counts[each])
    nothing = np.zeros(dictionary.n_labels, np.int64)
    return Scores(
        k=0,
        lines=int(lines),
        lines_by_size=np.bincount(lengths),
        gold=np.bincount(gold.values, minlength=dictionary.n_labels),
        predicted=nothing,
        hits=nothing,
        unlabelled_lines=int(np.count_nonzero(corpus.lines.lengths > 1) - labelled),
        unseen_lines=int(labelled - lines),
        unseen_labels=tuple(decode(corpus.types.token(each)) for each in unseen),
    )


def score(predictor: Predictor, corpus: Corpus, k: int = 1, threshold: float = 0.0) -> Scores:
    k, n_labels = predictor.wanted(k), predictor.model.dictionary.n_labels
    gold = gold_labels(predictor, corpus)
    blank, lines = unanswered(predictor, corpus, gold), np.flatnonzero(gold.lengths)
    predicted, hits = np.zeros((2, n_labels), np.int64)
    for some in np.array_split(lines, len(lines) * k // PREDICTIONS_AT_ONCE + 1):
        found = predictor.predict(corpus.blocks(some), k, threshold)
        predicted += np.bincount(found.ids[found.ids >= 0], minlength=n_labels)
        hits += np.bincount(found.ids[find_hits(found, gold.select(some))], minlength=n_labels)
    return replace(blank, k=k, predicted=predicted, hits=hits)
