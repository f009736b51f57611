"""The pictures of one step. A large screen shows them all, and a small one two at a time."""

from collections.abc import Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from fasttext_engine.search.diagnosis import WidthResult
from fasttext_engine.search.trace import Fate
from fasttext_explorer.printouts.beam.attention import attention_lines
from fasttext_explorer.printouts.beam.candidates import candidate_lines
from fasttext_explorer.printouts.beam.marks import Paths
from fasttext_explorer.printouts.beam.outputs import forced_lines, output_lines, sweep_lines
from fasttext_explorer.printouts.beam.tree import draw_tree
from fasttext_explorer.views.base import following
from fasttext_explorer.views.beam.cursor import BeamCursor
from fasttext_explorer.widgets.canvas import set_title
from fasttext_explorer.widgets.palettes import PALETTES
from fasttext_explorer.widgets.sheet import Lines, Sheet

SIDES = ("tree", "attention", "outputs")


class Panes(Vertical):
    DEFAULT_CSS = """
    Panes, Panes > Horizontal, Panes Sheet { height: 1fr; }
    Panes #candidates { width: 57fr; }
    Panes #attention, Panes #outputs { width: 43fr; display: none; }
    Panes #tree { dock: right; width: 43%; height: 100%; display: none; }
    Panes.-tree #tree, Panes.-attention #attention, Panes.-outputs #outputs { display: block; }
    Panes.-zoomed #tree { width: 100%; }
    Panes.-zoomed #candidates { width: 0; border: none; }
    Panes.-large Sheet#attention, Panes.-large Sheet#outputs { display: block; }
    Panes.-large Sheet#tree { display: block; dock: none; width: 1fr; height: 42%; }
    Panes.-large Sheet#candidates { width: 72fr; }
    Panes.-large Sheet { padding-left: 1; }
    """

    def __init__(self) -> None:
        super().__init__(classes="-tree")
        self.sheets = {name: Sheet(id=name, classes="panel") for name in ("candidates", *SIDES)}
        self.sheets["candidates"].can_focus = True
        self.side, self.zoomed = "tree", False

    def compose(self) -> ComposeResult:
        yield self.sheets["tree"]
        yield Horizontal(*(self.sheets[name] for name in ("candidates", "attention", "outputs")))

    def on_resize(self) -> None:
        self.choose(self.side, self.zoomed)

    def choose(self, side: str, zoomed: bool) -> None:
        """Pick the pane that a small screen shows beside the candidates, or that fills any."""
        self.side, self.zoomed = side, zoomed
        large = self.size.width >= 120 and self.size.height >= 21 and not zoomed
        classes = {f"-{side}": True, "-zoomed": zoomed, "-large": large}
        self.set_classes([name for name, applies in classes.items() if applies])
        for name in SIDES:
            hint = f"v {following(SIDES, name)} · z {'back' if zoomed else 'zoom'}"
            if large:
                hint = "z zoom" if name == side else ""
            set_title(self.sheets[name], name, hint)

    def show_step(self, cursor: BeamCursor | None, dark: bool) -> None:
        candidates = self.sheets["candidates"]
        if cursor is None:
            set_title(candidates, "step")
            for sheet in self.sheets.values():
                sheet.show(lambda *_: Lines(()))
            return
        steps = len(cursor.paths.trace.steps)
        legend = "★ winner  ◆ expected"
        if cursor.paths.rival:
            legend += "  ▲ scores higher"
        set_title(candidates, f"step {cursor.step} of {steps}", legend)
        candidates.show(partial(_candidates, cursor, PALETTES[dark]["cursor"]))
        self.sheets["tree"].show(partial(_tree, cursor))
        self.sheets["attention"].show(partial(_attention, cursor))

    def show_outputs(self, paths: Paths, sweep: Sequence[WidthResult] | None) -> None:
        def draw(cells: int, height: int) -> Lines:
            parts = [] if sweep is None else [sweep_lines(paths, sweep, cells)]
            parts.append(output_lines(paths, cells))
            if paths.diagnosis and paths.diagnosis.losses:
                parts.append(forced_lines(paths.diagnosis, cells))
            return Lines([line for part in parts for line in [*part, Text()]][:-1])

        self.sheets["outputs"].show(draw)


def _candidates(cursor: BeamCursor, tint: str, cells: int, height: int) -> Lines:
    places = _places(cursor, height - 2)
    lines = candidate_lines(cursor.paths, cursor.step, cells, places)
    if cursor.candidate is None:
        return Lines(lines)
    cut = cursor.paths.trace.steps[cursor.step - 1].cut
    # The header takes one line, and the cut another.
    line_of = {place: n + (2 if place >= cut else 1) for n, place in enumerate(places)}
    picks = {line: (cursor.step, place) for place, line in line_of.items()}
    line = line_of[cursor.row]
    lines[line] = Text.assemble(("▌", "blue"), lines[line][1:])
    lines[line].stylize(f"not dim on {tint}")
    return Lines(lines, pick=lambda cell, line: picks.get(line))


def _places(cursor: BeamCursor, room: int) -> list[int]:
    """Choose the rows to show, so that the cut stays in view however wide the beam is."""
    paths = cursor.paths
    rows = paths.rows(cursor.step)
    cut = paths.trace.steps[cursor.step - 1].cut

    def distance(place: int) -> float:
        row = rows[place]
        if place == cursor.row:
            return -1
        if paths.is_marked(row) or row.fate is Fate.BLOCKED:
            return 0
        return min(abs(place - cursor.row), 0.7 * place + 0.6, 1.5 * abs(place + 0.5 - cut) - 0.5)

    return sorted(sorted(range(len(rows)), key=distance)[: max(room, 1)])


def _tree(cursor: BeamCursor, cells: int, height: int) -> Lines:
    drawing = draw_tree(cursor.paths, cells, height, cursor.step, cursor.candidate)
    return Lines(
        drawing.lines, header=1, spot=drawing.focus, width=drawing.width, pick=drawing.pick
    )


def _attention(cursor: BeamCursor, cells: int, height: int) -> Lines:
    if (chosen := cursor.candidate) is None:
        return Lines(())
    lines = attention_lines(cursor.paths.trace, cursor.paths.through(chosen), cells, chosen.length)
    return Lines(lines, header=1, spot=(0, min(chosen.length, len(lines) - 1)))
