"""The Explain view's questions to the engine, in the order of how soon their answers are wanted."""

from collections.abc import Hashable, Iterable
from copy import copy
from functools import partial
from typing import TYPE_CHECKING

from fasttext_engine.analysis.corpus_index import CorpusIndex, Tally
from fasttext_engine.analysis.edits import find_edits
from fasttext_engine.analysis.explanation import explain
from fasttext_engine.analysis.neighbours import Neighbours
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_explorer.printouts.explanation.explained import Explained

if TYPE_CHECKING:
    from fasttext_explorer.views.explain.panes import ExplainPanes

SIMILAR_LINES = 20
MOST_TALLIED = 60


class Study:
    """The explanation is shown as soon as it is there; edits and the data's evidence follow."""

    def __init__(self, view: "ExplainPanes") -> None:
        self.view = view
        self.explained: Explained | None = None
        self.tallies: dict[tuple[str, str], Tally] = {}
        self._index: CorpusIndex | None = None
        self._neighbours: Neighbours | None = None
        self._indexed: Hashable = None
        self._asked: Hashable = None

    def labels(self) -> tuple[str | None, str | None]:
        """Return the subject's label and rival, as far as this model has them."""
        subject, dictionary = self.view.state.subject, self.view.run.model.dictionary
        label, versus = (
            each if each and dictionary.label_id(each) >= 0 else None
            for each in (subject.label, subject.versus)
        )
        return label, None if versus == label else versus

    def ask(self) -> None:
        view, (label, versus) = self.view, self.labels()
        predictor, text = view.state.predictor, view.state.text
        question = view.run.version, predictor, text, label, versus
        if question == self._asked and (view.is_asking() or view.is_asking("edits")):
            return  # only the weights have moved on, and a slow answer must get its turn
        is_new, self._asked = question != self._asked, question

        def work() -> Explained:
            result = explain(predictor, text, label)
            if versus not in (None, result.label, result.versus):
                result = explain(predictor, text, label, versus)
            return Explained(result, predictor.model.settings.label).prepare()

        view.shell.jobs.drop((view, "edits"))
        view.ask(work, partial(self._explained, is_new), failed=self._failed)

    def _failed(self, message: str) -> None:
        self.explained = None
        self.view.show_failure(message)

    def _explained(self, is_new: bool, explained: Explained) -> None:
        view, earlier = self.view, self.explained
        if self._indexed != (indexed := (view.run.version, view.state.predictor)):
            self._indexed, self._neighbours, self._index, self.tallies = indexed, None, None, {}
            self._build_indexes()
        elif earlier is not None:
            explained.neighbours = earlier.neighbours  # until the new ones come, so as not to blink
            explained.edits = None if is_new else earlier.edits
        explained.tallies = self.tallies
        explained.corpus_name = view.run.corpus_name if view.run.corpus is not None else ""
        self.explained = explained
        view.show_explanation(is_new)
        view.call_after_refresh(self._ask_more)

    def _build_indexes(self) -> None:
        view, run, state = self.view, self.view.run, self.view.state
        corpus, predictor = run.corpus, state.predictor
        unseen = run.exam.lines if state.uses_held_out and run.exam else None
        if corpus is None:
            return

        def indexed(index: CorpusIndex) -> None:
            self._index = index
            self._ask_more()
            if not run.active:  # until then, the lines' vectors would soon be out of date
                work = partial(Neighbours, predictor, corpus, leave_out=unseen)
                view.ask_slowly("indexing", work, embedded, key="index")

        def embedded(neighbours: Neighbours) -> None:
            self._neighbours = neighbours
            self._ask_more()

        view.ask_slowly("indexing", run.index, indexed, key="index")

    def _ask_more(self) -> None:
        if (explained := self.explained) is None or self.view.blocked or self.view.is_asking():
            return
        result, predictor = explained.result, self.view.state.predictor
        neighbours = self._neighbours
        text, toward = self.view.state.text, result.versus if self.labels()[1] else None
        words = [(result.words[row[0]].text, "word") for row in explained.rows if row]

        def work(monitor: Monitor) -> Explained:
            near = neighbours.nearest(text, SIMILAR_LINES) if neighbours else ()
            edits = find_edits(predictor, result, toward, monitor)
            fuller = copy(explained)  # with what it has worked out
            fuller.edits, fuller.neighbours = edits, near
            return fuller

        def found(fuller: Explained) -> None:
            if self.explained is not None and self.explained.result is result:
                fuller.tallies, self.explained = self.tallies, fuller
                self.view.show_evidence()

        self.view.ask_slowly("", work, found, key="edits")
        self.count(words, "words")

    def count(self, features: Iterable[tuple[str, str]], key: str) -> None:
        """Find how the data's labels go with some features, each a text and a kind."""
        index, tallies = self._index, self.tallies
        wanted = [each for each in features if each not in tallies][:MOST_TALLIED]
        if index is None or not wanted:
            return

        def work(monitor: Monitor) -> None:
            for done, each in enumerate(wanted):
                monitor.report(Progress("counting", done / len(wanted)))
                tallies[each] = index.tally(*each)

        self.view.ask_slowly("", work, lambda _: self.view.show_counts(), key=key)
