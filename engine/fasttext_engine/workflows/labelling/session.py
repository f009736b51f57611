"""Which row to ask about next, and the decisions that have been made.

One thread asks and decides, which is always quick. Others may meanwhile call the slow methods,
which are those that take a monitor.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from fasttext_engine.analysis.explanation import Explanation, explain
from fasttext_engine.compute.arrays import Ints
from fasttext_engine.errors import InputError, counted
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.encoding import decode, encode_lines
from fasttext_engine.text.labels import display_label, label_tokens, spelling_key, text_line
from fasttext_engine.text.origin import LoadedCorpus
from fasttext_engine.text.readers.accounting import RowPlace
from fasttext_engine.text.readers.label_cells import cell_labels
from fasttext_engine.text.readers.options import NONE
from fasttext_engine.text.readers.records import Labels, Records
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.relabelling import write_relabelled
from fasttext_engine.text.source import Source
from fasttext_engine.workflows.labelling import learning
from fasttext_engine.workflows.labelling.journal import Decision, Journal, row_key
from fasttext_engine.workflows.labelling.learning import Ranking, Score
from fasttext_engine.workflows.labelling.rows import Changes, DistinctRows

Reason = Literal["unsure", "suspect", "random", "asked"]
Task = Callable[[Monitor], None]
# A suspect is asked about less often while most of the latest ones have kept their labels.
SUSPECT_ONE_IN, SUSPECT_ONE_IN_LATER, LATEST_SUSPECTS = 3, 11, 6
# A reserved row is asked about more often while the score rests on few.
RANDOM_ONE_IN, RANDOM_ONE_IN_LATER, ENOUGH_SCORED = 5, 10, 200
MULTI_LABEL_SHARE = 0.1
# Decisions after which the score and the suspects go before more learning.
SCORE_EVERY, AUDIT_EVERY = 10, 50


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
        """Slow."""
        self.source, self.prefix, self.rows = source, prefix, DistinctRows(corpus, prefix)
        columns = corpus.origin.columns
        column = ",".join(columns.names[at] for at in columns.labels) if columns else ""
        self.journal = Journal(journal, column)
        self.history: list[tuple[int, Decision]] = []  # each with its line
        self.changes: dict[int, Labels] = {}  # by line; replaced, and never changed in place
        self.unmatched = 0  # earlier decisions on rows that the file no longer has
        self.ranking: Ranking | None = None
        self.score: Score | None = None
        self.saved: tuple[Source, dict[int, Labels]] | None = None  # with the changes that it has
        self._other_guesser: Predictor | None = None
        self._doubted: Ints = np.zeros(0, np.int64)  # by the last audit
        self._done_for: dict[Task, Changes] = {}  # the changes that each last ran with
        self._is_seen = np.zeros(len(corpus), bool)
        types = np.flatnonzero(corpus.is_label(prefix) & (corpus.counts > 0)).tolist()
        self._file_labels = sorted(decode(corpus.types.token(each)) for each in types)
        self._file_labelled = int((self.rows.label_counts > 0).sum())
        for decision in self.journal.read():
            if (line := self.rows.find(decision.key)) is None:
                self.unmatched += 1
            else:
                self.history.append((line, decision))
        self._follow_history()

    def _follow_history(self) -> None:
        self.changes = {line: each.labels for line, each in self.history if each.labels}
        self._is_seen[:] = False
        self._is_seen[[line for line, _ in self.history]] = True

    # What there is.

    @property
    def labels(self) -> list[str]:
        """The file's, and then the new ones in the order in which they were made."""
        return list(dict.fromkeys(itertools.chain(self._file_labels, *self.changes.values())))

    @property
    def is_multi_label(self) -> bool:
        counts = self._label_counts()
        return bool((counts > 1).sum() > MULTI_LABEL_SHARE * (counts > 0).sum())

    @property
    def labelled_rows(self) -> int:
        """With their copies."""
        return int(self.rows.copies[self.rows.shuffled][self._label_counts() > 0].sum())

    @property
    def all_rows(self) -> int:
        return int(self.rows.copies[self.rows.shuffled].sum())

    @property
    def skipped(self) -> int:
        return int(self._is_seen.sum()) - len(self.changes)

    @property
    def suspects(self) -> list[int]:
        ranking = self.ranking
        return [line for line in ranking.suspects if not self._is_seen[line]] if ranking else []

    @property
    def is_saved(self) -> bool:
        return self.changes == (self.saved[1] if self.saved else {})

    @property
    def has_lines(self) -> bool:
        """Whether it is a file of lines, and so is saved as one."""
        return self.rows.corpus.origin.is_fasttext_format

    def _label_counts(self) -> Ints:
        """For each of the shuffled rows."""
        counts = self.rows.label_counts.copy()
        counts[list(self.changes)] = list(map(len, self.changes.values()))
        return counts[self.rows.shuffled]

    def _open_lines(self, reserved: bool) -> Ints:
        rows, lines = self.rows, self.rows.shuffled
        is_open = (rows.label_counts == 0) & ~self._is_seen & (rows.is_reserved == reserved)
        return lines[is_open[lines]]

    def lines_with(self, text: str) -> list[int]:
        """Return the first line of each labelling of a text."""
        line = corpus_of([encode_lines([text_line(text, self.prefix)])], "")
        return self.rows.with_text(int(line.text_keys(self.prefix)[0]))

    def labels_of(self, line: int) -> Labels:
        return self.changes.get(line) or self.rows.labels(line)

    # Asking.

    def next_question(self, model: FastTextModel | None = None) -> Question | None:
        """Return None if no row is left, or none until `find_suspects` has run."""
        found = next(self._candidates(), None)
        return self.question(*found, model) if found else None

    def _candidates(self) -> Iterator[tuple[int, Reason]]:
        turn, ranking = len(self.history) + 1, self.ranking
        suspects, reserved = self.suspects[:1], self._open_lines(reserved=True)[:1].tolist()
        scored = (self._label_counts()[self.rows.is_reserved[self.rows.shuffled]] > 0).sum()
        if turn % (RANDOM_ONE_IN if scored < ENOUGH_SCORED else RANDOM_ONE_IN_LATER) == 0:
            yield from ((line, "random") for line in reserved)
        reviewed = [each for _, each in self.history if each.old_labels][-LATEST_SUSPECTS:]
        kept = sum(set(each.labels) == set(each.old_labels) for each in reviewed)
        if turn % (SUSPECT_ONE_IN if 2 * kept <= LATEST_SUSPECTS else SUSPECT_ONE_IN_LATER) == 0:
            yield from ((line, "suspect") for line in suspects)
        if ranking is not None:
            yield from ((line, "unsure") for line in ranking.unsure if not self._is_seen[line])
        yield from ((line, "random") for line in self._open_lines(reserved=False)[:1].tolist())
        yield from ((line, "suspect") for line in suspects)
        yield from ((line, "random") for line in reserved)

    def question(
        self, line: int, reason: Reason = "asked", model: FastTextModel | None = None
    ) -> Question:
        """With a `model`, the guesses are that one's, and its labels are offered too."""
        text, choices, guesses = self.rows.text(line), self.labels, {}
        guesser = self.ranking.guesser if self.ranking else None
        if model is not None and reason != "suspect":  # it may have learned a suspect's label
            if (guesser := self._other_guesser) is None or guesser.model is not model:
                guesser = self._other_guesser = Predictor(model)
            choices = list(dict.fromkeys([*sorted(model.dictionary.labels), *choices]))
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
        if len(tokens) != 1 or tokens != cell_labels(
            name, self.prefix, self.source.label_separator
        ):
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

    # Slow work.

    @property
    def has_learned(self) -> bool:
        return self.learn in self._done_for

    @property
    def has_measured(self) -> bool:
        return self.measure in self._done_for

    @property
    def is_up_to_date(self) -> bool:
        return self._due_task() is None

    def _due_task(self) -> Task | None:
        def lag(task: Task) -> float:
            done = self._done_for.get(task)
            return math.inf if done is None else abs(len(self.changes) - len(done))

        if not self.has_learned:
            return self.learn
        if lag(self.measure) >= SCORE_EVERY:
            return self.measure
        if lag(self.find_suspects) >= max(AUDIT_EVERY, self._file_labelled / 10):
            return self.find_suspects
        stale = (
            task for task in (self.learn, self.measure) if self._done_for[task] is not self.changes
        )
        return next(stale, None)

    def catch_up(self, monitor: Monitor) -> None:
        """Do the one piece of work that is due, if any is."""
        changes = self.changes
        if task := self._due_task():
            task(monitor)
            self._done_for[task] = changes

    def learn(self, monitor: Monitor) -> None:
        changes, open_lines = self.changes, self._open_lines(reserved=False)
        doubted = self._doubted[~np.isin(self._doubted, list(changes))]
        ranking = learning.rank(self.rows, changes, open_lines, doubted, monitor)
        if ranking is not None:  # so that no question waits for its kernels to be compiled
            ranking.guesser.predict_one("", -1, 0.0)
        self.ranking = ranking

    def measure(self, monitor: Monitor) -> None:
        """Compare with the file's own labels or, if it has too few, with half of the decisions."""
        changes, earlier = self.changes, {}
        if len(self._file_labels) < 2:
            earlier = dict(itertools.islice(changes.items(), len(changes) // 2))
        self.score = learning.score(self.rows, changes, earlier, monitor)

    def find_suspects(self, monitor: Monitor) -> None:
        self._doubted = learning.doubted_lines(self.rows, self.changes, monitor)
        self.learn(monitor)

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
        source, notice = write_relabelled(path, self.source, self.prefix, new_labels, labels)
        self.saved = source, changes
        notices = [notice] if notice else []
        if unused:
            left_out = counted(len(unused), "decision")
            notices.append(f"{self.source.name} has changed, and has no row for {left_out}.")
        return notices
