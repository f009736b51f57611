"""The Explain view: why this text gets its label, at every keystroke."""

from collections.abc import Callable, Sequence
from os.path import commonprefix
from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.binding import Binding, BindingType
from textual.widgets import Input

from fasttext_engine.analysis.contributions import Feature
from fasttext_explorer.exports import PAGE_COLUMNS, Export
from fasttext_explorer.printouts.explanation import report as reports
from fasttext_explorer.printouts.explanation.explained import chance
from fasttext_explorer.shell.dialogs import SearchDialog
from fasttext_explorer.views.base import following
from fasttext_explorer.views.correcting import CORRECT, correct
from fasttext_explorer.views.explain.panes import ExplainPanes
from fasttext_explorer.views.lines import show_lines
from fasttext_explorer.widgets.canvas import Canvas
from fasttext_explorer.widgets.columns import Column
from fasttext_explorer.widgets.table import Table


def _is_edit(old: str, new: str) -> bool:
    """Whether at least half of the shorter text stays, at its start and its end."""
    start = commonprefix([old, new])  # noqa: RUF071 - these are texts, not paths
    end = commonprefix([old[::-1], new[::-1]])  # noqa: RUF071
    return len(new) > 1 and 2 * (len(start) + len(end)) >= min(len(old), len(new))


class ExplainView(ExplainPanes):
    HELP = """Type, and see why the label wins. Green words push toward it; red, underlined ones
    push toward its rival; unknown words are in italics. The numbers are exact: they add up to the
    lead, in log odds. “Without it” is the label's probability when the model answers again with
    that word removed. “Lines” counts the training lines that hold a word: in all, with the label,
    and with its rival. Enter opens a word's features, and then a feature's training lines."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l", "pick('label')", "Why not", tooltip="Ask why not another label"),
        Binding("v", "pick('versus')", "Versus", tooltip="Compare with another label"),
        CORRECT,
        Binding("t", "lines", "Lines", tooltip="List the training lines that hold this"),
        Binding("w", "subwords", "Subwords", tooltip="Open this word in Subwords"),
        Binding(
            "m", "more", "Similar", tooltip="Show similar lines, and then any attention matrix"
        ),
        Binding("n", "example", "Next", tooltip="Explain another example"),
        Binding("f", "flip(0)", "Remove the words that decide the answer", show=False),
        Binding("a", "flip(1)", "Add words that change the answer", show=False),
        Binding("h", "huffman", "Open the label's Huffman path", show=False),
        Binding("b", "weights", "Switch between the held-out and the final weights", show=False),
    ]

    def arrive(self, typing: bool) -> None:
        if typing or self.blocked:
            super().arrive(typing)
        else:
            self._bring(self.front)

    def _bring(self, part: Table | Canvas) -> None:
        self.front = part
        self._arrange()
        self.screen.set_focus(part if part.can_focus else self.labels, scroll_visible=False)
        self._count_features()

    def back(self) -> bool:
        if was_inside := self.front is not self.words:
            self._bring(self.words)
        return was_inside

    def start_over(self) -> None:
        super().start_over()
        if self.front is not self.matrix:
            self.front = self.words

    def bookmark(self) -> Callable[[], None]:
        front, come_back = self.front, super().bookmark()

        def bring_back() -> None:
            self._bring(front)
            come_back()

        return bring_back

    @on(Input.Changed)
    def _typed(self) -> None:
        if (text := self.box.text) != self.state.text:
            # The chosen labels stay while the text is edited, and are reset for a new text.
            if _is_edit(self.state.text, text):
                self.look_at(text=text)
            else:
                self.look_at(text=text, label=None, versus=None, held_out=False)

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self.arrive(typing=False)

    @on(Table.Highlighted, "#words")
    def _word_highlighted(self) -> None:
        if self.explained and not self.blocked:
            self._show_word(self.explained, is_new=True)
            self._count_features()

    def on_click(self, event: events.Click) -> None:
        if (at := event.style.meta.get("word")) is not None and not self.blocked:
            self.words.move_to(next((n for n, row in enumerate(self.words.items) if at in row), 0))
            self._word_highlighted()
            self._bring(self.words)

    @on(Table.Chosen)
    def _chosen(self, event: Table.Chosen) -> None:
        if self.blocked or self.explained is None:
            return
        if event.table is self.words:
            self._bring(self.features)
        elif event.table is self.features:
            self.action_lines()
        elif event.table is self.labels:
            self._compare("label", event.item.label)
        else:
            self.go("explain", text=event.item.text, label=None, versus=None)

    def _compare(self, role: str, label: str) -> None:
        if self.explained is None:
            return
        if role == "versus":
            self.go("explain", versus=label)
        else:
            wins = label == self.explained.result.answer
            self.go("explain", label=None if wins else label, versus=None)

    def action_pick(self, role: str) -> None:
        model, text = self.state.model, self.state.text
        labels, names = model.core.dictionary.labels, model.core.label_names

        def offer(items: list[tuple[int, float]]) -> None:
            heading = "Why not…" if role == "label" else "Compare with…"
            columns = Column(), Column(width=7, right=True)
            dialog = SearchDialog(
                heading, "", items, lambda i: [names[i[0]], chance(i[1])], columns
            )
            self.shell.ask(dialog, lambda item: self._compare(role, labels[item[0]]))

        self.ask(lambda: model.inspector.ranked_labels(text), offer, key="labels")

    def _pointed_at(self) -> tuple[str, str, str] | None:
        """Return the text and kind of the feature or word at the cursor, and its word."""
        if self.explained is None or not self.words.item:
            return None
        word = self.explained.result.words[self.words.item[0]].text
        feature: Feature | None = self.features.item if self.features.has_focus else None
        return (feature.text, feature.kind, word) if feature else (word, "word", word)

    def action_lines(self) -> None:
        if found := self._pointed_at():
            text, kind, _ = found
            show_lines(self, text, kind)

    def action_correct(self) -> None:
        near = self.similar.item if self.similar.has_focus else None
        correct(self, near.text if near else self.state.text, self.similar.refresh)

    def action_subwords(self) -> None:
        if found := self._pointed_at():
            text, kind, word = found
            self.go("subwords", word=text if kind == "word n-gram" else word)

    def action_huffman(self) -> None:
        self.go("huffman")

    def action_more(self) -> None:
        attends = self.run.model.core.settings.pooling == "self-attention"
        after = {self.similar: self.matrix if attends else self.words, self.matrix: self.words}
        self._bring(after.get(self.front, self.similar))

    def action_example(self) -> None:
        text = following(self.run.examples, self.state.text)
        self.go("explain", text=text, label=None, versus=None)

    def action_flip(self, which: int) -> None:
        edits = self.explained and self.explained.edits
        if edits and (edit := (edits.flip_by_removing, edits.flip_by_adding)[which]):
            self.go("explain", text=edit.text)

    def action_weights(self) -> None:
        if self.run.evaluation_set and self.run.evaluation_set.held_out:
            self.look_at(held_out=not self.state.subject.held_out)
        else:
            self.shell.tell("This model has only one set of weights.")

    def export(self) -> Export | None:
        if (explained := self.explained) is None:
            return None
        page = list(reports.report(explained, PAGE_COLUMNS, dark=False))
        if self.state.uses_held_out:
            page.insert(0, Text("With the weights from before the held-out lines were learned.\n"))
        rows = reports.feature_rows(explained)
        return Export(reports.page_title(explained), page, reports.HEADER, rows)

    def command(self) -> Sequence[object]:
        data, text, flags = self.run.data, self.state.text, []
        label, versus = self.compared_labels()
        if self.explained and (versus or self.state.uses_held_out):
            # The saved model may answer otherwise, even with the rival, so name both.
            label, versus = self.explained.result.label, self.explained.result.versus
        if label:
            flags.append(f"--label={label}")
        if versus:
            flags.append(f"--versus={versus}")
        if data:
            flags += data.as_data_flag()
        if text.startswith("-"):
            text = f" {text}"  # or it would be read as a flag
        return ["explain", self.run.file, text, *flags]
