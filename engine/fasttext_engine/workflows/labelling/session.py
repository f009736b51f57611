"""Which row to ask about next, and the decisions that have been made.

One thread asks and decides, which is always quick. Others may meanwhile save, and keep the
`learner` up to date.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from fasttext_engine.analysis.explanation import Explanation, explain
from fasttext_engine.errors import InputError, counted
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.encoding import encode_lines
from fasttext_engine.text.labels import display_label, label_tokens, spelling_key, text_line
from fasttext_engine.text.origin import LoadedCorpus
from fasttext_engine.text.readers.accounting import RowPlace
from fasttext_engine.text.readers.label_cells import cell_labels
from fasttext_engine.text.readers.options import NONE
from fasttext_engine.text.readers.records import WORD, Labels, Records
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.relabelling import write_relabelled
from fasttext_engine.text.source import Source
from fasttext_engine.workflows.labelling.journal import Decision, Journal, row_key
from fasttext_engine.workflows.labelling.learner import Learner
from fasttext_engine.workflows.labelling.rows import DistinctRows

Reason = Literal["unsure", "suspect", "random", "asked"]
# A suspect is asked about less often while most of the latest ones have kept their labels.
SUSPECT_ONE_IN, SUSPECT_ONE_IN_LATER, LATEST_SUSPECTS = 3, 11, 6
# A reserved row is asked about more often while the score rests on few.
RANDOM_ONE_IN, RANDOM_ONE_IN_LATER, ENOUGH_SCORED = 5, 10, 200
MULTI_LABEL_SHARE = 0.1


@dataclass(frozen=True, slots=True, eq=False)
class Question:
    line: int
    place: RowPlace
    text: str
    copies: int  # rows that a decision applies to
    labels: Labels  # that it has now
    reason: Reason
    choices: list[str]  # every label that is known
    guesses: dict[str, float]  # each label's probability, the likeliest first; empty with no model
    guesser: Predictor | None
    prefix: str

    @property
    def suggested(self) -> str | None:
        return next(iter(self.guesses), None)

    def explain(self, label: str) -> Explanation:
        assert self.guesser is not None
        return explain(self.guesser, self.text, label)


class Labelling:
    def __init__(self, source: Source, corpus: LoadedCorpus, prefix: str, journal: Path) -> None:
        """This reads every line, so call it off the thread that asks."""
        self.source, self.prefix, self.rows = source, prefix, DistinctRows(corpus, prefix)
        columns = corpus.origin.columns
        column = ",".join(columns.names[at] for at in columns.labels) if columns else ""
        self.journal = Journal(journal, column)
        self.history: list[tuple[int, Decision]] = []  # each with its line
        self.changes: dict[int, Labels] = {}  # by line; replaced, and never changed in place
        self.unmatched = 0  # earlier decisions on rows that the file no longer has
        self.saved: tuple[Source, dict[int, Labels]] | None = None  # with the changes that it has
        self._other_guesser: Predictor | None = None
        self._is_seen = np.zeros(len(corpus), bool)
        self._file_labels = sorted(corpus.label_counts(prefix))
        self.learner = Learner(self.rows, lambda: self.changes, self._is_seen)
        for decision in self.journal.read():
            line = self.rows.find(decision.key)
            if line is None or not all(map(self._is_label, decision.labels)):
                self.unmatched += 1
            else:
                self.history.append((line, decision))
        self._follow_history()

    def _is_label(self, token: str) -> bool:
        return token.startswith(self.prefix) and WORD.fullmatch(token) is not None

    def _follow_history(self) -> None:
        self.changes = {line: each.labels for line, each in self.history if each.labels}
        self._is_seen[:] = False
        self._is_seen[[line for line, _ in self.history]] = True

    # The labels and the progress so far.

    @property
    def labels(self) -> list[str]:
        """The file's, and then the new ones in the order in which they were made."""
        return list(dict.fromkeys(itertools.chain(self._file_labels, *self.changes.values())))

    @property
    def is_multi_label(self) -> bool:
        tally = self.rows.tally(self.changes)
        return tally.with_several > MULTI_LABEL_SHARE * tally.labelled

    @property
    def labelled_rows(self) -> int:
        return self.rows.tally(self.changes).with_copies

    @property
    def skipped(self) -> int:
        return int(self._is_seen.sum()) - len(self.changes)

    @property
    def suspects(self) -> list[int]:
        ranking = self.learner.ranking
        return [line for line in ranking.suspects if not self._is_seen[line]] if ranking else []

    @property
    def is_saved(self) -> bool:
        return self.changes == (self.saved[1] if self.saved else {})

    @property
    def has_lines(self) -> bool:
        """Whether it is a file of lines, and so is saved as one."""
        return self.rows.corpus.origin.is_fasttext_format

    def _unseen(self, lines: Iterable[int], reason: Reason) -> Iterator[tuple[int, Reason]]:
        return ((int(line), reason) for line in lines if not self._is_seen[line])

    def lines_with(self, text: str) -> list[int]:
        """Return the first line of each labelling of a text."""
        line = corpus_of([encode_lines([text_line(text, self.prefix)])], "")
        return self.rows.with_text(int(line.text_keys(self.prefix)[0]))

    def labels_of(self, line: int) -> Labels:
        return self.changes.get(line) or self.rows.labels(line)

    # Asking.

    def next_question(self, model: FastTextModel | None = None) -> Question | None:
        """Return None if no row is left, or none until the learner has found suspects."""
        found = next(self._candidates(), None)
        return self.question(*found, model) if found else None

    def _candidates(self) -> Iterator[tuple[int, Reason]]:
        turn, rows, ranking = len(self.history) + 1, self.rows, self.learner.ranking
        suspects, unsure = (ranking.suspects, ranking.unsure) if ranking else ((), ())
        has_enough = rows.tally(self.changes).reserved >= ENOUGH_SCORED
        if turn % (RANDOM_ONE_IN_LATER if has_enough else RANDOM_ONE_IN) == 0:
            yield from self._unseen(rows.unlabelled[True], "random")
        reviewed = [each for _, each in self.history if each.old_labels][-LATEST_SUSPECTS:]
        kept = sum(set(each.labels) == set(each.old_labels) for each in reviewed)
        if turn % (SUSPECT_ONE_IN if 2 * kept <= LATEST_SUSPECTS else SUSPECT_ONE_IN_LATER) == 0:
            yield from self._unseen(suspects, "suspect")
        yield from self._unseen(unsure, "unsure")
        yield from self._unseen(rows.unlabelled[False], "random")
        yield from self._unseen(suspects, "suspect")
        yield from self._unseen(rows.unlabelled[True], "random")

    def question(
        self, line: int, reason: Reason = "asked", model: FastTextModel | None = None
    ) -> Question:
        """With a `model`, the guesses are that one's, and its labels are offered too."""
        text, choices, guesses = self.rows.text(line), self.labels, {}
        ranking = self.learner.ranking
        guesser = ranking.guesser if ranking else None
        if model is not None:
            choices = list(dict.fromkeys([*sorted(model.dictionary.labels), *choices]))
            if self._other_guesser is None or self._other_guesser.model is not model:
                self._other_guesser = Predictor(model)
            if reason != "suspect":  # whose label it may have learned
                guesser = self._other_guesser
        if guesser is not None:
            ids, probabilities = guesser.predict_one(text, -1, 0.0)
            labels, known = guesser.model.dictionary.labels, set(choices)
            ranked = zip((labels[at] for at in ids), probabilities.tolist(), strict=True)
            guesses = {label: chance for label, chance in ranked if label in known}
        return Question(
            line=line,
            place=self.rows.corpus.origin.place(line),
            text=text,
            copies=int(self.rows.copies[line]),
            labels=self.labels_of(line),
            reason=reason,
            choices=choices,
            guesses=guesses,
            guesser=guesser,
            prefix=self.prefix,
        )

    # Deciding.

    def label_named(self, name: str) -> str:
        """Return the label that is spelled like this, or else a new one."""
        tokens = tuple(label_tokens(name, self.prefix))
        read_back = cell_labels(name, self.prefix, self.source.label_separator)
        if len(tokens) != 1 or tokens != read_back:
            raise InputError(f'"{name}" would not be read back as one label. Choose another name.')
        known = {spelling_key(display_label(each, self.prefix)): each for each in self.labels}
        return known.get(spelling_key(display_label(tokens[0], self.prefix)), tokens[0])

    def decide(self, line: int, labels: Sequence[str]) -> None:
        """Give a row and its copies these labels, or with none, skip it."""
        if len(labels) > 1 and self.source.label_separator == NONE:
            raise InputError(f"With --label-separator {NONE}, a row has only one label.")
        decision = Decision(int(self.rows.text_keys[line]), self.rows.labels(line), tuple(labels))
        self.journal.add(decision)
        self.history.append((line, decision))
        self._is_seen[line] = True
        if labels:
            self.changes = self.changes | {line: decision.labels}

    def undo(self) -> int | None:
        """Take back the last decision, and return its line."""
        if not self.history:
            return None
        self.journal.add(self.history[-1][1], undo=True)
        line, _ = self.history.pop()
        self._follow_history()
        return line

    def reopen_skipped(self) -> None:
        self.history = [entry for entry in self.history if entry[1].labels]
        self._follow_history()

    # The data with the decisions applied. These methods are slow.

    def relabelled(self) -> LoadedCorpus:
        """Return the data with the decisions in it."""
        changes = self.changes
        notice = f"It also learns {counted(len(changes), 'unsaved decision')} about labels."
        return self.rows.relabelled(changes, notice)

    def save(self, path: PathLike, monitor: Monitor) -> list[str]:
        """Write the file's rows, as they are now, with the decisions in them. Return notices."""
        changes, rows, done = self.changes, self.rows, 0
        wanted = {
            row_key(int(rows.text_keys[line]), rows.labels(line)): labels
            for line, labels in changes.items()
        }
        texts, unused = np.array([text for text, _ in wanted], np.uint64), set(wanted)

        def new_labels(records: Records) -> dict[int, Labels]:
            nonlocal done
            done += len(records)
            monitor.report(Progress("saving", min(done / len(rows.corpus), 1.0)))
            text_keys = corpus_of([records.block()], "").text_keys(self.prefix)
            found = {}
            for at in np.flatnonzero(np.isin(text_keys, texts)).tolist():
                if (key := row_key(int(text_keys[at]), records.labels[at])) in wanted:
                    unused.discard(key)
                    if set(wanted[key]) != set(records.labels[at]):
                        found[at] = wanted[key]
            return found

        labels = tuple(dict.fromkeys(itertools.chain(*changes.values())))
        source, notices = write_relabelled(path, self.source, self.prefix, new_labels, labels)
        self.saved = source, changes
        if unused:
            left_out = counted(len(unused), "decision")
            notices.append(f"{self.source.name} has changed, and has no row for {left_out}.")
        return notices
