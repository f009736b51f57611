"""The Beam view: its layout and its keys."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.events import Mount
from textual.widgets import Input

from fasttext_engine.api.decoding import first_mistake, prefix_tokens
from fasttext_engine.errors import InputError
from fasttext_engine.search import Settings
from fasttext_explorer.exports import Export
from fasttext_explorer.flags import search_flags
from fasttext_explorer.printouts.beam.candidates import arithmetic
from fasttext_explorer.printouts.beam.report import TABLE_HEADER, page, table_rows
from fasttext_explorer.shell.dialogs import Prompt
from fasttext_explorer.views.base import following
from fasttext_explorer.views.beam import edits
from fasttext_explorer.views.beam.cursor import BeamCursor
from fasttext_explorer.views.beam.keys import FAR, KEYS
from fasttext_explorer.views.beam.knobs import Knobs, with_typed
from fasttext_explorer.views.beam.panes import SIDES, Panes
from fasttext_explorer.views.beam.searching import Searching, SearchResult
from fasttext_explorer.views.beam.summary import summary_lines
from fasttext_explorer.views.inquiry import for_any_source
from fasttext_explorer.widgets.canvas import Canvas
from fasttext_explorer.widgets.sheet import Sheet

PLAY_SECONDS = 0.5
SUMMARY_LINES = 4  # at least, so that the panes seldom move


def _has_new_diagnosis(before: SearchResult, answer: SearchResult) -> bool:
    """Whether another output is expected, or the search has just begun to lose it."""
    old, new = before.paths.diagnosis, answer.paths.diagnosis
    if old is None or new is None or old.text != new.text:
        return True
    return before.scorer is answer.scorer and old.fall is None and new.fall is not None


class BeamView(Searching):
    HELP = """Each step extends every live output by one token and keeps the best. A candidate's
    total is the sum of its tokens' log-probabilities, and its score is that total after the
    penalties. Type the output that you expected, to learn whether the search or the model
    missed it. ★ winner, ◆ expected, ▲ an output that scores higher than the winner, ✓ finished,
    ✗ pruned, ⊘ blocked by a constraint, ■ stopped."""
    SCOPED_CSS = False
    DEFAULT_CSS = """
    BeamView #summary { height: 4; padding: 0 1; }
    BeamView #sum { height: 2; padding: 0 1; }
    .-tall BeamView #summary { margin-top: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [*KEYS]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.knobs, self.panes = Knobs(), Panes()
        self.summary, self.sum = Canvas(id="summary"), Canvas(id="sum")
        self.cursor: BeamCursor | None = None
        self.playing = False
        self._openings = 0
        self._awaits_rival = False

    def compose(self) -> ComposeResult:
        yield from self.compose_pair()
        yield from (self.knobs, self.summary, self.panes, self.sum)

    @on(Mount)
    def _start_clock(self) -> None:
        self.set_interval(PLAY_SECONDS, self._play_on)

    # Showing.

    def show_answer(self, before: SearchResult | None) -> None:
        self._show_knobs()
        self.show_verdict()
        if self.answer is None:
            self._point_at(None)
            return
        paths, cursor = self.answer.paths, self.cursor
        if self._openings != self.inquiry.openings:
            self._openings, cursor = self.inquiry.openings, None
            self._awaits_rival = self.question.about_rival
        failure = BeamCursor.at_failure(paths) if paths.is_lost else None
        if cursor is None or before is None or before.paths.trace.source != paths.trace.source:
            cursor = failure or BeamCursor.along(paths, 1, ())
        elif failure and _has_new_diagnosis(before, self.answer):
            cursor = failure
        else:
            cursor = BeamCursor.along(paths, cursor.step, cursor.tokens)
        self._point_at(cursor)
        self.show_sweep()

    def show_check(self) -> None:
        self.show_verdict()
        if self.answer is None or self.cursor is None:
            return
        paths = self.answer.paths
        at_rival = BeamCursor.at_rival(paths) if self._awaits_rival else None
        self._awaits_rival = False
        self._point_at(at_rival or BeamCursor(paths, self.cursor.step, 0).at(self.cursor.row))
        self.show_sweep()

    def _show_knobs(self) -> None:
        self.knobs.show(
            self.settings, self.answer.paths.trace.length_limit if self.answer else None
        )

    def show_verdict(self) -> None:
        width = max(self.size.width - 2, 20)
        lines = summary_lines(self.answer, self.problem, self.app.console, width)
        most = self.app.size.height // 3
        self.summary.styles.height = min(max(len(lines), SUMMARY_LINES), most)
        self.summary.show(*lines)

    def show_sweep(self) -> None:
        if self.answer is not None:
            self.panes.show_outputs(self.answer.paths, self.sweep)

    def on_resize(self) -> None:
        self.show_verdict()

    def _point_at(self, cursor: BeamCursor | None) -> None:
        self.cursor = cursor
        self.panes.show_step(cursor, self.dark)
        if cursor and cursor.candidate:
            self.sum.show(*arithmetic(cursor.paths, cursor.candidate))
        else:
            self.sum.show()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        # Textual does not know that a box takes "plus" for itself, and would go on listing it.
        typing = action == "turn" and isinstance(self.screen.focused, Input)
        return not typing and super().check_action(action, parameters)

    # Moving.

    def action_step(self, steps: int) -> None:
        self.playing = False
        self._point_at(self.cursor and self.cursor.stepped(steps))

    def action_move(self, rows: int) -> None:
        self._point_at(self.cursor and self.cursor.at(self.cursor.row + rows))

    def action_play(self) -> None:
        playing = not self.playing
        if playing and self.cursor and self.cursor.at_end:
            self.action_step(-FAR)
        self.playing = playing

    def _play_on(self) -> None:
        if self.playing and self.cursor and self.display:
            self.action_step(1)
            self.playing = not self.cursor.at_end

    def action_failure(self) -> None:
        """Go to where the expected output fails, or from there to where a rival was lost."""
        if (here := self.cursor) is None:
            return
        found = BeamCursor.at_failure(here.paths), BeamCursor.at_rival(here.paths)
        if places := [place for place in found if place]:
            self._point_at(places[-1] if here == places[0] else places[0])
        elif not self.question.expected.strip():
            self.action_expect()

    @on(Sheet.Clicked)
    def _clicked(self, event: Sheet.Clicked) -> None:
        self.arrive(typing=False)
        if self.cursor and event.item:
            step, place = event.item
            self._point_at(self.cursor.stepped(step - self.cursor.step).at(place))

    def action_side(self) -> None:
        self.panes.choose(following(SIDES, self.panes.side), self.panes.zoomed)

    def action_zoom(self) -> None:
        self.panes.choose(self.panes.side, not self.panes.zoomed)

    def action_page(self, pages: int) -> None:
        sheet = self.panes.sheets[self.panes.side]
        sheet.scroll_relative(y=pages * max(1, sheet.size.height - 2), animate=False, force=True)

    def back(self) -> bool:
        zoomed = self.panes.zoomed
        self.panes.choose(self.panes.side, zoomed=False)
        return zoomed

    def action_sweep(self) -> None:
        if self.sweep is None or self.panes.side != "outputs":
            self.panes.choose("outputs", self.panes.zoomed)
            self.start_sweep()
        else:
            self.sweep = None
        self.show_sweep()

    def action_mistake(self) -> None:
        run = self.decoder
        pairs = [pair for pair in self.examples_from_here() if pair[1]]
        settings = for_any_source(self.settings)

        def show(pair: tuple[str, str] | None) -> None:
            if pair:
                self.take(pair)
                return
            opened = "Open a file of pairs with the model to get examples."
            self.shell.tell(f"All {len(pairs)} examples come out right." if pairs else opened)

        self.ask(lambda: first_mistake(run.scorer(), pairs, settings), show, key="mistake")

    # Changing the search.

    def _try(self, make: Callable[[], Settings]) -> None:
        try:
            settings = make()
        except InputError as error:
            self.shell.warn(str(error))
        else:
            self.change(settings)
        self._show_knobs()

    @on(Knobs.Typed)
    def _knob_typed(self, event: Knobs.Typed) -> None:
        if not self.blocked:
            defaults = self.inquiry.defaults
            self._try(lambda: with_typed(self.settings, defaults, event.name, event.text))

    def action_lengthen(self) -> None:
        if self.answer is not None:
            limit = 2 * self.answer.paths.trace.length_limit
            self._try(lambda: replace(self.settings, max_length=limit))

    def action_turn(self, name: str, amount: float) -> None:
        value = round(getattr(self.settings, name) + amount, 6)
        self._try(lambda: replace(self.settings, **{name: value}))

    def _chosen(self) -> edits.Tokens:
        if self.answer is None or self.cursor is None:
            return ()
        return tuple(self.answer.scorer.vocabulary[token] for token in self.cursor.tokens)

    def action_force(self) -> None:
        if tokens := self._chosen():
            self.change(edits.forced(self.settings, tokens))

    def action_ban(self, everywhere: bool) -> None:
        if tokens := self._chosen():
            self.change(edits.banned(self.settings, tokens, everywhere))

    def action_prefix(self) -> None:
        if self.answer is None:
            return
        scorer, source = self.answer.scorer, self.answer.paths.trace.source

        def with_prefix(text: str) -> Settings:
            return replace(self.settings, prefix=prefix_tokens(scorer, text, source))

        prompt = Prompt("Force", "Every output will start with this.", scorer.join(self._chosen()))
        self.shell.ask(prompt, lambda text: self._try(lambda: with_prefix(text)))

    def action_reset(self) -> None:
        self.change(self.inquiry.defaults)

    # Leaving the app.

    def export(self) -> Export | None:
        if self.answer is None:
            return None
        paths = self.answer.paths
        lines = page(paths, self.sweep or (), self.answer.pending)
        return Export(
            f"Beam search: {paths.trace.source}", lines, TABLE_HEADER, table_rows(paths.trace)
        )

    def command(self) -> Sequence[object]:
        source, expected = self.question.source, self.question.expected
        flags = [*self.decoder.model_flags(), *search_flags(self.settings, self.inquiry.defaults)]
        if self.sweep is not None:
            flags.append("--sweep")
        if expected.strip():
            flags.append(f"--expect={expected}")
        if source.startswith("-"):
            return ["beam", *flags, "--", self.decoder.file, source]
        return ["beam", self.decoder.file, source, *flags]
