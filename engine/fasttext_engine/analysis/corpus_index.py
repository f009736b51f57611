"""Which lines of a corpus hold a word, a subword or a word n-gram. T = words, V = types."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fasttext_engine.analysis.data import as_model_reads, spread, without_unlabelled
from fasttext_engine.analysis.spellings import Spellings
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus, LineLists
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.token_table import spans, starts_of

MOST_TOKENS = 8_000_000  # of a larger corpus, only evenly spaced lines are indexed
TALLIES_KEPT = 2000


@dataclass(frozen=True, slots=True)
class Usage:
    lines: Ints  # that hold the feature, in order
    labels: tuple[tuple[str, int], ...]  # with their prefix, and their lines; the commonest first
    searched: int  # lines; fewer than the corpus has if it is huge


@dataclass(frozen=True, slots=True)
class Tally:
    """A usage, in brief."""

    lines: int
    labels: dict[str, int]  # the commonest first
    one_line_in: int  # was searched; more than 1 if the corpus is huge


class CorpusIndex:
    """Features are found by their spelling, so n-grams that share a bucket stay apart."""

    def __init__(
        self, model: FastTextModel, corpus: Corpus, monitor: Monitor | None = None
    ) -> None:
        monitor, prefix = monitor or Monitor(), model.settings.label
        monitor.report(Progress("indexing", 0.0))
        self._tallies: dict[tuple[str, str], Tally] = {}
        self._lines = spread(corpus, MOST_TOKENS)
        self._step = int(self._lines[1]) if len(self._lines) > 1 else 1
        if model.settings.supervised:
            self._lines = without_unlabelled(corpus, self._lines, prefix)
        corpus = as_model_reads(model, corpus, self._lines)
        self._types, is_label = corpus.types, corpus.is_label(prefix)
        ids = np.arange(self._types.size, dtype=np.int32)
        self._words = corpus.pick(np.where(is_label, -1, ids))
        monitor.report(Progress("indexing", 0.3))
        self._names = [
            decode(self._types.token(each)) for each in np.flatnonzero(is_label).tolist()
        ]
        self._labels = corpus.pick(np.where(is_label, np.cumsum(is_label) - 1, -1))
        monitor.report(Progress("indexing", 0.6))
        starts = starts_of(np.bincount(self._words.values, minlength=len(ids)))
        self._places = LineLists(starts, np.empty(starts[-1], np.int32))  # of each type
        _sort_places(self._words.values, starts.copy(), self._places.values)

    def usage(self, text: str, kind: str = "word") -> Usage:
        """`kind` is as in an explanation. A subword has its < and >."""
        spelled = encode(text)
        places = self._subword_places(spelled) if kind == "subword" else self._run_places(spelled)
        holds = np.zeros(len(self._words), bool)
        holds[np.searchsorted(self._words.starts, places, "right") - 1] = True
        lines = np.flatnonzero(holds)
        counts = np.bincount(self._labels.select(lines).values, minlength=1)
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        names = map(self._names.__getitem__, commonest.tolist())
        labels = tuple(zip(names, counts[commonest].tolist(), strict=True))
        return Usage(self._lines[lines], labels, len(self._lines))

    def tally(self, text: str, kind: str = "word") -> Tally:
        if (tally := self._tallies.get((text, kind))) is None:
            if len(self._tallies) >= TALLIES_KEPT:
                self._tallies = {}
            usage = self.usage(text, kind)
            tally = Tally(len(usage.lines), dict(usage.labels), self._step)
            self._tallies[text, kind] = tally
        return tally

    def _run_places(self, spelled: bytes) -> Ints:
        """Return where some words stand side by side."""
        types, words = [self._types.id_of(word) for word in spelled.split(b" ")], self._words.values
        if min(types) < 0:
            return np.zeros(0, np.int32)
        places = self._places[types[0]]
        for offset, wanted in enumerate(types[1:], 1):
            places = places[places + offset < len(words)]
            places = places[words[places + offset] == wanted]
        return places

    def _subword_places(self, spelled: bytes) -> Ints:
        types = self._spellings.holding(spelled or b" ")
        types = types[types > 0]  # </s> has no subwords
        first = self._places.starts[types]
        return self._places.values[spans(first, self._places.starts[types + 1] - first)]

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self._types)


@kernel
def _sort_places(words: Ints, next_free: Ints, places: Ints) -> None:
    for at in range(len(words)):
        places[next_free[words[at]]] = at
        next_free[words[at]] += 1
