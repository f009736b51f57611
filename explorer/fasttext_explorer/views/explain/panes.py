"""The panes of the Explain view, and how an explanation fills them."""

from collections.abc import Hashable, Sequence
from itertools import accumulate, takewhile

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from fasttext_explorer.printouts.explanation.explained import Explained, Row, wrapped
from fasttext_explorer.shell.bars import on_click
from fasttext_explorer.views.base import TALL, View
from fasttext_explorer.views.explain.study import Study
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table
from fasttext_explorer.widgets.text_box import TextBox

CODE_LENGTH = "Each branch of the Huffman tree starts at even odds, so a shorter code starts ahead."
SIDE_BY_SIDE = 132  # columns, from which a word's features stand beside the words
WORD_CELLS = 7  # that a word takes on average, with its space


class ExplainPanes(View):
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
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.study, self.box = Study(self), TextBox(placeholder="Type a sentence")
        self.labels = Table(id="labels", classes="panel")
        self.sentence, self.flips = Canvas(id="sentence", classes="panel"), Canvas(id="flips")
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
        return (
            run.version,
            run.pulse,
            self.state.text,
            subject.label,
            subject.versus,
            subject.held_out,
        )

    def redraw(self) -> None:
        self.box.put(self.state.text)
        self._arrange()
        self.study.ask()

    def on_resize(self) -> None:
        if not self.blocked:
            self._arrange()
            self.show_explanation(is_new=False)

    def _arrange(self) -> None:
        wide, tall = self.app.size.width >= SIDE_BY_SIDE, self.app.size.height >= TALL
        attends = self.run.model.settings.pooling == "self-attention"
        if self.front is self.matrix and not attends:
            self.front = self.words
        below = self.front in (self.similar, self.matrix)
        self.parts.display = tall or not below
        self.evidence.display = below or (tall and (attends or self.run.corpus is not None))
        self.words.display = wide or self.front is not self.features
        self.features.display = wide or self.front is self.features
        self.similar.display = (
            wide and self.run.corpus is not None
        ) or self.front is not self.matrix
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
            table.show((), empty=message * (table is self.words))
            set_title(table, "")
        for canvas in (self.sentence, self.flips, self.matrix):
            canvas.show()

    def show_explanation(self, is_new: bool) -> None:
        if (explained := self.study.explained) is None:
            return
        self._title(explained.known())
        if is_new:
            self.similar.move_to(0)
        candidates = explained.candidates(5 if self.app.size.height >= TALL else 3)
        columns, cursor = explained.label_columns(candidates), 0 if is_new else None
        self.labels.show(candidates, explained.label_cells, columns=columns, cursor=cursor)
        set_title(self.labels, "answer")
        set_title(self.words, explained.headline(), "enter: inside the word")
        self._show_words(explained, cursor)
        self._show_word(explained, share=is_new)

    def _show_words(self, explained: Explained, cursor: int | None) -> None:
        columns = explained.word_columns()
        self.words.show(explained.rows, explained.word_cells, columns=columns, cursor=cursor)

    def _show_word(self, explained: Explained, share: bool) -> None:
        """Show all that follows the cursor among the words."""
        row, dark = self.words.item, self.dark
        features, word = explained.result.features_of(row), explained.word_at(row)
        cells, columns = explained.feature_cells(features), explained.feature_columns(features)
        empty = "the model has no rows for it" if row else CODE_LENGTH
        self.features.show(
            features, cells, columns=columns, cursor=0 if share else None, empty=empty
        )
        title = f"inside “{word.text[:30]}”" if word else "bias" if row else "code length"
        set_title(self.features, title, explained.breakdown(row, features))
        self.sentence.draw(lambda width, height: self._sentence(explained, row, width, height))
        self.matrix.draw(
            lambda width, height: explained.matrix(dark, width, height, min(row, default=0))
        )
        if share and word:
            self.state.look_at(word=word.text)

    def _sentence(self, explained: Explained, row: Row, width: int, height: int) -> Sequence[Text]:
        """Of a text that is too long, show the part around the word at the cursor."""
        words, at, first = explained.result.words[:-1], min(row, default=0), 0
        if sum(cell_len(word.text) + 2 for word in words[: at + 1]) > width * (height - 1):
            first = max(min(at, len(words) - 1) - width * height // (3 * WORD_CELLS), 0)
        room = accumulate(cell_len(word.text) + 1 for word in words[first:])
        last = first + sum(1 for _ in takewhile(lambda used: used < width * height, room)) + 1
        tinted = explained.tinted(self.dark, range(first, min(last, len(words))), row)
        return wrapped([Text("…"), *tinted] if first else tinted, width)

    def show_evidence(self) -> None:
        if (explained := self.study.explained) is None:
            return
        self._show_words(explained, None)
        lines = [
            Text.assemble(
                (f"{key} " if edit else "  ", "bold blue"), text, style=on_click(f"press('{key}')")
            )
            for key, (edit, text) in zip("fa", explained.flips(), strict=False)
        ]
        for near in explained.neighbours[:1]:
            _, labels, text = explained.neighbour_cells(near)
            start = "in the data as " if near.same else "closest line: "
            parts = (
                ("m ", "bold blue"),
                start,
                labels,
                "" if near.same else literal(f" {text}", "dim"),
            )
            lines.append(Text.assemble(*parts))  # type: ignore[arg-type]
        self.flips.show(*lines)
        empty = "They come when training ends." if self.run.active else "Indexing…"
        empty = empty if self.run.corpus is not None else "Press o to open the model's data."
        cells, columns = explained.neighbour_cells, explained.neighbour_columns()
        self.similar.show(explained.neighbours, cells, columns=columns, cursor=None, empty=empty)
        set_title(self.similar, f"most similar {self.run.corpus_name}, as the model sees them")
        set_title(self.matrix, "attention of each row's word to the others, in %")
        self._count_features()

    def _count_features(self) -> None:
        if self.features.display:
            self.study.count(((each.text, each.kind) for each in self.features.items), "features")

    def show_counts(self) -> None:
        self.words.refresh()
        self.features.refresh()
