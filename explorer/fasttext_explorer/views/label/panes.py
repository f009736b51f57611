"""The panes of the Label view, and how a question and the progress fill them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from fasttext_engine.errors import counted
from fasttext_engine.workflows.labelling.journal import Decision
from fasttext_engine.workflows.labelling.session import Labelling, Question
from fasttext_explorer.figures import percent
from fasttext_explorer.printouts.estimate import share_with_interval
from fasttext_explorer.printouts.explanation.explained import MOST_LETTERS, Explained
from fasttext_explorer.printouts.explanation.sentence import tinted, wrapped
from fasttext_explorer.printouts.explanation.tables import word_listing
from fasttext_explorer.printouts.listing import Listing, faint, name_column, number_column
from fasttext_explorer.views.base import TALL, View
from fasttext_explorer.views.label_box import LabelBox
from fasttext_explorer.views.listings import clear, fill
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.sheet import Lines, Sheet
from fasttext_explorer.widgets.table import Table

MOST_WORDS = 1000  # shown of one text
EXPLAINED_GUESSES, LEAST_EXPLAINED = 5, 0.02
WORDS_A_GUESS = 4
SURE = 0.8  # the guesses come from a better model than the one that chooses rows
RECENT = 200
OTHER_LINES, RECENT_LINES = 17, 5  # of the screen, that the text cannot have
NO_SCORE = "A score appears once 30 to 50 rows have labels."
REASONS = {
    "unsure": "the model is unsure",
    "random": "chosen at random",
    "suspect": "its label may be wrong",
    "asked": "decide again",
}


class LabelPanes(View):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    LabelPanes #progress { height: 2; padding: 0 1; }
    LabelPanes #text { padding-left: 1; }
    LabelPanes #choices { height: 11; }
    LabelPanes #choices > * { width: 1fr; height: 100%; }
    LabelPanes #last { height: 1; padding: 0 1; }
    LabelPanes #recent { height: 1fr; }
    LabelPanes #words > .table--cursor, LabelPanes #recent:blur > .table--cursor {
        background: transparent;
    }
    .-narrow LabelPanes #words, .-short LabelPanes #recent, .-tall LabelPanes #last {
        display: none;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pagedown", "scroll_text(1)", "Scroll a long text", show=False),
        Binding("pageup", "scroll_text(-1)", show=False),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.box = LabelBox(self.decide, self._explain)
        self.progress, self.last = Canvas(id="progress"), Canvas(id="last")
        self.text = Sheet(id="text", classes="panel")
        self.words, self.recent = (Table(id=id, classes="panel") for id in ("words", "recent"))
        self.words.can_focus = False
        self._explained: object = None
        self._long_text = 0

    def compose(self) -> ComposeResult:
        yield from (self.progress, self.text, self.box)
        yield Horizontal(self.box.table, self.words, id="choices")
        yield from (self.last, self.recent)

    def decide(self, labels: Sequence[str]) -> None:
        raise NotImplementedError

    def on_resize(self) -> None:
        """Keep the guesses close under the text, and in one place from row to row."""
        width, lines = self.app.size
        room = lines - OTHER_LINES - (RECENT_LINES if lines >= TALL else 0)
        self.text.styles.height = max(min(self._long_text // max(width - 10, 1) + 4, room), 5)

    def action_scroll_text(self, pages: int) -> None:
        self.text.scroll_relative(y=pages * max(self.text.size.height - 1, 1), immediate=True)

    def show_progress(self, labelling: Labelling, name: str) -> None:
        is_taught = bool(self.run.changes.get("teacher"))
        self.progress.show(_counts(labelling, name), _score_line(labelling, is_taught))
        listing = self.decision_listing(labelling, labelling.history[-RECENT:][::-1])
        fill(self.recent, listing, cursor=0, enter="change it")
        last = Text()
        if labelling.history:
            line, decision = labelling.history[-1]
            text = literal(labelling.rows.text(line)[:200], "dim")
            last = Text.assemble(("Last: ", "dim"), self._outcome(decision), "  ", text)
        self.last.show(last)

    def _outcome(self, decision: Decision) -> Text:
        if not decision.labels:
            return Text("skipped", "yellow")
        new, old = map(self.box.names_of, (decision.labels, decision.old_labels))
        if set(decision.labels) == set(decision.old_labels):
            return literal(f"kept {new}", "green")
        return literal(f"{old} → {new}" if old else new, "green")

    def decision_listing(
        self, labelling: Labelling, entries: Sequence[tuple[int, Decision]]
    ) -> Listing:
        origin = labelling.rows.corpus.origin
        columns = (
            number_column("row", 10 * labelling.rows.total),
            name_column("label", (self._outcome(each).plain for _, each in entries[:30])),
            Column("text"),
        )

        def cells(entry: tuple[int, Decision]) -> list[Cell]:
            line, decision = entry
            number = faint(origin.place(line).number)
            return [number, self._outcome(decision), labelling.rows.text(line)]

        return Listing("Decisions, the latest first", columns, entries, cells, empty="None yet.")

    def show_message(self, message: str) -> None:
        set_title(self.text, "")
        self._show_text([literal(word) for word in message.split()])
        clear(self.words, "", "")

    def show_question(self, labelling: Labelling, question: Question | None) -> None:
        self.box.open(labelling, question)
        self._long_text = labelling.rows.long_text_bytes
        self.on_resize()
        if question is not None:
            set_title(self.text, self._title(question))
            words = question.text.split(" ", MOST_WORDS)
            self._show_text([literal(word[:MOST_LETTERS]) for word in words])
            self.text.scroll_home(animate=False, immediate=True)
            if not question.guesses:
                clear(self.words, "", "The model starts once there are two different labels.")

    def _title(self, question: Question) -> Text:
        place = question.place
        title = f"{place.unit} {place.number:,}" if place.unit else place.file
        if question.copies > 1:
            title += f" and {question.copies - 1:,} with the same text"
        style = "bold yellow" if question.reason == "suspect" else ""
        reason = REASONS[question.reason]
        if question.reason == "unsure" and max(question.guesses.values(), default=0) > SURE:
            reason = "a model with less to learn from is unsure"
        return literal(f"{title} · {reason}", style)

    def _show_text(self, words: Sequence[Text]) -> None:
        self.text.show(lambda width, _: Lines(wrapped(words, width)))

    def _explain(self) -> None:
        """Tint the text for the label at the cursor, and find the words behind each guess."""
        question, label, dark = self.box.question, self.box.table.item, self.dark
        if question is None or not question.guesses:
            self.drop("explain")
            return
        label = label if label in question.guesses else next(iter(question.guesses))
        if (question, label, dark) == self._explained:
            return
        self._explained, words = (question, label, dark), self.box.words

        def work() -> tuple[Explained, list[Text], dict[str, str]]:
            explained = Explained(question.explain(label), question.prefix).prepare()
            count = len(explained.result.words) - 1
            pieces = list(tinted(explained, dark, range(min(count, MOST_WORDS)), padded=False))
            if count > MOST_WORDS:
                pieces.append(Text("…"))
            return explained, pieces, dict(words) or _words_behind(question)

        self.ask(work, partial(self._show_explanation, question), key="explain")

    def _show_explanation(
        self, question: Question, found: tuple[Explained, list[Text], dict[str, str]]
    ) -> None:
        if question is not self.box.question:
            return
        explained, pieces, self.box.words = found
        self.box.table.refresh()
        self._show_text(pieces)
        label, versus = map(explained.name, (explained.result.label, explained.result.versus))
        note = Text.assemble("for ", literal(label, "green"), " · for ", literal(versus, "red"))
        set_title(self.text, self._title(question), note)
        listing = word_listing(explained)
        fill(self.words, replace(listing, columns=listing.columns[:3]))


def _words_behind(question: Question) -> dict[str, str]:
    """Return the words that contribute most to each of the likely labels."""
    found = {}
    for label, probability in list(question.guesses.items())[:EXPLAINED_GUESSES]:
        if probability >= LEAST_EXPLAINED:
            words = sorted(question.explain(label).words[:-1], key=lambda word: -word.contribution)
            least = max(words[0].contribution / 5, 0)
            strongest = dict.fromkeys(word.text for word in words if word.contribution > least)
            found[label] = " ".join(list(strongest)[:WORDS_A_GUESS])
    return found


def _counts(labelling: Labelling, name: str) -> Text:
    parts = [f"{labelling.labelled_rows:,} of {labelling.rows.total:,} labelled"]
    if labelling.changes:
        decisions = counted(len(labelling.changes), "decision")
        parts.append(f"{decisions}, {'saved' if labelling.is_saved else 'unsaved'}")
    if suspects := len(labelling.suspects):
        parts.append(counted(suspects, "suspect"))
    return Text.assemble(literal(name, "bold"), ("   " + " · ".join(parts), "dim"))


def _score_line(labelling: Labelling, is_taught: bool) -> Text:
    if (score := labelling.learner.score) is None:
        return Text(NO_SCORE if labelling.learner.has_measured else "Scoring…", "dim")
    now = share_with_interval(score.precision, score.interval)
    name, rows = (
        ("Precision with no teacher", "rows") if is_taught else ("Precision", "held-out rows")
    )
    line = Text.assemble(f"{name} ", (now, "bold"), f" on {score.rows:,} {rows}")
    if score.earlier_precision is not None:
        earlier = percent(score.earlier_precision)
        line.append(f", from {earlier} with {counted(score.earlier_labelled, 'label')}")
    return line
