"""Questions about one model's weights, for callers that ask many of them.

A method that takes a `monitor` is slow. It returns an index that answers quickly, to be kept.
"""

from functools import cached_property

import numpy as np

from fasttext_engine.analysis.buckets import Census
from fasttext_engine.analysis.corpus_index import CorpusIndex
from fasttext_engine.analysis.data import was_trained_on
from fasttext_engine.analysis.edits import Edits, find_edits
from fasttext_engine.analysis.evaluation import Evaluation, evaluate
from fasttext_engine.analysis.explanation import Explanation
from fasttext_engine.analysis.filter_features import FilterFeatures
from fasttext_engine.analysis.filter_preview import CorpusSample, FilterPreview
from fasttext_engine.analysis.neighbours import Neighbours, typical_texts
from fasttext_engine.analysis.subwords import (
    Breakdown,
    WordSearch,
    WordVectorIndex,
    break_down,
    describe_rows,
    rows_of_buckets,
)
from fasttext_engine.analysis.top_features import TopFeatures
from fasttext_engine.analysis.tree import Descent, HuffmanPath, LabelTree
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.workflows.recipe import describe_features


class Inspector:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._model = predictor, predictor.model

    # One text.

    def ranked_labels(self, text: str) -> list[tuple[int, float]]:
        """Return every label's id and probability, the likeliest first."""
        ids, probabilities = self._predictor.predict_one(text, -1, 0.0)
        ranked = dict(zip(ids, probabilities.tolist(), strict=True))
        for label in range(self._model.dictionary.n_labels):
            ranked.setdefault(label, 0.0)
        return list(ranked.items())

    def edits(
        self, explanation: Explanation, toward: str | None, monitor: Monitor | None = None
    ) -> Edits:
        return find_edits(self._predictor, explanation, toward, monitor)

    @cached_property
    def tree(self) -> LabelTree:
        return LabelTree(self._model)

    def huffman_path(self, text: str | None, label: str | None) -> HuffmanPath:
        descent = None if text is None else Descent(self._predictor, self.tree, text)
        if label is not None:
            return HuffmanPath.to(self.tree, self.tree.find(label), descent)
        if descent is None:
            raise InputError("A Huffman path needs a text, a label or both.")
        return HuffmanPath.to(self.tree, descent.winner, descent)

    # Words and buckets.

    def describe_features(self) -> str:
        return describe_features(self._model.settings)

    def census(self, corpus: Corpus | None, monitor: Monitor | None) -> Census:
        return Census(self._model, corpus, monitor)

    def break_down(self, word: str, census: Census | None = None) -> Breakdown:
        return break_down(self._predictor, word, census)

    def describe_bucket(self, bucket: int) -> tuple[bool, str | None]:
        """Return whether quantizing pruned its row, and the label that the row gets by itself."""
        rows = rows_of_buckets(self._model, np.array([bucket]))
        _, labels = describe_rows(self._predictor, rows)
        return bool(rows[0] < 0), labels[0]

    def top_features(self, census: Census) -> TopFeatures:
        return TopFeatures(self._predictor, census)

    def word_search(self) -> WordSearch:
        return WordSearch(self._model)

    def word_vectors(self, monitor: Monitor) -> WordVectorIndex:
        return WordVectorIndex(self._predictor, monitor)

    # The lines of some data.

    def was_trained_on(self, corpus: Corpus) -> bool:
        return was_trained_on(self._model, corpus)

    def can_score(self, corpus: Corpus) -> bool:
        settings = self._model.settings
        return settings.supervised and bool(corpus.counts[corpus.is_label(settings.label)].any())

    def evaluation(
        self,
        corpus: Corpus,
        held_out: Ints | None,
        k: int,
        monitor: Monitor | None,
        most_tokens: int | None = None,
    ) -> Evaluation:
        return evaluate(self._predictor, corpus, held_out, k, monitor, most_tokens=most_tokens)

    def index(self, corpus: Corpus, monitor: Monitor | None) -> CorpusIndex:
        return CorpusIndex(self._model, corpus, monitor)

    def neighbours(
        self, corpus: Corpus, monitor: Monitor | None, leave_out: Ints | None = None
    ) -> Neighbours:
        return Neighbours(self._predictor, corpus, monitor, leave_out)

    def example_texts(self, corpus: Corpus, lines: Ints | None, most: int) -> tuple[str, ...]:
        return typical_texts(corpus, lines, self._model.settings.label, most)

    # A sample of a corpus.

    def filter_preview(self, sample: CorpusSample, label: str) -> FilterPreview:
        return FilterPreview(self._predictor, sample, label)

    def filter_features(self, preview: FilterPreview, monitor: Monitor) -> FilterFeatures:
        return FilterFeatures(preview, monitor)
