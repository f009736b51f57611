"""Precision against recall as the threshold moves, as in fastText's meter."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.analysis.scores import find_hits, gold_labels
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.text.corpus import Corpus


@dataclass(frozen=True)
class Meter:
    """Every prediction made on some labelled lines. Without a label, methods pool all labels."""

    model: FastTextModel
    label_ids: Ints
    probabilities: Floats
    hits: NDArray[np.bool_]
    gold: Ints  # how often each label is right

    @classmethod
    def measure(cls, predictor: Predictor, corpus: Corpus, k: int = -1) -> "Meter":
        gold = gold_labels(predictor, corpus)
        lines = np.flatnonzero(gold.lengths)
        found = predictor.predict(corpus.blocks(lines), k)
        made, hits = found.ids >= 0, find_hits(found, gold.select(lines))
        counts = np.bincount(gold.values, minlength=predictor.model.dictionary.n_labels)
        return cls(predictor.model, found.ids[made], found.probabilities[made], hits[made], counts)

    def score_vs_true(self, label: str | None = None) -> tuple[Floats, Floats]:
        """Return the probabilities, ascending, and 1 for each that was right or else 0.

        A gold label that was not among the predictions has a probability of -1.
        """
        chosen = slice(None) if label is None else self.label_ids == self.model.find_label(label)
        scores, hits = self.probabilities[chosen], self.hits[chosen]
        order, missed = np.lexsort((hits, scores)), np.ones(self._gold(label) - hits.sum())
        return np.append(-missed, scores[order]), np.append(missed, hits[order])

    def _gold(self, label: str | None) -> int:
        return self.gold.sum() if label is None else self.gold[self.model.find_label(label)]

    def precision_recall_curve(self, label: str | None = None) -> tuple[Floats, Floats]:
        """Return a point for each threshold, from the highest down to full recall, then (1, 0)."""
        scores, hits = self.score_vs_true(label)
        scores, hits, gold = scores[scores >= 0][::-1], hits[scores >= 0][::-1], self._gold(label)
        if len(scores) == 0:
            return scores, hits
        ends = np.flatnonzero(np.diff(scores, append=-1))
        found = np.cumsum(hits)[ends]
        kept = slice(np.searchsorted(found, gold) + 1)
        recall = found[kept] / gold if gold else np.full(len(found[kept]), np.nan)
        return np.append(found[kept] / (ends[kept] + 1), 1.0), np.append(recall, 0.0)

    def precision_at_recall(self, recall: float, label: str | None = None) -> float:
        precisions, recalls = self.precision_recall_curve(label)
        return float(precisions[recalls >= recall].max(initial=0))

    def recall_at_precision(self, precision: float, label: str | None = None) -> float:
        precisions, recalls = self.precision_recall_curve(label)
        return float(np.nan_to_num(recalls[precisions >= precision]).max(initial=0))
