"""The Beam view's background work: the search, the check at other widths, and the sweep."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Monitor
from fasttext_engine.search import Scorer, Settings
from fasttext_engine.search.diagnosis import (
    Verdict,
    WidthResult,
    check_search,
    diagnose,
    find_rescue,
    sweep_widths,
)
from fasttext_engine.search.trace import Trace, trace_search
from fasttext_explorer.printouts.beam.marks import Paths
from fasttext_explorer.views.pair_view import PairView
from fasttext_explorer.workspace.decoder_run import DecoderRun

TRYING = "Trying other widths…"


@dataclass(frozen=True)
class SearchResult:
    scorer: Scorer  # as the model was when it searched
    paths: Paths
    earlier: Trace | None = None  # the same source's search before its settings last changed
    pending: str = ""  # shown until the results at other widths are known


def _answer(
    run: DecoderRun,
    source: str,
    expected: str,
    settings: Settings,
    last: SearchResult | None,
    monitor: Monitor,
) -> SearchResult:
    scorer, earlier, trace = run.scorer(), None, None
    if last and last.scorer is scorer and last.paths.trace.source == source:
        earlier = last.paths.trace
        if earlier.settings == settings:
            trace, earlier = earlier, last.earlier
    trace = trace or trace_search(scorer, source, settings, monitor)
    diagnosis = diagnose(scorer, trace, expected, rescue=False) if expected.strip() else None
    return SearchResult(scorer, Paths(trace, diagnosis), earlier=earlier, pending=TRYING)


def _with_other_widths(answer: SearchResult, references: Sequence[str], monitor: Monitor) -> Paths:
    scorer, trace, diagnosis = answer.scorer, answer.paths.trace, answer.paths.diagnosis
    if diagnosis and diagnosis.verdict is Verdict.SEARCH_ERROR:
        diagnosis = find_rescue(scorer, trace, diagnosis, monitor)
    check = check_search(scorer, trace, diagnosis, monitor, references=references)
    return Paths(trace, diagnosis, check)


class Searching(PairView):
    """Keeps `answer` and `sweep` up to date with the question and the settings."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.answer: SearchResult | None = None
        self.problem = ""  # why there is no answer
        self.sweep: list[WidthResult] | None = None  # None unless it is wanted

    @property
    def settings(self) -> Settings:
        return self.inquiry.settings

    def show_answer(self, before: SearchResult | None) -> None:
        raise NotImplementedError

    def show_check(self) -> None:
        raise NotImplementedError

    def show_sweep(self) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        super().redraw()
        self._search()

    def change(self, settings: Settings) -> None:
        self.inquiry.change(settings)
        self.sync()

    def _search(self) -> None:
        question = self.question
        asked = self.decoder, question.source, question.expected, self.settings, self.answer
        for key in ("check", "sweep"):
            self.drop(key)
        self.ask_slowly(
            "searching",
            lambda monitor: _answer(*asked, monitor),
            self._answered,
            failed=self._failed,
        )

    def _failed(self, problem: str) -> None:
        before, self.answer, self.problem = self.answer, None, problem
        self.show_answer(before)

    def _answered(self, answer: SearchResult) -> None:
        before, self.answer, self.problem = self.answer, answer, ""
        if self.sweep:  # it was of the search before
            self.sweep = []
        self.show_answer(before)
        self._check(answer)

    def _check(self, answer: SearchResult) -> None:
        def checked(paths: Paths) -> None:
            self.answer = replace(answer, paths=paths, pending="")
            self.show_check()
            if self.sweep is not None:
                self.start_sweep()

        def failed(problem: str) -> None:
            self.answer = replace(answer, pending=f"Not all widths were tried. {problem}")
            self.show_check()

        work = partial(_with_other_widths, answer, self.question.references)
        self.ask_slowly("trying other widths", work, checked, key="check", failed=failed)

    def start_sweep(self) -> None:
        self.sweep = []
        if self.answer is not None:
            paths = self.answer.paths
            self._sweep_on(sweep_widths(self.answer.scorer, paths.trace, paths.diagnosis))

    def _sweep_on(self, outcomes: Iterator[WidthResult]) -> None:
        """Ask for one width at a time, so that each is shown as it comes."""

        def work(monitor: Monitor) -> WidthResult | None:
            outcome = next(outcomes, None)
            if monitor.cancelled:
                raise InputError("The sweep was stopped.")
            return outcome

        def add(outcome: WidthResult | None) -> None:
            if outcome is not None and self.sweep is not None:
                self.sweep.append(outcome)
                self.show_sweep()
                self._sweep_on(outcomes)

        self.ask_slowly("sweeping widths", work, add, key="sweep")
