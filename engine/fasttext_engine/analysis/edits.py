"""What a classifier answers when the text is edited.

Removing a word is not the same as taking away its contribution: it changes the number of features
and the word n-grams around it. So every edit here is checked by predicting again. A word that
is removed goes from every place where it stands.
"""

import string
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from fasttext_engine.analysis.explanation import Explanation, margin_direction
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.text.blocks import text_blocks
from fasttext_engine.text.encoding import decode
from fasttext_engine.text.tokens import EOS

CHARACTERS_A_ROUND = 200_000  # predicted at each size of edit, which bounds the wait on long texts
MOST_TRIES = 400
MOST_SEARCHED = 4  # words; a larger removal takes the strongest words in order
MOST_ADDED = 3
COMMON_WORDS = 3000
WORDS_OFFERED = 12
MOST_RANKED = 1000  # a label that ranks lower is given a probability of 0


@dataclass(frozen=True, slots=True)
class Edit:
    removed: tuple[int, ...]  # places in the explanation's words
    added: tuple[str, ...]  # at the end
    text: str
    answer: str
    probability: float  # of the answer
    label_probability: float  # of the label that was explained


@dataclass(frozen=True, slots=True)
class Edits:
    removals: tuple[Edit, ...]  # of one word each; on a long text, of the strongest words only
    goal: str | None  # the label that a flip must make win; None if any other will do
    flip_by_removing: Edit | None  # the smallest found
    flip_by_adding: Edit | None


class _Change(NamedTuple):
    removed: tuple[int, ...] = ()
    added: tuple[str, ...] = ()


def find_edits(
    predictor: Predictor,
    explanation: Explanation,
    toward: str | None = None,
    monitor: Monitor | None = None,
) -> Edits:
    """A flip makes the explained label win, or if it wins already, `toward` or any other."""
    goal = explanation.label if explanation.label != explanation.answer else toward
    search = _EditSearch(predictor, explanation, goal, monitor or Monitor())
    removals, _ = search.predict([_Change(places) for places in search.distinct[: search.tries]])
    if len(explanation.likeliest) < 2 and goal is None:
        return Edits(tuple(removals), goal, None, None)
    return Edits(tuple(removals), goal, search.by_removing(), search.by_adding())


class _EditSearch:
    def __init__(
        self, predictor: Predictor, explanation: Explanation, goal: str | None, monitor: Monitor
    ) -> None:
        self.predictor, self.explanation, self.monitor = predictor, explanation, monitor
        self.words = [word.text for word in explanation.words[:-1]]
        self.distinct = [each for each in explanation.distinct_words() if each[0] < len(self.words)]
        text, find = " ".join(self.words), predictor.model.find_label
        self.tries = min(max(CHARACTERS_A_ROUND // (len(text) + 1), 2), MOST_TRIES)
        self.goal, self.label = goal, find(explanation.label)
        rival = find(goal or explanation.likeliest[:2][-1].label)
        # An edit makes progress by as much as it moves the hidden vector this way.
        hidden = self._embed([text])[0]
        self.direction, _ = margin_direction(predictor, hidden, rival, find(explanation.answer))

    def _embed(self, texts: Sequence[str]) -> Floats:
        hidden = self.predictor.embed(text_blocks(texts), threads=1)
        return hidden[:, : self.predictor.model.settings.dim]

    def _text(self, change: _Change) -> str:
        gone = set(change.removed)
        return " ".join([*(w for at, w in enumerate(self.words) if at not in gone), *change.added])

    def predict(
        self, changes: Sequence[_Change], k: int = MOST_RANKED
    ) -> tuple[list[Edit], Floats]:
        """Return each change's outcome, and how near it is to a flip. A `k` of 1 is quicker."""
        self.monitor.report(Progress("editing", 0.0))
        texts = [self._text(change) for change in changes]
        hidden, labels = self._embed(texts), self.predictor.model.dictionary.labels
        ranked = self.predictor.rank(hidden, k)
        kept = np.where(ranked.ids == self.label, ranked.probabilities, 0).sum(axis=1).tolist()
        edits = [
            Edit(
                removed=change.removed,
                added=change.added,
                text=texts[at],
                answer=labels[ranked.ids[at, 0]],
                probability=float(ranked.probabilities[at, 0]),
                label_probability=kept[at],
            )
            for at, change in enumerate(changes)
        ]
        return edits, hidden @ self.direction

    def _flips(self, edit: Edit) -> bool:
        wins = edit.answer == self.goal if self.goal else edit.answer != self.explanation.answer
        return wins and bool(edit.text)

    def _beam(
        self, grow: Callable[[_Change], Iterable[_Change]], choices: int, depth: int
    ) -> Edit | None:
        """Grow the most promising changes a word at a time, until one flips the answer."""
        beam = [_Change()]
        for _ in range(depth):  # callers keep `depth` within `choices`
            changes = list(dict.fromkeys(bigger for change in beam for bigger in grow(change)))
            edits, nearness = self.predict(changes, k=1)
            if flips := [edit for edit in edits if self._flips(edit)]:
                surest = max(flips, key=lambda edit: edit.probability)
                return self.predict([_Change(surest.removed, surest.added)])[0][0]
            beam = [changes[at] for at in np.argsort(-nearness)[: max(self.tries // choices, 1)]]
        return None

    def by_removing(self) -> Edit | None:
        sign = 1 if self.explanation.label == self.explanation.answer else -1
        order = sorted(
            self.distinct, key=lambda each: -sign * self.explanation.contribution_of(each)
        )
        choices = order[: self.tries]

        def without(*groups: tuple[int, ...]) -> _Change:
            return _Change(tuple(sorted(chain(*groups))))

        def grow(change: _Change) -> Iterable[_Change]:
            return (
                without(change.removed, each) for each in choices if each[0] not in change.removed
            )

        if found := self._beam(grow, len(choices), min(MOST_SEARCHED, len(choices) - 1)):
            return found
        sizes = range(MOST_SEARCHED + 1, len(order), len(order) // self.tries + 1)
        edits, _ = self.predict([without(*order[:size]) for size in sizes])
        return next(filter(self._flips, edits), None)

    def by_adding(self) -> Edit | None:
        dictionary = self.predictor.model.dictionary
        common = dictionary.table.tokens(0, min(dictionary.n_words, COMMON_WORDS))
        words = [word for word in map(decode, common) if word != EOS and word.isprintable()]
        projections = self._embed(words) @ self.direction
        if self.predictor.model.settings.maxn > 0:  # a longer word has more rows in the mean
            projections = projections * np.array([len(word) for word in words])
        # Of spellings such as "expect", "EXPECT" and "expect?", only the commonest is offered.
        commonest: dict[str, int] = {}
        for at, word in enumerate(words):
            commonest.setdefault(word.casefold().strip(string.punctuation) or word, at)
        order = sorted(commonest.values(), key=lambda at: -projections[at])
        offered = [words[at] for at in order[: min(WORDS_OFFERED, self.tries)]]

        def grow(change: _Change) -> Iterable[_Change]:
            free = (word for word in offered if word not in change.added)
            return (_Change((), (*change.added, word)) for word in free)

        return self._beam(grow, len(offered), min(MOST_ADDED, len(offered)))
