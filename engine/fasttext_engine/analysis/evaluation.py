"""Where a classifier goes wrong: its answers are kept, so each question about them is quick.

N = scored lines, L = labels, K = answers kept for each line.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.analysis.scores import Scores, find_hits, gold_labels, score
from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import Model
from fasttext_engine.fasttext.predictor import Predictions, Predictor
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.corpus import Corpus, Ragged
from fasttext_engine.text.normalizing import normalize_corpus

TOKENS_AT_ONCE = 1 << 19
THRESHOLDS = (*(step / 20 for step in range(20)), 0.98, 0.99)
TELLING_UNKNOWN_WORDS = 20  # when so many are expected and there are none, it is no chance


@dataclass(frozen=True, slots=True)
class LabelScore:
    label: str
    lines: int  # that have the label
    predicted: int
    precision: float  # NaN if it was never predicted
    recall: float
    f1: float


@dataclass(frozen=True, slots=True)
class Confusion:
    label: str
    predicted: str
    lines: int
    share: float  # of the label's lines


@dataclass(frozen=True, slots=True)
class Matrix:
    labels: tuple[str, ...]
    lines: Ints  # by label and by answer


@dataclass(frozen=True, slots=True)
class Cutoff:
    threshold: float
    precision: float
    recall: float
    f1: float
    kept: float  # share of the lines that still get an answer


@dataclass(frozen=True, slots=True)
class Answer:
    line: int  # from 1
    text: str
    labels: tuple[str, ...]
    predicted: str | None  # None if the model knows nothing in the text
    probability: float

    @property
    def is_right(self) -> bool:
        return self.predicted in self.labels


@dataclass(frozen=True, slots=True)
class Comparison:
    lines: int  # that both models were scored on
    differing: int
    first_right: int  # of those, where only the first model is right
    second_right: int
    on_training_lines: tuple[bool, bool]  # whether each model learned from these lines
    examples: tuple[tuple[Answer, Answer], ...]  # the most confident first


@dataclass(frozen=True, slots=True)
class Report:
    data: str
    on_training_lines: bool
    lines: int
    labels_a_line: float
    k: int
    threshold: float
    precision: float
    recall: float
    f1: float
    macro_f1: float
    wrong: int  # lines whose best answer is none of their labels
    skipped: str | None
    labels: tuple[LabelScore, ...]  # the weakest first
    confusions: tuple[Confusion, ...]
    thresholds: tuple[Cutoff, ...]
    errors: tuple[Answer, ...]  # the most confident first


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Labels are `LabelName`s, with no prefix. Confusions and mistakes concern the best answer."""

    model: Model
    corpus: Corpus
    on_training_lines: bool
    lines: Ints  # (N,) in the corpus, ascending
    gold: Ragged
    answers: Predictions
    hits: NDArray[np.bool_]  # (N, K)
    tally: Scores  # at k = 1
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
        counts = np.zeros(2 * len(self.tally.gold), np.int64)
        for outcomes in self._kept(k, threshold):
            counts += np.bincount(outcomes, minlength=len(counts))
        return replace(self.tally, predicted=counts[::2] + counts[1::2], hits=counts[1::2])

    def cutoff(self, k: int, threshold: float) -> Cutoff:
        scores, kept = self.scores(k, threshold), len(self._kept(1, threshold)[0])
        return Cutoff(threshold, scores.precision, scores.recall, scores.f1, kept / len(self.lines))

    def label_scores(self, k: int = 1, threshold: float = 0.0) -> tuple[LabelScore, ...]:
        """Return the labels that occur or are predicted. Those that cost most errors lead."""
        scores, names = self.scores(k, threshold), self.model.label_names
        order = np.argsort(2 * scores.hits - scores.gold - scores.predicted, kind="stable")
        order = order[(scores.gold + scores.predicted)[order] > 0]
        ratios = scores.label_precision, scores.label_recall, scores.label_f1
        columns = (column[order].tolist() for column in (scores.gold, scores.predicted, *ratios))
        return tuple(map(LabelScore, [names[label] for label in order], *columns))

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        """The label and the answer of each miss. A line misses each of its labels."""
        owners, best, span = self.gold.owners, self.answers.ids[:, 0], len(self.tally.gold)
        missed = ~self.hits[owners, 0] & (best[owners] >= 0)
        owners, labels = np.divmod(np.unique((owners * span + self.gold.values)[missed]), span)
        return labels, best[owners]

    def confusions(
        self, most: int | None = None, label: str | None = None
    ) -> tuple[Confusion, ...]:
        """Return the commonest pairs of a label and a wrong answer: of all labels, or of one."""
        (labels, answers), names = self._pairs, self.model.label_names
        if label is not None:
            chosen = labels == self.model.find_label(label)
            labels, answers = labels[chosen], answers[chosen]
        pairs, counts = np.unique(labels * np.int64(len(names)) + answers, return_counts=True)
        labels, answers = np.divmod(pairs, len(names))
        shares = counts / self.tally.gold[labels]
        return tuple(
            Confusion(names[labels[at]], names[answers[at]], int(counts[at]), float(shares[at]))
            for at in np.lexsort((-shares, -counts))[:most]
        )

    def matrix(self, most: int) -> Matrix:
        """Count lines by label and by answer: for every label, or for the `most` most confused."""
        names, (labels, answers) = self.model.label_names, self._pairs
        chosen = np.arange(len(names))
        if len(names) > most:
            pairs = ((each.label, each.predicted) for each in self.confusions(most * most))
            worst = list(dict.fromkeys([*chain.from_iterable(pairs), *names[:most]]))[:most]
            chosen = np.array([self.model.find_label(name) for name in worst])
        places = np.full(len(names), len(chosen))  # the rest fall into a spare row and column
        places[chosen], counts = np.arange(len(chosen)), np.diag([*self.tally.hits[chosen], 0])
        np.add.at(counts, (places[labels], places[answers]), 1)
        return Matrix(tuple(names[label] for label in chosen), counts[:-1, :-1])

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
        return Answer(
            line + 1,
            self.corpus.text(line, self.model.settings.label),
            tuple(names[label] for label in self.gold[at]),
            names[best] if best >= 0 else None,
            float(self.answers.probabilities[at, 0]),
        )

    def compare(self, other: "Evaluation", most: int | None = None) -> Comparison:
        """Find the lines of one corpus to which two models give different answers."""
        if other.corpus is not self.corpus:
            raise InputError("The two models were scored on different data.")
        _, here, there = np.intersect1d(self.lines, other.lines, True, return_indices=True)
        known = {name: label for label, name in enumerate(self.model.label_names)}
        as_here = np.array([*(known.get(name, -2) for name in other.model.label_names), -1])
        differ = self.answers.ids[here, 0] != as_here[other.answers.ids[there, 0]]
        here, there = here[differ], there[differ]
        right = self.hits[here, 0], other.hits[there, 0]
        sure = self.answers.probabilities[here, 0] + other.answers.probabilities[there, 0]
        order = np.argsort(-sure, kind="stable")[:most]
        return Comparison(
            len(differ),
            len(here),
            int((right[0] & ~right[1]).sum()),
            int((right[1] & ~right[0]).sum()),
            (self.on_training_lines, other.on_training_lines),
            tuple((self.answer(here[at]), other.answer(there[at])) for at in order),
        )

    def report(self, k: int = 1, threshold: float = 0.0, most: int | None = None) -> Report:
        """`most` limits the confusions and the errors."""
        scores = self.scores(k, threshold)
        return Report(
            data=self.corpus.name,
            on_training_lines=self.on_training_lines,
            lines=len(self.lines),
            labels_a_line=len(self.gold.values) / len(self.gold),
            k=k,
            threshold=threshold,
            precision=scores.precision,
            recall=scores.recall,
            f1=scores.f1,
            macro_f1=scores.macro_f1,
            wrong=len(self._wrong),
            skipped=scores.skipped,
            labels=self.label_scores(k, threshold),
            confusions=self.confusions(most),
            thresholds=tuple(self.cutoff(k, each) for each in THRESHOLDS),
            errors=self.mistakes()[:most],
        )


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
) -> Evaluation:
    """Keep `k` answers for each line, or only for those that were `held_out` of training."""
    model, monitor = predictor.model, monitor or Monitor()
    model.require_classifier()
    lines = np.arange(len(corpus)) if held_out is None else np.sort(held_out)
    part = corpus if held_out is None else corpus.select(lines)
    monitor.report(Progress("scoring", 0.0))
    tally, gold = score(predictor, part), gold_labels(predictor, part)
    if tally.lines == 0:
        examples = ", ".join(tally.unseen_labels[:3])
        raise InputError(f"The model has none of the labels of {corpus.name} ({examples}).")
    scored = np.flatnonzero(gold.lengths)
    pieces, found = np.array_split(scored, len(part.tokens) // TOKENS_AT_ONCE + 1), []
    for number, piece in enumerate(pieces, 1):
        found.append(predictor.predict(part.select(piece).blocks(), k))
        monitor.report(Progress("scoring", number / len(pieces)))
    answers = Predictions(
        np.concatenate([each.ids for each in found]),
        np.concatenate([each.probabilities for each in found]),
    )
    gold, seen = gold.select(scored), held_out is None and was_trained_on(model, corpus)
    hits = find_hits(answers, gold)
    return Evaluation(model, corpus, seen, lines[scored], gold, answers, hits, tally)


def as_model_reads(model: Model, corpus: Corpus) -> Corpus:
    settings = model.settings
    return normalize_corpus(corpus, settings.label) if settings.normalize else corpus


def was_trained_on(model: Model, corpus: Corpus) -> bool:
    """Tell from a model's counts whether `corpus` is its training file, or a part of it."""
    corpus, dictionary = as_model_reads(model, corpus), model.dictionary
    ids = dictionary.table.ids_of(corpus.types)
    labels = ids >= dictionary.n_words
    # fastText counts no end of line after an unterminated last line.
    totals = len(corpus.tokens), len(corpus.only_labelled(model.settings.label).tokens)
    if any(0 <= total - dictionary.n_tokens <= 1 for total in totals) and np.array_equal(
        corpus.counts[labels], dictionary.counts[ids[labels]]
    ):
        return True
    # New text holds unknown words about as often as the training text holds words only once.
    expected = (
        (dictionary.word_counts == 1).sum() / max(dictionary.n_tokens, 1) * len(corpus.tokens)
    )
    return bool(expected >= TELLING_UNKNOWN_WORDS and not corpus.counts[ids < 0].any())
