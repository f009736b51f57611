"""The Explain view's background work: the explanation, then its edits and evidence."""

from collections.abc import Hashable, Iterable
from copy import copy
from functools import partial

from fasttext_engine.analysis.corpus_index import CorpusIndex, Tally
from fasttext_engine.analysis.neighbours import Neighbours
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_explorer.printouts.explanation.explained import Explained
from fasttext_explorer.views.base import View

SIMILAR_LINES = 20
MOST_TALLIED = 60


class Explaining(View):
    """Keeps `explained` up to date. The explanation comes first; edits and the evidence follow."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.explained: Explained | None = None
        self._tallies: dict[tuple[str, str], Tally] = {}
        self._index: CorpusIndex | None = None
        self._neighbours: Neighbours | None = None
        self._indexed: Hashable = None
        self._asked: Hashable = None

    def show_explanation(self, is_new: bool) -> None:
        raise NotImplementedError

    def show_failure(self, message: str) -> None:
        raise NotImplementedError

    def show_evidence(self) -> None:
        raise NotImplementedError

    def show_counts(self) -> None:
        raise NotImplementedError

    def compared_labels(self) -> tuple[str | None, str | None]:
        """Return the subject's label and rival, as far as this model has them."""
        subject, dictionary = self.state.subject, self.run.model.core.dictionary
        label, versus = (
            each if each and dictionary.label_id(each) >= 0 else None
            for each in (subject.label, subject.versus)
        )
        return label, None if versus == label else versus

    def explain(self) -> None:
        model, text = self.state.model, self.state.text
        label, versus = self.compared_labels()
        question = self.run.version, model, text, label, versus
        is_new = question != self._asked
        if not is_new and (self.is_asking() or self.is_asking("edits")):
            return  # only the weights have changed, so let the slow answer finish
        self._asked = question

        def work() -> Explained:
            result = model.explain(text, label)
            if versus not in (None, result.label, result.versus):
                result = model.explain(text, label, versus)
            return Explained(result, model.core.settings.label).prepare()

        self.drop("edits")
        self.ask(work, partial(self._answered, is_new), failed=self._failed)

    def _failed(self, message: str) -> None:
        self.explained = None
        self.show_failure(message)

    def _answered(self, is_new: bool, explained: Explained) -> None:
        earlier, weights = self.explained, (self.run.version, self.state.model)
        if self._indexed != weights:
            self._indexed, self._tallies = weights, {}
            self._neighbours = self._index = None
            self._build_indexes()
        elif earlier is not None:
            explained.neighbours = earlier.neighbours  # until the new ones come, to avoid flicker
            explained.edits = None if is_new else earlier.edits
        explained.tallies = self._tallies
        explained.corpus_name = self.run.corpus_name if self.run.corpus is not None else ""
        self.explained = explained
        self.show_explanation(is_new)
        self.call_after_refresh(self._ask_more)

    def _build_indexes(self) -> None:
        run, model, corpus = self.run, self.state.model, self.run.corpus
        if corpus is None:
            return
        scored = run.evaluation_set
        unseen = (
            scored.for_text(self.state.text).lines if scored and self.state.uses_held_out else None
        )

        def indexed(index: CorpusIndex) -> None:
            self._index = index
            self._ask_more()
            if not run.active:  # until then, the lines' vectors would soon be out of date
                work = partial(model.inspector.neighbours, corpus, leave_out=unseen)
                self.ask_slowly("indexing", work, embedded, key="index")

        def embedded(neighbours: Neighbours) -> None:
            self._neighbours = neighbours
            self._ask_more()

        self.ask_slowly("indexing", run.index, indexed, key="index")

    def _ask_more(self) -> None:
        if (explained := self.explained) is None or self.blocked or self.is_asking():
            return
        result, neighbours = explained.result, self._neighbours
        model, text = self.state.model, self.state.text
        _, versus = self.compared_labels()

        def work(monitor: Monitor) -> Explained:
            fuller = copy(explained)  # keeps its cached properties
            fuller.neighbours = neighbours.nearest(text, SIMILAR_LINES) if neighbours else ()
            fuller.edits = model.inspector.edits(result, result.versus if versus else None, monitor)
            return fuller

        def found(fuller: Explained) -> None:
            if self.explained is not None and self.explained.result is result:
                fuller.tallies, self.explained = self._tallies, fuller
                self.show_evidence()

        self.ask_slowly("", work, found, key="edits")
        self.count([(result.words[row[0]].text, "word") for row in explained.rows if row], "words")

    def count(self, features: Iterable[tuple[str, str]], key: str) -> None:
        """Count the data's lines and labels for some features, each a text and a kind."""
        index, tallies = self._index, self._tallies
        wanted = [each for each in features if each not in tallies][:MOST_TALLIED]
        if index is None or not wanted:
            return

        def work(monitor: Monitor) -> None:
            for done, each in enumerate(wanted):
                monitor.report(Progress("counting", done / len(wanted)))
                tallies[each] = index.tally(*each)

        self.ask_slowly("", work, lambda _: self.show_counts(), key=key)
