"""Choosing a row's labels from a list: by Enter, a digit, or a few typed letters."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, cast

from rich.text import Text
from textual import events, on
from textual.binding import Binding, BindingType
from textual.widgets import Input

from fasttext_engine.text.labels import display_label, spelling_key
from fasttext_engine.workflows.labelling.session import Labelling, Question
from fasttext_explorer.printouts.explanation.explained import chance
from fasttext_explorer.printouts.listing import filled, name_column
from fasttext_explorer.shell.base import Shell
from fasttext_explorer.widgets.canvas import set_title
from fasttext_explorer.widgets.columns import Cell, Column
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.widgets.text_box import TextBox

DIGITS = "123456789"
NEW = ""  # stands in the list for the label that is being typed


class LabelList(Table):
    """Its cursor shows what Enter gives, so it stands out while the box has the focus too."""

    DEFAULT_CSS = "LabelList > .table--cursor { background: $primary 24%; }"


class LabelBox(TextBox):
    """It fills `table`, which its parent lays out, and calls `decide` with the chosen labels."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", "Accept", tooltip="Give the label at the cursor"),
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
    ]

    def __init__(
        self, decide: Callable[[Sequence[str]], None], moved: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(classes="slim", select_on_focus=False)
        self.table = LabelList(classes="panel")
        self.question: Question | None = None
        self.words: Mapping[str, str] = {}  # that contribute most to each label
        self._decide, self._moved = decide, moved
        self._labels: list[str] = []  # in the order of the list
        self._digits: dict[str, str] = {}  # each label's key
        self._ticked: list[str] = []
        self._is_multi_label, self._listed_for = False, ""

    def open(self, labelling: Labelling, question: Question | None) -> None:
        self._labelling, self.question, self.words = labelling, question, {}
        self._labels = _in_order(question) if question else []
        names = list(map(self.name_of, self._labels))
        self._digits = dict(zip(self._labels, _digit_keys(names), strict=False))
        self._is_multi_label = labelling.is_multi_label
        own = question.labels if question else ()
        self._ticked = list(own) if self._is_multi_label or len(own) > 1 else []
        self.placeholder = _hint(bool(self._labels), bool(self._digits)) if question else ""
        self.put("")
        self._list(question.suggested if question else None)

    def name_of(self, label: str) -> str:
        return display_label(label, self._labelling.prefix)

    def names_of(self, labels: Sequence[str]) -> str:
        return ", ".join(map(self.name_of, labels))

    def _list(self, cursor_on: str | None = None) -> None:
        self._listed_for = typed = self.text.strip()
        labels = self._matching(typed) if typed and self.question else self._labels
        names = [*map(self.name_of, self._labels), self._new_name() if typed else ""]
        columns = (
            Column(width=3),
            name_column("", names, most=36),
            Column(width=6, right=True),
            Column(width=10, needs=90),
            Column(),
        )
        cursor = labels.index(cursor_on) if cursor_on in labels else 0
        self.table.show(labels, self._cells, columns=columns, cursor=cursor)
        self.follow_cursor()

    def _new_name(self) -> str:
        return f"new label: {self._listed_for}"

    def _matching(self, typed: str) -> list[str]:
        """An exact match comes first, then matches at the start of a word, then the others."""
        key, found = spelling_key(typed), []
        for label in self._labels:
            name = self.name_of(label)
            spaced = " " + "".join(char if char.isalnum() else " " for char in name.casefold())
            words = typed.casefold().split()
            if spelling_key(name) == key:
                found.append((0, label))
            elif all(word in name.casefold() for word in words):
                found.append((1 if all(f" {word}" in spaced for word in words) else 2, label))
        found.sort(key=lambda each: each[0])
        labels = [label for _, label in found]
        return labels if found and found[0][0] == 0 else [*labels, NEW]

    def _cells(self, label: str) -> list[Cell]:
        assert self.question is not None
        if label == NEW:
            return ["", literal(self._new_name(), "yellow")]
        digit = " " if self._listed_for else self._digits.get(label, " ")
        key = Text.assemble((digit, "bold blue"), (" ✓" if label in self._ticked else "", "green"))
        name = literal(self.name_of(label), "bold" if label == self.question.suggested else "")
        note = literal(self.words.get(label, ""), "dim")
        if label in self.question.labels:
            note = Text.assemble(("its label now  ", "yellow"), note)
        if (probability := self.question.guesses.get(label)) is None:
            return [key, name, "", "", note]
        return [key, name, chance(probability), filled(probability), note]

    def follow_cursor(self) -> None:
        """Say what Enter would do."""
        chosen = self._chosen(self.table.item)
        names = [self._listed_for if each == NEW else self.name_of(each) for each in chosen]
        title = Text.assemble(("enter  ", "bold blue"), literal(", ".join(names), "bold"))
        hidden = len(self.table.items) - len(DIGITS)
        set_title(self.table, title if names else "", f"{hidden:,} more" if hidden > 0 else "")
        self._moved()

    def _chosen(self, label: str | None) -> list[str]:
        if label is None or (self._ticked and not self._listed_for):
            return self._ticked
        return list(dict.fromkeys([*self._ticked, label]))

    @on(Input.Changed)
    def _narrow(self) -> None:
        if self.text.strip() != self._listed_for:
            self._list(None if self.text.strip() or not self.question else self.question.suggested)

    def _named(self, label: str) -> str:
        return self._labelling.label_named(self._listed_for) if label == NEW else label

    def _tick(self, label: str) -> None:
        label = self._named(label)
        if self._listed_for and label not in self._digits:  # so that its tick is in sight
            self._labels = list(dict.fromkeys([label, *self._labels]))
        if label in self._ticked:
            self._ticked.remove(label)
        else:
            self._ticked.append(label)
        was_typed = bool(self._listed_for)
        self.put("")
        self._list(None if was_typed else label)

    def action_accept(self) -> None:
        self._guarded(lambda: self._give(self._chosen(self.table.item)))

    def action_step(self, rows: int) -> None:
        self.table.move_to(self.table.cursor + rows)
        self.follow_cursor()

    def _give(self, labels: Sequence[str]) -> None:
        if labels:
            self._decide(list(dict.fromkeys(map(self._named, labels))))

    def _guarded(self, step: Callable[[], None]) -> None:
        cast(Shell, self.app).guarded(step)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "undo_typing" or bool(self.value)  # or else its key undoes a decision

    def action_undo_typing(self) -> None:
        self.clear()

    async def _on_key(self, event: events.Key) -> None:
        """Act on each key here and now. A binding would run after the keys typed behind it."""
        self._narrow()
        by_digit = {digit: label for label, digit in self._digits.items()}
        if event.character == ",":
            if self.table.items:
                self._guarded(lambda: self._tick(self.table.item))
        elif not self.value and (label := by_digit.get(event.character or "")):
            if self._is_multi_label:
                self._tick(label)
            else:
                self._guarded(lambda: self._give([*self._ticked, label]))
        elif not event.is_printable and (active := self.screen.active_bindings.get(event.key)):
            await self.app.run_action(active.binding.action, active.node)
        else:
            return
        self.untouched = self.passes_digits = False
        event.stop().prevent_default()


def _in_order(question: Question) -> list[str]:
    """Few labels keep their places, and so their keys. Of many, the likeliest come first."""
    if len(labels := question.choices) <= len(DIGITS):
        return list(labels)
    known = set(labels)
    first = question.suggested, *question.labels, *question.guesses, *labels
    return [label for label in dict.fromkeys(first) if label in known]


def _digit_keys(names: list[str]) -> Sequence[str]:
    """Labels that are digits are their own keys, and longer numbers must be typed."""
    if names and all(len(name) == 1 and name.isdecimal() for name in names):
        return names
    return () if 2 * sum(name[0].isdecimal() for name in names) > len(names) else DIGITS


def _hint(has_labels: bool, has_digits: bool) -> str:
    if not has_labels:
        return "Type this row's label"
    start = "Press a digit, or type" if has_digits else "Type"
    return f"{start} a label, old or new. A comma gives several."
