"""What Beam and Graph share: a source and the output expected for it."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal
from textual.widgets import Input, Label

from fasttext_explorer.samples import sample_path
from fasttext_explorer.views.base import View
from fasttext_explorer.widgets.text_box import TextBox
from fasttext_explorer.workspace.state import Workspace

Pair = tuple[str, str]
# "le" is the likelier first word, but its probability is then split among three nouns.
SAMPLE_PAIR = ("the car is red", "la voiture est rouge")
UPDATES_A_REDRAW = 3
PAIR_KEYS = (
    Binding("slash", "app.type", "Source", tooltip="Type a source of your own"),
    Binding("x", "expect", "Expect", tooltip="Type the output that you expected"),
    Binding("n", "example(1)", "Next", tooltip="The next example, or with p the one before"),
    Binding("p", "example(-1)", show=False),
)


@dataclass
class Question:
    about: object  # the data or the model that it was asked of
    source: str
    expected: str


_questions: WeakKeyDictionary[Workspace, Question] = WeakKeyDictionary()


class PairView(View):
    NEEDS = "decoder"
    SCOPED_CSS = False
    DEFAULT_CSS = """
    PairView #pair { height: 2; layout: vertical; }
    .-wide.-short PairView #pair { height: 1; layout: horizontal; }
    .-tall PairView #pair { margin: 1 0 0 0; }
    PairView #pair > Horizontal { height: 1; width: 1fr; }
    PairView #pair TextBox { width: 1fr; margin-right: 1; padding: 0; }
    PairView #pair Label { width: 10; padding: 0 1; color: $text-muted; }
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.source_box = TextBox(placeholder="type a source", classes="slim")
        self.expected_box = TextBox(placeholder="x: type the right output", classes="slim")

    def compose_pair(self) -> ComposeResult:
        with Container(id="pair"):
            yield Horizontal(Label("source"), self.source_box)
            yield Horizontal(Label("expected"), self.expected_box)

    @property
    def examples(self) -> list[Pair]:
        run = self.decoder
        pairs = list(run.examples)
        if run.data and os.path.abspath(run.data.source.name) == str(sample_path("pairs.tsv")):
            pairs.insert(0, SAMPLE_PAIR)
        return list(dict.fromkeys(pairs)) or [(run.scorer().example, "")]

    @property
    def question(self) -> Question:
        """It outlasts a retraining, and starts afresh on other data."""
        about, asked = self.decoder.data or self.decoder, _questions.get(self.state)
        if asked is None or asked.about is not about:
            asked = _questions[self.state] = Question(about, *self.examples[0])
        return asked

    def depends_on(self) -> Hashable:
        run, question = self.decoder, self.question
        return run.version, run.updates // UPDATES_A_REDRAW, question.source, question.expected

    def redraw(self) -> None:
        self.source_box.put(self.question.source)
        self.expected_box.put(self.question.expected)
        self._rewind()

    @on(Input.Blurred)
    def _rewind(self) -> None:
        """Show the start of a long text, unless it is being typed."""
        for box in (self.source_box, self.expected_box):
            if not box.has_focus:
                box.cursor_position = 0

    def arrive(self, typing: bool) -> None:
        """There is already an example to look at, so the keys go to it and not to a box."""
        super().arrive(typing=False)

    def take(self, pair: Pair) -> None:
        self.question.source, self.question.expected = pair
        self.sync()

    def examples_from_here(self) -> list[Pair]:
        """Return the examples in order, starting after the current one."""
        examples = self.examples
        current = (self.question.source, self.question.expected)
        after = examples.index(current) + 1 if current in examples else 0
        return examples[after:] + examples[:after]

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        if self.blocked or event.input not in (self.source_box, self.expected_box):
            return
        source, expected = self.source_box.text, self.expected_box.text
        # An example's target says nothing about another source. What a person typed is kept.
        if event.input is self.source_box and (self.question.source, expected) in self.examples:
            expected = ""
        self.take((source, expected))

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self.arrive(typing=False)

    def action_expect(self) -> None:
        self.expected_box.focus()

    def action_example(self, direction: int) -> None:
        examples = self.examples_from_here()
        self.take(examples[0 if direction > 0 else -min(2, len(examples))])
