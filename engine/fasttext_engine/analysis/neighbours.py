"""The lines of a corpus that a classifier finds most like a text. N = lines, D = padded dim."""

from dataclasses import dataclass

import numpy as np

from fasttext_engine.analysis.data import spread, without_unlabelled
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.fasttext.vectors import unit_rows
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.blocks import text_blocks
from fasttext_engine.text.corpus import Corpus

MOST_TOKENS = 10_000_000
MOST_FLOATS = 1 << 24
STEPS = 20
USUAL_WORDS = 8


@dataclass(frozen=True, slots=True)
class Neighbour:
    line: int  # from 1
    text: str
    labels: tuple[str, ...]  # with their prefix
    similarity: float  # the cosine of the two hidden vectors
    same: bool  # it has the very same words


class Neighbours:
    """Holds a unit vector for each line, or for evenly spaced lines of a huge corpus."""

    def __init__(
        self,
        predictor: Predictor,
        corpus: Corpus,
        monitor: Monitor | None = None,
        leave_out: Ints | None = None,
    ) -> None:
        self.predictor, self.corpus, monitor = predictor, corpus, monitor or Monitor()
        lines = spread(corpus, MOST_TOKENS, MOST_FLOATS // predictor.model.settings.dim)
        lines = without_unlabelled(corpus, lines, predictor.model.settings.label)
        lines = lines[_lengths(corpus, lines) > 1]
        if leave_out is not None:
            lines = np.setdiff1d(lines, leave_out, assume_unique=True)
        self._lines = lines
        parts = []
        for step, some in enumerate(np.array_split(self._lines, STEPS)):
            monitor.report(Progress("indexing", step / STEPS))
            parts.append(unit_rows(predictor.embed(corpus.blocks(some))))
        self._units = np.concatenate(parts)  # (N, D)

    def nearest(self, text: str, k: int) -> tuple[Neighbour, ...]:
        """Return the closest first. Copies of a line, with the same labels, count once."""
        query = unit_rows(self.predictor.embed(text_blocks([text]), threads=1))[0]
        cosines = np.einsum("nd,d", self._units, query)
        wanted = min(20 * k, len(cosines))  # some may be copies
        if wanted == 0 or not query.any():
            return ()
        best = np.argpartition(-cosines, wanted - 1)[:wanted]
        prefix, words = self.predictor.model.settings.label, text.split()
        found: dict[object, Neighbour] = {}
        for each in best[np.lexsort((best, -cosines[best]))].tolist():
            line = int(self._lines[each])
            other, labels = self.corpus.text(line, prefix), self.corpus.labels(line, prefix)
            near = Neighbour(line + 1, other, labels, float(cosines[each]), other.split() == words)
            found.setdefault((other, labels), near)
            if len(found) == k:
                break
        return tuple(found.values())


def _lengths(corpus: Corpus, lines: Ints) -> Ints:
    return corpus.line_starts[lines + 1] - corpus.line_starts[lines]


def typical_texts(corpus: Corpus, lines: Ints | None, prefix: str, count: int) -> tuple[str, ...]:
    """Return texts from all over `lines`, with those nearest to USUAL_WORDS words first."""
    lines = spread(corpus, MOST_TOKENS, 100 * count) if lines is None else lines
    lines = lines[_lengths(corpus, lines) > 1]
    lines = lines[:: len(lines) // count + 1]
    lines = lines[np.argsort(np.abs(_lengths(corpus, lines) - 2 - USUAL_WORDS), kind="stable")]
    texts = (corpus.text(line, prefix)[:20_000] for line in lines[:count].tolist())
    return tuple(dict.fromkeys(filter(None, texts)))
