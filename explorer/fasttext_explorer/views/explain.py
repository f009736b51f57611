"""The Explain view: why this text gets its label, at every keystroke."""

from collections.abc import Hashable, Sequence
from itertools import accumulate, takewhile
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input

from fasttext_engine.analysis.explanation import Feature
from fasttext_explorer.exports import PAGE_COLUMNS
from fasttext_explorer.printouts import explanation_report as reports
from fasttext_explorer.printouts.explanation import Explained, Row, wrapped
from fasttext_explorer.shell.bars import on_click
from fasttext_explorer.shell.dialogs import Search
from fasttext_explorer.views.base import TALL, Export, View
from fasttext_explorer.views.explain_study import Study
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.marks import literal, percent
from fasttext_explorer.widgets.table import Column, Table
from fasttext_explorer.widgets.text_box import TextBox

CODE_LENGTH = "Each branch of the Huffman tree starts at even odds, so a shorter code starts ahead."
SIDE_BY_SIDE = 132  # columns, from which a word's features stand beside the words
WORD_CELLS = 7  # that a word takes on average, with its space


class ExplainView(View):
    HELP = """Type, and see why the label wins. Green words push toward it; red, underlined ones
    push toward its rival; unknown words are in italics. The numbers are exact: they add up to the
    lead, in log odds. “Without it” is the label's probability when the model answers again with
    that word removed. “Lines” counts the training lines that hold a word: in all, with the label,
    and with its rival. Enter opens a word's features, and then a feature's training lines."""
    SCOPED_CSS = False
    DEFAULT_CSS = """
    ExplainView #answer { height: 5; }
    .-tall ExplainView #answer { height: 7; }
    ExplainView #labels { width: 2fr; min-width: 40; max-width: 64; }
    ExplainView #sentence { width: 3fr; padding: 0 1; }
    ExplainView #parts { height: 3fr; }
    ExplainView #words { width: 3fr; }
    ExplainView #features { width: 2fr; }
    ExplainView #flips { height: 3; padding: 0 2; }
    .-tall ExplainView #flips { height: 2; }
    ExplainView #evidence { height: 2fr; }
    ExplainView #evidence > * { width: 1fr; }
    ExplainView .panel { height: 100%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l", "pick('label')", "Why not", tooltip="Ask why not another label"),
        Binding("v", "pick('versus')", "Versus", tooltip="Compare with another label"),
        Binding("t", "lines", "Lines", tooltip="List the training lines that hold this"),
        Binding("w", "subwords", "Subwords", tooltip="Open this word in Subwords"),
        Binding("m", "more", "More", tooltip="Similar lines, and the attention matrix"),
        Binding("n", "example", "Next", tooltip="Explain another example"),
        Binding("f", "flip(0)", "Remove the words that flip the answer", show=False),
        Binding("a", "flip(1)", "Add the words that flip the answer", show=False),
        Binding("h", "huffman", "Open the label's Huffman path", show=False),
        Binding("b", "weights", "Switch between the held-out and the final weights", show=False),
    ]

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

    # Drawing.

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

    # Moving about.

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

    @on(Input.Changed)
    def _typed(self) -> None:
        if (text := self.box.text) != self.state.text:
            # A question asked about one text outlives edits to it, but not a fresh start.
            fresh = {"label": None, "versus": None, "held_out": False} if len(text) <= 1 else {}
            self.look_at(text=text, **fresh)

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self.arrive(typing=False)

    @on(Table.Highlighted, "#words")
    def _word_highlighted(self) -> None:
        if self.study.explained and not self.blocked:
            self._show_word(self.study.explained, share=True)
            self._count_features()

    def on_click(self, event: events.Click) -> None:
        if (at := event.style.meta.get("word")) is not None and not self.blocked:
            self.words.move_to(next((n for n, row in enumerate(self.words.items) if at in row), 0))
            self._word_highlighted()
            self._bring(self.words)

    @on(Table.Chosen)
    def _chosen(self, event: Table.Chosen) -> None:
        if self.blocked or self.study.explained is None:
            return
        if event.table is self.words:
            self._bring(self.features)
        elif event.table is self.features:
            self.action_lines()
        elif event.table is self.labels:
            self._compare("label", event.item.label)
        else:
            self.front = self.words
            self.go("explain", text=event.item.text, label=None, versus=None)

    def _compare(self, role: str, label: str) -> None:
        if explained := self.study.explained:
            wins = label == explained.result.answer
            asked = {"label": None if wins else label, "versus": None}
            self.go("explain", **(asked if role == "label" else {"versus": label}))

    def action_pick(self, role: str) -> None:
        predictor, text, model = self.state.predictor, self.state.text, self.run.model
        labels, names = model.dictionary.labels, model.label_names

        def ranked() -> list[tuple[int, float]]:
            ids, chances = predictor.predict_one(text, -1, 0.0)
            found = dict(zip(ids, chances.tolist(), strict=True))
            return [*found.items(), *((at, 0.0) for at in range(len(labels)) if at not in found)]

        def offer(items: list[tuple[int, float]]) -> None:
            heading = "Why not…" if role == "label" else "Compare with…"
            columns = Column(), Column(width=7, right=True)
            dialog = Search(heading, "", items, lambda i: [names[i[0]], percent(i[1], 1)], columns)
            self.shell.files.ask(dialog, lambda item: self._compare(role, labels[item[0]]))

        self.ask(ranked, offer, key="labels")

    def _pointed_at(self) -> tuple[str, str, str] | None:
        """Return the text and kind of the feature or word at the cursor, and its word."""
        if self.study.explained is None or not self.words.item:
            return None
        word = self.study.explained.result.words[self.words.item[0]].text
        feature: Feature | None = self.features.item if self.features.has_focus else None
        return (feature.text, feature.kind, word) if feature else (word, "word", word)

    def action_lines(self) -> None:
        if found := self._pointed_at():
            self.show_lines(*found[:2])

    def action_subwords(self) -> None:
        if found := self._pointed_at():
            self.go("subwords", word=found[0] if found[1] == "word n-gram" else found[2])

    def action_huffman(self) -> None:
        self.go("huffman")

    def action_more(self) -> None:
        attends = self.run.model.settings.pooling == "self-attention"
        after = {self.similar: self.matrix if attends else self.words, self.matrix: self.words}
        self._bring(after.get(self.front, self.similar))

    def action_example(self) -> None:
        examples, text = self.run.examples, self.state.text
        following = examples[(examples.index(text) + 1) % len(examples) if text in examples else 0]
        self.go("explain", text=following, label=None, versus=None)

    def action_flip(self, which: int) -> None:
        flips = list(self.study.explained.flips()) if self.study.explained else []
        if flips and (edit := flips[which][0]):
            self.go("explain", text=edit.text)

    def action_weights(self) -> None:
        if self.run.exam and self.run.exam.held_out:
            self.look_at(held_out=not self.state.subject.held_out)
        else:
            self.shell.tell("This model has only one set of weights.")

    def export(self) -> Export | None:
        if (explained := self.study.explained) is None:
            return None
        page = list(reports.report(explained, PAGE_COLUMNS, dark=False))
        if self.state.uses_held_out:
            page.insert(0, Text("With the weights from before the held-out lines were learned.\n"))
        rows = reports.feature_rows(explained)
        return Export(reports.page_title(explained), page, reports.HEADER, rows)

    def command(self) -> Sequence[object]:
        data, text, flags = self.run.data, self.state.text, []
        for flag, label in zip(("--label", "--versus"), self.study.labels(), strict=True):
            flags += [f"{flag}={label}"] if label else []
        flags += ["--data", data.source.name, *data.column_flags()] if data else []
        if text.startswith("-"):
            text = f" {text}"  # or it would be read as a flag
        return ["explain", self.run.file, text, *flags]
