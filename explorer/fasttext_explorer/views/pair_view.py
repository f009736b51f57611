"""What Beam and Graph share: a source and the output expected for it."""

from collections.abc import Hashable

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal
from textual.widgets import Input, Label

from fasttext_explorer.views.base import View
from fasttext_explorer.views.inquiry import Inquiry, Pair, Question, examples_of, inquiry_of
from fasttext_explorer.widgets.text_box import TextBox

UPDATES_A_REDRAW = 3
PAIR_KEYS = (
    Binding("slash", "app.type", "Source", tooltip="Type a source of your own"),
    Binding("x", "expect", "Expect", tooltip="Type the output that you expected"),
    Binding(
        "n", "example(1)", "Next", tooltip="Go to the next example, or with p to the one before"
    ),
    Binding("p", "example(-1)", show=False),
    Binding("u", "undo", "Undo", tooltip="Undo the last change to the search or to the source"),
)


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
        self._is_editing = False

    def compose_pair(self) -> ComposeResult:
        with Container(id="pair"):
            yield Horizontal(Label("source"), self.source_box)
            yield Horizontal(Label("expected"), self.expected_box)

    @property
    def inquiry(self) -> Inquiry:
        return inquiry_of(self.state)

    @property
    def question(self) -> Question:
        return self.inquiry.question

    def depends_on(self) -> Hashable:
        run, inquiry = self.decoder, self.inquiry
        asked = inquiry.question, inquiry.settings, inquiry.openings
        return run.version, run.updates // UPDATES_A_REDRAW, asked

    def redraw(self) -> None:
        self.source_box.put(self.question.source)
        self.expected_box.put(self.question.expected)
        self._rewind()

    @on(Input.Blurred)
    def _blurred(self) -> None:
        self._is_editing = False
        self._rewind()

    def _rewind(self) -> None:
        """Show the start of a long text, unless it is being typed."""
        for box in (self.source_box, self.expected_box):
            if not box.has_focus:
                box.cursor_position = 0

    def arrive(self, typing: bool) -> None:
        """There is already an example to look at, so the keys go to it and not to a box."""
        super().arrive(typing=False)

    def take(self, pair: Pair) -> None:
        """Go to an example. A pair that was typed becomes one, so that `p` finds it again."""
        if self.question.source.strip() and self.question.pair not in self.examples_from_here():
            self.inquiry.own_pairs.append(self.question.pair)
        self.inquiry.take(Question(*pair))
        self.sync()

    def examples_from_here(self) -> list[Pair]:
        """Return the examples in order, starting after the current one."""
        examples = [*examples_of(self.decoder), *self.inquiry.own_pairs]
        current = self.question.pair
        after = examples.index(current) + 1 if current in examples else 0
        return examples[after:] + examples[:after]

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        if self.blocked or event.input not in (self.source_box, self.expected_box):
            return
        source, expected, before = self.source_box.text, self.expected_box.text, self.question
        # An example's target says nothing about another source. What a user typed is kept.
        is_example = before.references or before.pair in examples_of(self.decoder)
        if event.input is self.source_box and is_example:
            expected = ""
        if (source, expected) != before.pair:
            self.inquiry.take(Question(source, expected), is_new_step=not self._is_editing)
            self._is_editing = event.input.has_focus
            self.sync()

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self.arrive(typing=False)

    def action_expect(self) -> None:
        self.expected_box.focus()

    def action_example(self, direction: int) -> None:
        examples = self.examples_from_here()
        others = [pair for pair in examples if pair != self.question.pair] or examples
        self.take(others[0] if direction > 0 else others[-1])

    def action_undo(self) -> None:
        if not self.inquiry.undo():
            self.shell.tell("There is nothing to undo.")
        self.sync()
