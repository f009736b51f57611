"""Which of a model's words and n-grams count most strongly toward a label."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from fasttext_engine.analysis.buckets import Census
from fasttext_engine.analysis.subwords import rows_of_buckets
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.vectors import WORDS_AT_ONCE, WordVectors
from fasttext_engine.text.encoding import decode
from fasttext_engine.text.features import rows_of_words
from fasttext_engine.text.tokens import EOS

CANDIDATES = 10 * WORDS_AT_ONCE  # of the most frequent words, and as many n-grams
PARTS_A_WORD = 10  # about how many of a strong word's subwords are strong too


@dataclass(frozen=True, slots=True)
class TopFeature:
    text: str
    kind: str  # "word", which includes its subwords; "subword"; "word n-gram"
    count: int
    strength: float


class TopFeatures:
    """Ranks a model's frequent words and n-grams by how hard each pushes toward a label.

    A push is the label's logit above the mean logit. Under hs it is halfway between the weakest
    logit on the label's path and their mean, which alone would favour a whole branch's words.
    Strength is the push times log(1 + count), or features seen once would lead.
    """

    def __init__(self, predictor: Predictor, census: Census) -> None:
        model = self._model = predictor.model
        model.require_classifier()
        self._output, self._census = predictor.output[:, : model.settings.dim], census
        chunks = islice(WordVectors(predictor).of_dictionary(), CANDIDATES // WORDS_AT_ONCE)
        means = np.concatenate([np.zeros((0, model.settings.dim), np.float32), *chunks])
        words = model.dictionary.table.part(0, len(means))
        sizes = np.diff(rows_of_words(model.hashing, words, np.arange(len(means)))[0])
        evidence = np.log1p(model.dictionary.counts[: len(means)])
        self._words = means * (sizes * evidence)[:, None].astype(np.float32)
        buckets, counts = census.most_used(CANDIDATES)
        kept = (rows := rows_of_buckets(model, buckets)) >= 0
        evidence = np.log1p(counts[kept]).astype(np.float32)
        self._buckets, self._ngrams = buckets[kept], model.vectors(rows[kept]) * evidence[:, None]

    def words(self, label: str, most: int) -> list[TopFeature]:
        table, counts = self._model.dictionary.table, self._model.dictionary.counts
        found = [
            TopFeature(decode(table.token(word)), "word", int(counts[word]), strength)
            for word, strength in self._strongest(self._words, label, most + 1)
        ]
        return [feature for feature in found if feature.text != EOS][:most]

    def ngrams(self, label: str, most: int) -> list[TopFeature]:
        """Each bucket goes by its most frequent n-gram. A word gives only its strongest subword."""
        found: dict[str, TopFeature] = {}
        for at, strength in self._strongest(self._ngrams, label, PARTS_A_WORD * most):
            for entry in self._census.entries(self._buckets[at], 1):
                feature = TopFeature(entry.text, entry.kind, entry.count, strength)
                found.setdefault(entry.word or entry.text, feature)
            if len(found) == most:
                break
        return list(found.values())

    def _strongest(self, vectors: Floats, label: str, most: int) -> list[tuple[int, float]]:
        model, output = self._model, self._output
        chosen = model.find_label(label)
        if model.settings.loss == "hs" and (path := model.tree.path(chosen)):
            directions = np.array([output[row] * (2 * bit - 1) for row, bit in path])
        else:
            directions = (output[chosen] - output.mean(axis=0))[None]
        if len(vectors) == 0:
            return []
        logits = np.einsum("fd,pd->pf", vectors, directions)
        strengths = (logits.min(axis=0) + logits.mean(axis=0)) / 2
        best = np.argpartition(-strengths, min(most, len(vectors) - 1))[:most]
        best = best[np.argsort(-strengths[best])]
        return [(at, float(strengths[at])) for at in best.tolist() if strengths[at] > 0]
