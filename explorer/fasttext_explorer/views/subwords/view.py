"""The Subwords view: a word's rows, what else is in their buckets, and the words near it."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on
from textual.binding import Binding, BindingType
from textual.widgets import Input

from fasttext_explorer.exports import Export
from fasttext_explorer.printouts.subwords import word_page
from fasttext_explorer.views.lines import show_lines
from fasttext_explorer.views.listings import shown_panels
from fasttext_explorer.views.paged import page_bindings
from fasttext_explorer.views.subwords.panes import ANALOGY, SubwordsPanes
from fasttext_explorer.widgets.grid import Grid
from fasttext_explorer.widgets.table import Table


class SubwordsView(SubwordsPanes):
    HELP = """
    A word's vector is the mean of its own row and the rows of its n-grams. N-grams are hashed into
    buckets, so unrelated ones can share a row and pull it different ways. "Toward" is the label
    that a row would get by itself. Type two words to see their bigram, part of a word to search the
    dictionary (< and > are a word's ends), or a - b + c for an analogy.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        *page_bindings(SubwordsPanes.PAGES),
        Binding("t", "lines", "Lines", tooltip="List the training lines that hold this n-gram"),
        Binding(
            "h", "path", "Huffman", tooltip="Show the Huffman path of the label it pushes toward"
        ),
    ]

    @on(Input.Changed)
    def _typed(self) -> None:
        self.look_at(word=self._box.text)

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self.action_page("words" if ANALOGY.fullmatch(self._box.text) else self.page)

    @on(Table.Chosen, "#rows")
    def _open_row(self, event: Table.Chosen) -> None:
        if event.item.bucket is None:
            self.action_lines()
        else:
            self._entries.focus()

    @on(Grid.Chosen)
    def _open_bucket(self) -> None:
        self._entries.focus()

    @on(Table.Chosen, "#entries")
    def _open_entry(self, event: Table.Chosen) -> None:
        if self.run.corpus is None and event.item.word:
            self.go("subwords", word=event.item.word)
        else:
            self.action_lines()

    @on(Table.Chosen, "#near, #found")
    def _open_word(self, event: Table.Chosen) -> None:
        self.go("subwords", word=event.item[0])

    def back(self) -> bool:
        if inside := self._entries.has_focus:
            self.main_part().focus()
        return inside or super().back()

    def action_lines(self) -> None:
        focused = self.screen.focused
        if focused in (self._near, self._found) and isinstance(focused, Table) and focused.item:
            show_lines(self, focused.item[0])
            return
        table = self._entries if focused in (self._entries, self._map) else self._rows
        if table.item:
            show_lines(self, table.item.text, table.item.kind)

    def action_path(self) -> None:
        part = self._rows.item
        self.go("huffman", label=self.token_of(part.label) if part and part.label else None)

    def export(self) -> Export | None:
        if (word := self._word) is None:
            return None
        if self.page == "n-grams":
            page = word_page(word, labelled=self.run.kind == "labels")
        else:
            page = shown_panels(self)
        header = "text", "kind", "hash", "bucket", "row", "norm", "label", "shared_with"
        rows = ([getattr(part, name) for name in header] for part in word.subwords + word.pruned)
        return Export(f"Subwords of {word.word}", [*page], header, rows)

    def command(self) -> Sequence[object]:
        data, word = self.run.data, self._shown_word
        flags = data.as_data_flag() if data else []
        if word.startswith("-"):
            flags.append("--")  # or the word would be read as a flag
        return ["subwords", *flags, self.run.file, word]
