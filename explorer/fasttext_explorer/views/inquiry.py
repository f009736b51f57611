"""What Beam, Graph and a decoder's Errors share: a source, its expected output and the search."""

import os
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from fasttext_engine.search import Settings
from fasttext_explorer.samples import sample_path
from fasttext_explorer.workspace.decoder_run import DecoderRun
from fasttext_explorer.workspace.state import Workspace

Pair = tuple[str, str]
# "le" is the likelier first word, but its probability is then split among three nouns.
SAMPLE_PAIR = ("the car is red", "la voiture est rouge")


@dataclass(frozen=True)
class Question:
    source: str
    expected: str
    references: tuple[str, ...] = ()  # all of them, if it comes from a test set
    about_rival: bool = False  # it was opened to see the output that the search missed

    @property
    def pair(self) -> Pair:
        return self.source, self.expected


def for_any_source(settings: Settings) -> Settings:
    """What was forced or banned at a step was meant for one source."""
    return replace(settings, prefix=(), banned_at=())


def examples_of(run: DecoderRun) -> list[Pair]:
    pairs = list(run.examples)
    if run.data and os.path.abspath(run.data.source.name) == str(sample_path("pairs.tsv")):
        pairs.insert(0, SAMPLE_PAIR)
    return list(dict.fromkeys(pairs)) or [(run.scorer().example, "")]


class Inquiry:
    """The current question and settings, with the earlier ones that undoing brings back."""

    def __init__(self, run: DecoderRun) -> None:
        self.about = run.data or run
        self.question = Question(*examples_of(run)[0])
        self.settings = self.defaults = run.scorer().defaults
        self.own_pairs: list[Pair] = []  # that were typed, and then left for an example
        self.openings = 0  # how many sentences have been opened from a test set
        self._earlier_settings: list[tuple[str, Settings]] = []  # each with its source
        self._earlier_questions: list[tuple[Question, Settings]] = []

    def take(self, question: Question, is_new_step: bool = True) -> None:
        """The keystrokes of one edit make one step to undo."""
        if question == self.question:
            return
        if is_new_step:
            self._earlier_questions.append((self.question, self.settings))
        if question.source != self.question.source:
            self.settings = for_any_source(self.settings)
        self.question = question

    def change(self, settings: Settings) -> None:
        if settings != self.settings:
            self._earlier_settings.append((self.question.source, self.settings))
            self.settings = settings

    def undo(self) -> bool:
        """Undo the last change to the search, or with none left, the last change of question."""
        while self._earlier_settings:
            source, settings = self._earlier_settings.pop()
            if source != self.question.source:
                settings = for_any_source(settings)
            if settings != self.settings:
                self.settings = settings
                return True
        if not self._earlier_questions:
            return False
        self.question, then = self._earlier_questions.pop()
        self.settings = replace(self.settings, prefix=then.prefix, banned_at=then.banned_at)
        return True


_inquiries: WeakKeyDictionary[Workspace, Inquiry] = WeakKeyDictionary()


def inquiry_of(state: Workspace) -> Inquiry:
    """It outlasts a retraining, and starts afresh on other data."""
    run, inquiry = state.decoder, _inquiries.get(state)
    assert run is not None
    if inquiry is None or inquiry.about is not (run.data or run):
        inquiry = _inquiries[state] = Inquiry(run)
    return inquiry
