"""Which features separate the documents that a filter keeps from those that it drops.

A document's margin is the sum of its features' contributions. So the gap between the two sides'
mean margins is a sum over the features, and they are ranked by their parts of it.
E = entries, one for each distinct feature of each document, in the order of the documents' ranks.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from fasttext_engine.analysis.contributions import (
    MOST_CHARACTERS,
    contributions_along,
    spelled_words,
    words_covered,
)
from fasttext_engine.analysis.explanation import margin_direction, rival_of
from fasttext_engine.analysis.filter_preview import FilterPreview
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.encoding import decode

KEY_FACTOR = np.int64(0x2545F4914F6CDD1D)  # odd, so that n-grams of word ids get distinct keys
REPORT_EVERY = 100  # documents


@dataclass(frozen=True, slots=True)
class SeparatingFeature:
    text: str  # a word, with its subwords, or a word n-gram
    gap: float  # its mean contribution in the kept documents, less that in the dropped ones
    in_kept: float  # the share of those documents that have it
    in_dropped: float
    number: int  # for `FilterFeatures.ranks_with`


class FilterFeatures:
    def __init__(self, preview: FilterPreview, monitor: Monitor) -> None:
        self._preview, parts = preview, []
        self._word_ids: dict[bytes, int] = defaultdict(count().__next__)
        for rank in range(len(preview.documents)):
            if rank % REPORT_EVERY == 0:
                monitor.report(Progress("explaining", rank / len(preview.documents)))
            parts.append(self._entries(rank)[:2])
        self._starts = np.cumsum([0, *(len(keys) for keys, _ in parts)])
        self._values = np.concatenate([values for _, values in parts])  # (E,)
        keys = np.concatenate([keys for keys, _ in parts])
        self._keys, self._first, self._numbers = np.unique(
            keys, return_index=True, return_inverse=True
        )
        self._totals, self._counts = self._sums(len(parts))
        self._names: dict[int, str] = {}

    def _entries(self, rank: int) -> tuple[Ints, Floats, Ints, list[bytes]]:
        """Return each distinct feature's key, contribution and span of words, and the words."""
        predictor, label = self._preview.predictor, self._preview.label_id
        trace = predictor.trace(self._preview.documents[rank].text[:MOST_CHARACTERS])
        best_two = predictor.rank(trace.hidden[None], 2).ids[0].tolist()
        rival = rival_of(predictor.model, best_two, label)
        direction, _ = margin_direction(predictor, trace.hidden, label, rival)
        words = spelled_words(trace)
        ids = np.fromiter(map(self._word_ids.__getitem__, words), np.int64, len(words)) + 1
        firsts, sizes = trace.origins[:, 1], words_covered(trace)
        keys = ids[firsts]
        for offset in range(1, sizes.max(initial=1)):
            longer = sizes > offset
            keys[longer] = keys[longer] * KEY_FACTOR + ids[firsts[longer] + offset]
        keys, at, numbers = np.unique(keys, return_index=True, return_inverse=True)
        values = np.bincount(numbers, contributions_along(predictor.model, trace, direction))
        spans = np.column_stack([firsts[at], firsts[at] + sizes[at]])
        return keys, values.astype(np.float32), spans, words

    def _sums(self, documents: int) -> tuple[Floats, Ints]:
        """Return each feature's total contribution in the top documents, and how many have it."""
        some, size = slice(self._starts[documents]), len(self._keys)
        totals: Any = np.bincount(self._numbers[some], self._values[some], size)
        return totals, np.bincount(self._numbers[some], minlength=size)

    def strongest(self, kept: int, most: int) -> tuple[list[SeparatingFeature], ...]:
        """Return the features that raise the kept documents, and those that lower the others."""
        totals, counts = self._sums(kept)
        n_kept, n_dropped = max(kept, 1), max(len(self._preview.documents) - kept, 1)
        gaps = totals / n_kept - (self._totals - totals) / n_dropped
        sides = []
        for is_side in (self._totals > 0, self._totals < 0):
            numbers = np.flatnonzero(is_side & (gaps > 0))
            if len(numbers) > most:
                numbers = numbers[np.argpartition(-gaps[numbers], most)[:most]]
            features = [
                SeparatingFeature(
                    text=self._name(number),
                    gap=float(gaps[number]),
                    in_kept=counts[number] / n_kept,
                    in_dropped=(self._counts[number] - counts[number]) / n_dropped,
                    number=number,
                )
                for number in numbers.tolist()
            ]
            sides.append(sorted(features, key=lambda feature: -feature.gap))
        return tuple(sides)

    def _name(self, number: int) -> str:
        """There are too many names to keep, so the first document that has it is traced again."""
        if number not in self._names:
            rank = int(np.searchsorted(self._starts, self._first[number], "right")) - 1
            _, _, spans, words = self._entries(rank)
            start, stop = spans[self._first[number] - self._starts[rank]]
            self._names[number] = decode(b" ".join(words[start:stop]))
        return self._names[number]

    def ranks_with(self, feature: SeparatingFeature) -> Ints:
        entries = np.flatnonzero(self._numbers == feature.number)
        return np.searchsorted(self._starts, entries, "right") - 1
