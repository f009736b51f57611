"""Where a classifier goes wrong: its answers are kept, so each question about them is quick.

N = scored lines, L = labels, K = answers kept for each line.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.analysis.confusions import Confusions
from fasttext_engine.analysis.data import spread, was_trained_on
from fasttext_engine.analysis.intervals import lowest_threshold, require_precision
from fasttext_engine.analysis.report import (
    Answer,
    Comparison,
    Confusion,
    Cutoff,
    LabelScore,
    Matrix,
    ReliabilityBin,
    Report,
)
from fasttext_engine.analysis.scores import Scores, find_hits, gold_labels, unanswered
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictions, Predictor
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus, LineLists
from fasttext_engine.text.origin import line_numbers

TOKENS_AT_ONCE = 1 << 19
THRESHOLDS = (*(step / 20 for step in range(20)), 0.98, 0.99)
MOST_ANSWERS = 100_000_000  # of more than one a line; each takes about 30 bytes


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Confusions and mistakes concern the best answer."""

    model: FastTextModel
    corpus: Corpus
    on_training_lines: bool
    is_sample: bool  # of a corpus too large to be scored whole
    lines: Ints  # (N,) in the corpus, ascending
    gold: LineLists
    answers: Predictions
    hits: NDArray[np.bool_]  # (N, K)
    blank: Scores  # of no answers
    # For each rank, the probabilities in rising order, and with each 2 × the label + the hit.
    _ranked: list[tuple[Floats, Ints]] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        """Sort once, here, so that a slider over a million lines keeps up."""
        for rank, chances in enumerate(self.answers.probabilities.T):
            order = np.argsort(chances)
            order = order[self.answers.ids[order, rank] >= 0]
            outcomes = 2 * self.answers.ids[order, rank].astype(np.intp) + self.hits[order, rank]
            self._ranked.append((chances[order].astype(np.float64), outcomes))

    def _kept(self, k: int, threshold: float) -> list[Ints]:
        return [
            outcomes[chances.searchsorted(threshold) :] for chances, outcomes in self._ranked[:k]
        ]

    def scores(self, k: int = 1, threshold: float = 0.0) -> Scores:
        counts = np.zeros(2 * len(self.blank.gold), np.int64)
        for outcomes in self._kept(k, threshold):
            counts += np.bincount(outcomes, minlength=len(counts))
        return replace(self.blank, k=k, predicted=counts[::2] + counts[1::2], hits=counts[1::2])

    def cutoff(self, k: int, threshold: float) -> Cutoff:
        scores, kept = self.scores(k, threshold), len(self._kept(1, threshold)[0])
        return Cutoff(
            threshold=threshold,
            precision=scores.precision,
            recall=scores.recall,
            f1=scores.f1,
            kept=kept / len(self.lines),
            answers=int(scores.predicted.sum()),
            precision_interval=scores.precision_interval,
        )

    def cutoff_for(self, precision: float) -> Cutoff | None:
        """Find the lowest threshold whose best answers reach `precision` with 90% confidence."""
        require_precision(precision)
        probabilities, outcomes = self._ranked[0]
        threshold = lowest_threshold(probabilities, outcomes % 2, precision)
        return None if threshold is None else self.cutoff(1, threshold)

    def reliability(self) -> tuple[ReliabilityBin, ...]:
        probabilities, outcomes = self._ranked[0]
        bins = np.minimum(probabilities * 10, 9).astype(np.intp)
        lines, sums, hits = (
            np.bincount(bins, each) for each in (None, probabilities, outcomes % 2)
        )
        return tuple(
            ReliabilityBin(
                lowest=at / 10,
                lines=int(lines[at]),
                probability=float(sums[at] / lines[at]),
                precision=float(hits[at] / lines[at]),
            )
            for at in np.flatnonzero(lines).tolist()
        )

    def label_scores(self, k: int = 1, threshold: float = 0.0) -> tuple[LabelScore, ...]:
        """Return the labels that occur or are predicted. Those that cost most errors lead."""
        scores, names = self.scores(k, threshold), self.model.label_names
        order = np.argsort(2 * scores.hits - scores.gold - scores.predicted, kind="stable")
        order = order[(scores.gold + scores.predicted)[order] > 0]
        ratios = scores.label_precision, scores.label_recall, scores.label_f1
        columns = (column[order].tolist() for column in (scores.gold, scores.predicted, *ratios))
        return tuple(map(LabelScore, [names[label] for label in order], *columns))

    @cached_property
    def _confusions(self) -> Confusions:
        return Confusions(self.model, self.gold, self.answers.ids[:, 0], self.hits[:, 0])

    def confusions(
        self, most: int | None = None, label: str | None = None
    ) -> tuple[Confusion, ...]:
        return self._confusions.commonest(most, label)

    def matrix(self, most: int) -> Matrix:
        return self._confusions.matrix(most)

    def mistakes(self, label: str | None = None, predicted: str | None = None) -> "Answers":
        """Return wrong answers, the most confident first: all, or those of a label or a pair."""
        found = self._wrong
        if predicted is not None:
            found = found[self.answers.ids[found, 0] == self.model.find_label(predicted)]
        if label is not None:
            places = np.flatnonzero(self.gold.values == self.model.find_label(label))
            found = found[np.isin(found, np.searchsorted(self.gold.starts, places, "right") - 1)]
        return Answers(self, found)

    @cached_property
    def _wrong(self) -> Ints:
        found = np.flatnonzero(~self.hits[:, 0])
        return found[np.argsort(-self.answers.probabilities[found, 0], kind="stable")]

    def answer(self, at: int) -> Answer:
        names, line, best = self.model.label_names, int(self.lines[at]), self.answers.ids[at, 0]
        number, file_line = line_numbers(self.corpus, line)
        return Answer(
            line=number,
            text=self.corpus.text(line, self.model.settings.label),
            labels=tuple(names[label] for label in self.gold[at]),
            predicted=names[best] if best >= 0 else None,
            probability=float(self.answers.probabilities[at, 0]),
            file_line=file_line,
        )

    def compare(self, other: "Evaluation", most: int | None = None) -> Comparison:
        """Find the lines of one corpus to which two models give different answers."""
        if other.corpus is not self.corpus:
            raise InputError("The two models were scored on different data.")
        _, here, there = np.intersect1d(self.lines, other.lines, return_indices=True)
        known = {name: label for label, name in enumerate(self.model.label_names)}
        as_here = np.array([*(known.get(name, -2) for name in other.model.label_names), -1])
        differ = self.answers.ids[here, 0] != as_here[other.answers.ids[there, 0]]
        here, there = here[differ], there[differ]
        right = self.hits[here, 0], other.hits[there, 0]
        sure = self.answers.probabilities[here, 0] + other.answers.probabilities[there, 0]
        order = np.argsort(-sure, kind="stable")[:most]
        return Comparison(
            lines=len(differ),
            differing=len(here),
            first_right=int((right[0] & ~right[1]).sum()),
            second_right=int((right[1] & ~right[0]).sum()),
            on_training_lines=(self.on_training_lines, other.on_training_lines),
            examples=tuple((self.answer(here[at]), other.answer(there[at])) for at in order),
        )

    def report(self, k: int = 1, threshold: float = 0.0, most: int | None = None) -> Report:
        """`most` limits the confusions and the errors."""
        scores, cutoff = self.scores(k, threshold), self.cutoff(k, threshold)
        return Report(
            data=self.corpus.name,
            on_training_lines=self.on_training_lines,
            lines=len(self.lines),
            labels_a_line=scores.labels_a_line,
            k=k,
            threshold=threshold,
            coverage=cutoff.kept,
            precision=scores.precision,
            precision_interval=cutoff.precision_interval,
            recall=scores.recall,
            best_recall=scores.best_recall,
            f1=scores.f1,
            macro_f1=scores.macro_f1,
            wrong=len(self._wrong),
            skipped=scores.skipped,
            labels=self.label_scores(k, threshold),
            confusions=self.confusions(most),
            thresholds=tuple(self.cutoff(k, each) for each in THRESHOLDS),
            errors=self.mistakes()[:most],
        )

    def report_for(self, precision: float, most: int | None = None) -> Report:
        """Report at the threshold for `precision`. If there is none, every answer is kept."""
        if self.on_training_lines:
            raise InputError(
                f"The model learned from {self.corpus.name}, so a threshold found there would not "
                "hold. Use new lines, or give the precision to `train`."
            )
        if (cutoff := self.cutoff_for(precision)) is None:
            return replace(self.report(1, 0.0, most), threshold=None)
        return self.report(1, cutoff.threshold, most)


@dataclass(frozen=True, eq=False)
class Answers(Sequence[Answer]):
    """Some of an evaluation's answers. Each one's text is put together only when it is read."""

    evaluation: Evaluation
    places: Ints

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return tuple(map(self.evaluation.answer, self.places[at]))
        return self.evaluation.answer(self.places[at])


def evaluate(
    predictor: Predictor,
    corpus: Corpus,
    held_out: Ints | None = None,
    k: int = 1,
    monitor: Monitor | None = None,
    *,
    most_tokens: int | None = None,
) -> Evaluation:
    """Keep `k` answers for each line, or only for those that were `held_out` of training.

    Of a corpus with more than `most_tokens`, evenly spaced lines are scored.
    """
    model, monitor, k = predictor.model, monitor or Monitor(), predictor.wanted(k)
    monitor.report(Progress("scoring", 0.0))
    if held_out is None:
        lines = spread(corpus, most_tokens or len(corpus.tokens) + 1)
    else:
        lines = np.sort(held_out)
    if k > 1 and k * len(lines) > MOST_ANSWERS:
        most = max(MOST_ANSWERS // len(lines), 1)
        raise InputError(f"{corpus.name} has too many lines for k {k:,}. Give at most {most:,}.")
    part = corpus if len(lines) == len(corpus) else corpus.select(lines)
    gold = gold_labels(predictor, part)
    blank = unanswered(predictor, part, gold)
    if blank.lines == 0:
        examples = ", ".join(blank.unseen_labels[:3])
        raise InputError(f"The model has none of the labels of {corpus.name} ({examples}).")
    scored = np.flatnonzero(gold.lengths)
    answers, gold = _answer(predictor, part, scored, k, monitor), gold.select(scored)
    return Evaluation(
        model=model,
        corpus=corpus,
        on_training_lines=held_out is None and was_trained_on(model, corpus),
        is_sample=held_out is None and part is not corpus,
        lines=lines[scored],
        gold=gold,
        answers=answers,
        hits=find_hits(answers, gold),
        blank=blank,
    )


def _answer(
    predictor: Predictor, corpus: Corpus, lines: Ints, k: int, monitor: Monitor
) -> Predictions:
    pieces, found = np.array_split(lines, len(corpus.tokens) // TOKENS_AT_ONCE + 1), []
    for number, piece in enumerate(pieces, 1):
        found.append(predictor.predict(corpus.blocks(piece), k))
        monitor.report(Progress("scoring", number / len(pieces)))
    return Predictions(
        np.concatenate([each.ids for each in found]),
        np.concatenate([each.probabilities for each in found]),
    )
