"""The panes of the Explain view, and how an explanation fills them."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import accumulate, takewhile

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from fasttext_explorer.printouts.explanation import attention, tables
from fasttext_explorer.printouts.explanation.explained import Explained, Row, is_unspaced
from fasttext_explorer.printouts.explanation.flips import flips
from fasttext_explorer.printouts.explanation.sentence import tinted, wrapped
from fasttext_explorer.printouts.listing import Listing
from fasttext_explorer.shell.bars import on_click
from fasttext_explorer.views.base import TALL
from fasttext_explorer.views.correcting import with_corrections
from fasttext_explorer.views.explain.explaining import Explaining
from fasttext_explorer.views.listings import fill
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.widgets.text_box import TextBox

SIDE_BY_SIDE = 132  # columns, from which a word's features stand beside the words
MOST_AT_ONCE = 2000  # features; in a longer text, a word's own may be slow to gather
WORD_CELLS = 7  # that a word takes on average, with its space


class ExplainPanes(Explaining):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    ExplainPanes #answer { height: 5; }
    .-tall ExplainPanes #answer { height: 7; }
    ExplainPanes #labels { width: 2fr; min-width: 40; max-width: 64; }
    ExplainPanes #sentence { width: 3fr; padding: 0 1; }
    ExplainPanes #parts { height: 3fr; }
    ExplainPanes #words { width: 3fr; }
    ExplainPanes #features { width: 2fr; }
    ExplainPanes #flips { height: 3; padding: 0 2; }
    .-tall ExplainPanes #flips { height: 2; }
    ExplainPanes #evidence { height: 2fr; }
    ExplainPanes #evidence > * { width: 1fr; }
    ExplainPanes .panel { height: 100%; }
    ExplainPanes #parts.-stacked { layout: vertical; }
    ExplainPanes #parts.-stacked #words { width: 100%; height: 5; }
    ExplainPanes #parts.-stacked #features { width: 100%; height: 1fr; }
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.box = TextBox(placeholder="Type a sentence")
        self.labels = Table(id="labels", classes="panel")
        self.sentence = Canvas(id="sentence", classes="panel")
        self.flips = Canvas(id="flips")
        self.words, self.features = (Table(id=id, classes="panel") for id in ("words", "features"))
        self.similar = Table(classes="panel")
        self.matrix = Canvas(classes="panel")
        self.parts = Horizontal(self.words, self.features, id="parts")
        self.evidence = Horizontal(self.similar, self.matrix, id="evidence")
        self.front: Table | Canvas = self.words  # what has the room on a small screen

    def compose(self) -> ComposeResult:
        yield self.box
        yield Horizontal(self.labels, self.sentence, id="answer")
        yield from (self.parts, self.flips, self.evidence)

    def depends_on(self) -> Hashable:
        subject, run = self.state.subject, self.run
        question = self.state.text, subject.label, subject.versus, subject.held_out
        return run.version, run.updates, question

    def redraw(self) -> None:
        self.box.put(self.state.text)
        self._arrange()
        self.explain()

    def on_resize(self) -> None:
        if not self.blocked:
            self._arrange()
            self.show_explanation(is_new=False)

    def _arrange(self) -> None:
        wide = self.app.size.width >= SIDE_BY_SIDE
        tall = self.app.size.height >= TALL
        attends = self.run.model.core.settings.pooling == "self-attention"
        has_data = self.run.corpus is not None
        if self.front is self.matrix and not attends:
            self.front = self.words
        below = self.front in (self.similar, self.matrix)
        self.parts.display = tall or not below
        self.evidence.display = below or (tall and (attends or has_data))
        # A sentence with no spaces is one word, and all that there is to see is inside it.
        stacked = not wide and len(words := self.state.text.split()) == 1 and is_unspaced(words[0])
        self.parts.set_class(stacked, "-stacked")
        self.words.display = wide or stacked or self.front is not self.features
        self.features.display = wide or stacked or self.front is self.features
        self.similar.display = (wide and has_data) or self.front is not self.matrix
        self.matrix.display = attends and (wide or self.front is self.matrix)

    def _title(self, note: str) -> None:
        run, about = self.run, ""
        if self.state.uses_held_out:
            about = ", with its weights from before it saw the held-out lines (b)"
        elif run.active and run.progress:
            about = f", as it learns: {run.progress.stage} {run.progress.fraction:.0%}"
        set_title(self.box, run.name + about, note)

    def show_failure(self, message: str) -> None:
        self._title("")
        for table in (self.labels, self.words, self.features, self.similar):
            table.show((), empty=message if table is self.words else "")
            set_title(table, "")
        for canvas in (self.sentence, self.flips, self.matrix):
            canvas.show()

    def show_explanation(self, is_new: bool) -> None:
        if (explained := self.explained) is None:
            return
        self._title(explained.known())
        if is_new:
            self.similar.move_to(0)
        cursor = 0 if is_new else None
        most = 5 if self.app.size.height >= TALL else 3
        fill(self.labels, tables.label_listing(explained, most), cursor)
        self._show_words(explained, cursor)
        self._show_word(explained, is_new=is_new)

    def _show_words(self, explained: Explained, cursor: int | None) -> None:
        fill(self.words, tables.word_listing(explained), cursor=cursor, enter="inside the word")

    def _show_word(self, explained: Explained, is_new: bool) -> None:
        """Show the word at the cursor. If it `is_new`, the other views get it too."""
        row, dark = self.words.item, self.dark
        inside = partial(tables.inside_listing, explained, row)
        if len(explained.result.features) <= MOST_AT_ONCE:
            self.drop("inside")
            fill(self.features, inside(), cursor=0 if is_new else None)
        else:
            self.ask(inside, partial(self._show_inside, 0 if is_new else None), key="inside")
        self.sentence.draw(partial(self._sentence, explained, row))
        self.matrix.draw(
            partial(attention.matrix_lines, explained, dark, around=min(row, default=0))
        )
        if is_new and (word := explained.word_at(row)):
            self.state.look_at(word=word.text)

    def _show_inside(self, cursor: int | None, listing: Listing) -> None:
        if self.explained is not None:
            fill(self.features, listing, cursor)
            self._count_features()

    def _sentence(self, explained: Explained, row: Row, width: int, height: int) -> Sequence[Text]:
        """Of a text that is too long, show the part around the word at the cursor."""
        words, at, first = explained.result.words[:-1], min(row, default=0), 0
        before = words[: min(at + 1, width * height)]
        if sum(cell_len(word.text) + 2 for word in before) > width * (height - 1):
            first = max(min(at, len(words) - 1) - width * height // (3 * WORD_CELLS), 0)
        room = accumulate(cell_len(word.text) + 1 for word in words[first:])
        last = first + sum(1 for _ in takewhile(lambda used: used < width * height, room)) + 1
        pieces = tinted(explained, self.dark, range(first, min(last, len(words))), row)
        return wrapped([Text("…"), *pieces] if first else pieces, width)

    def show_evidence(self) -> None:
        if (explained := self.explained) is None:
            return
        self._show_words(explained, None)
        self.flips.draw(lambda width, _: list(_advice(explained, width)))
        if self.run.corpus is None:
            empty = "Press o to open the model's data."
        elif self.run.active:
            empty = "Similar lines are found when training ends."
        else:
            empty = "Indexing…"
        title = f"most similar {self.run.corpus_name}, as the model sees them"
        fill(self.similar, tables.similar_listing(explained, title, empty), cursor=None)
        with_corrections(self, self.similar, lambda near: near.text)
        set_title(self.matrix, attention.TITLE)
        self._count_features()

    def _count_features(self) -> None:
        if self.features.display:
            self.count(((each.text, each.kind) for each in self.features.items), "features")

    def show_counts(self) -> None:
        if self.explained:
            self._show_words(self.explained, None)
        self.features.refresh()


def _advice(explained: Explained, width: int) -> Iterator[Text]:
    """Yield the flips and the closest line, each after the key that goes to it."""
    for key, (edit, text) in zip("fa", flips(explained, width - 2), strict=False):
        mark = (f"{key} " if edit else "  ", "bold blue")
        yield Text.assemble(mark, text, style=on_click(f"press('{key}')"))
    if explained.neighbours:
        near = explained.neighbours[0]
        start = "this text is in the data, labelled " if near.same else "closest line: "
        text = literal("" if near.same else f" {near.text[:width]}", "dim")
        yield Text.assemble(("m ", "bold blue"), start, tables.labels_of(explained, near), text)
