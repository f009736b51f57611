"""A decoder's Errors view: its scores, its worst sentences by kind, and the sweep."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from fasttext_engine.api.decoder_evaluation import SEARCH_FAULTS, DecoderReport, SentenceResult
from fasttext_engine.search import Settings
from fasttext_explorer.exports import PAGE_COLUMNS, Export
from fasttext_explorer.flags import TEST_FILE, search_flags
from fasttext_explorer.printouts import decoder_report, decoder_sweep
from fasttext_explorer.views.decoder_errors.heat_map import HeatMap
from fasttext_explorer.views.decoder_errors.scores import DECODING, SWEEPING, DecoderScores
from fasttext_explorer.views.inquiry import Question, for_any_source, inquiry_of
from fasttext_explorer.views.listings import MOST_EXPORTED, clear, fill
from fasttext_explorer.views.paged import page_bindings
from fasttext_explorer.widgets.canvas import Canvas, set_title
from fasttext_explorer.widgets.grid import Grid
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table

CAPTION = 10  # cells


class DecoderErrorsView(DecoderScores):
    HELP = """Each source is decoded and compared with all of its references. A search error is an
    output that the model scores higher than the winner, found by a much wider beam or among the
    references. The missed output may be better or worse than the winner, by chrF. A model error is
    a wrong output that no search would fix. Enter goes from a kind to its
    sentences, and from a sentence to its search. The sweep tries widths and length penalties."""
    PAGES: ClassVar = {"mistakes": "m", "sweep": "w"}
    BINDINGS: ClassVar[list[BindingType]] = [
        *page_bindings(PAGES),
        Binding("b", "use_beam", "Beam's settings", tooltip="Score with the Beam view's settings"),
        Binding("u", "undo", "Undo", tooltip="Go back to the previous settings"),
    ]
    SCOPED_CSS = False
    DEFAULT_CSS = """
    DecoderErrorsView #headline { height: 3; padding: 0 1; }
    DecoderErrorsView #lists, DecoderErrorsView HeatMap { height: 1fr; }
    DecoderErrorsView #lists > Table { height: 100%; }
    DecoderErrorsView #kinds { width: 33; }
    DecoderErrorsView #sentences { width: 1fr; }
    DecoderErrorsView #details { height: 7; padding: 0 1; }
    .-wide DecoderErrorsView #kinds { width: 51; }
    .-tall DecoderErrorsView #details { height: 9; }
    DecoderErrorsView.-sweep #lists, DecoderErrorsView.-mistakes HeatMap { display: none; }
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.headline = Canvas(id="headline")
        self.details = Canvas(id="details", classes="panel")
        self.kinds = Table(id="kinds", classes="panel")
        self.sentences = Table(id="sentences", classes="panel")
        self.heat_map = HeatMap(classes="panel")
        self._report: DecoderReport | None = None
        self._is_inside = False  # among the sentences, to which coming back returns
        self._has_moved = False  # until then, the cursor stays on the worst sentence so far

    def compose(self) -> ComposeResult:
        yield from (self.strip, self.headline, Horizontal(self.kinds, self.sentences, id="lists"))
        yield from (self.heat_map, self.details)

    def main_part(self) -> Canvas | Table:
        if self.page == "sweep":
            return self.heat_map
        return self.sentences if self._is_inside else self.kinds

    def depends_on(self) -> Hashable:
        run = self.decoder
        return run.version, run.test_data, self.settings, self.page, self._built, self.parts_seen

    # Showing.

    def redraw(self) -> None:
        report, before = self.report(), self._report
        self._report = report
        is_whole = report is not None and len(report.sentences) == report.total
        self.draw_strip(literal("" if is_whole else self.why_unfinished(DECODING), "yellow"))
        if report is None:
            self.headline.show()
            clear(self.kinds, "Kinds", "")
            clear(self.sentences, "Sentences", self.why_unfinished(DECODING))
        else:
            self.headline.show(
                decoder_report.scores_line(report.scores),
                literal(decoder_report.scope(report, self.data_name), "dim"),
                Text(decoder_report.search_summary(report)),
            )
            if report is not before:
                fill(self.kinds, decoder_report.fault_listing(report), None, "its sentences")
                self._list_sentences(keep_place=self._has_moved)
        if self.page == "sweep":
            self.heat_map.open(self.sweep())
        self._show_details()

    def _list_sentences(self, keep_place: bool) -> None:
        """The cursor stays on its sentence while worse ones arrive above it."""
        if self._report is None:
            return
        listing = decoder_report.sentence_listing(self._report, self.kinds.item)
        number = self.sentences.item.number if keep_place and self.sentences.item else None
        places = (at for at, each in enumerate(listing.items) if each.number == number)
        fill(self.sentences, listing, next(places, 0), enter="its search")

    @on(Table.Highlighted)
    def _highlighted(self, event: Table.Highlighted) -> None:
        self._has_moved = event.table is self.sentences
        if event.table is self.kinds:
            self._list_sentences(keep_place=False)
        self._show_details()

    @on(Grid.Highlighted)
    def _show_details(self) -> None:
        sentence = self.sentences.item
        if self.page == "sweep":
            set_title(self.details, "")
            self.details.show_wrapped(*self._sweep_texts())
        else:
            set_title(self.details, decoder_report.MEANINGS.get(self.kinds.item, ""))
            self.details.draw(lambda *size: self._sentence_lines(sentence, *size))

    def _sweep_texts(self) -> list[Text]:
        sweep, cell = self.heat_map.sweep, self.heat_map.cell
        texts = [decoder_sweep.cell_text(cell)] if cell else []
        if sweep and sweep.is_complete:
            return [*texts, decoder_sweep.advice(sweep)]
        return [*texts, literal(self.why_unfinished(SWEEPING), "yellow")]

    def _sentence_lines(
        self, sentence: SentenceResult | None, width: int, height: int
    ) -> list[Text]:
        """Texts wrap only where that leaves a line for each of them."""
        rows = decoder_report.sentence_rows(sentence) if sentence else []
        lines = []
        for caption, text in rows:
            parts = list(text.wrap(self.app.console, max(width - CAPTION, 1)))
            if len(parts) > (room := max(height // len(rows), 1)):
                for part in parts:
                    part.rstrip()
                parts = [*parts[: room - 1], Text(" ").join(parts[room - 1 :])]
            for place, part in enumerate(parts):
                lines.append(Text.assemble((f"{'' if place else caption:{CAPTION}}", "dim"), part))
        return lines

    # Moving.

    def on_descendant_focus(self) -> None:
        if self.kinds.has_focus or self.sentences.has_focus:
            self._is_inside = self.sentences.has_focus

    @on(Table.Chosen, "#kinds")
    def _open_kind(self) -> None:
        if self.sentences.items:
            self.screen.set_focus(self.sentences)

    @on(Table.Chosen, "#sentences")
    def _open_sentence(self, event: Table.Chosen) -> None:
        sentence, inquiry = event.item, inquiry_of(self.state)
        about_rival = self.kinds.item in SEARCH_FAULTS.values()
        references = sentence.references
        inquiry.take(
            Question(sentence.source, references[0], references=references, about_rival=about_rival)
        )
        inquiry.change(self.settings)
        inquiry.openings += 1
        self._has_moved = True
        self.go("beam")

    def back(self) -> bool:
        if inside := self.sentences.has_focus:
            self.screen.set_focus(self.kinds)
        return inside or super().back()

    # Choosing settings.

    def _score_with(self, settings: Settings) -> None:
        if settings != self.settings:
            self.chosen_settings.append(settings)
        self.sync()

    @on(Grid.Chosen)
    def _cell_chosen(self) -> None:
        if cell := self.heat_map.cell:
            penalty = cell.length_penalty
            self._score_with(replace(self.settings, width=cell.width, length_penalty=penalty))
            self.follow("mistakes")

    def action_use_beam(self) -> None:
        self._score_with(for_any_source(inquiry_of(self.state).settings))

    def action_undo(self) -> None:
        if len(self.chosen_settings) == 1:
            self.shell.tell("There is nothing to undo.")
            return
        self.chosen_settings.pop()
        self.sync()

    # Leaving the app.

    def export(self) -> Export | None:
        if (report := self._report) is None:
            return None
        title = f"Errors of {self.decoder.name}"
        page = decoder_report.summary(report, self.data_name)
        if self.page == "mistakes":
            listed = decoder_report.sentence_section(report, self.kinds.item, MOST_EXPORTED)
            rows = decoder_report.table_rows(self.sentences.items)
            return Export(title, [*page, *listed], decoder_report.TABLE_HEADER, rows)
        if (sweep := self.heat_map.sweep) is None:
            return None
        picture = decoder_sweep.sweep_page(sweep, PAGE_COLUMNS, dark=False)
        cells = [list(decoder_sweep.cell_json(cell).values()) for cell in sweep.cells]
        return Export(title, [*picture, Text(), *page], decoder_sweep.TABLE_HEADER, cells)

    def command(self) -> Sequence[object]:
        run, data = self.decoder, self.decoder.test_data
        files = [data.single_path or TEST_FILE, *data.data_flags()] if data else [TEST_FILE]
        flags = search_flags(self.settings, inquiry_of(self.state).defaults)
        if self.page == "sweep":
            flags.append("--sweep")
        return ["evaluate", run.file, *files, *run.model_flags(), *flags]
