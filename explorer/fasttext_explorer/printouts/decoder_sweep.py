"""A sweep as a heat map: widths down, length penalties across, and better scores greener."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.style import Style
from rich.text import Text

from fasttext_engine.api.decoder_evaluation import Sweep, SweepCell
from fasttext_explorer.figures import short_time
from fasttext_explorer.printouts.decoder_report import measured, scores_line
from fasttext_explorer.widgets.marks import tint

MARGIN, WIDEST_CELL = 6, 34
LEAST_SPREAD = 1.0  # points; a narrower colour range would exaggerate noise
TABLE_HEADER = ("width", "length_penalty", "bleu", "chrf", "exact", "length_ratio", "seconds")


def cell_width(sweep: Sweep, cells: int) -> int:
    return max(min((cells - MARGIN) // len(sweep.penalties), WIDEST_CELL), 8)


def heat_map(
    sweep: Sweep, cells: int, dark: bool, cursor: int | None = None, row_lines: int = 2
) -> list[Text]:
    """Return a header, and for each width its scores, with length ratios and times if they fit."""
    size, across = cell_width(sweep, cells), len(sweep.penalties)
    titles = "".join(f"penalty {penalty:g}".center(size)[:size] for penalty in sweep.penalties)
    lines = [Text(f"{'width':{MARGIN}}{titles}", "dim")]
    middle = (row_lines - 1) // 2
    for row, width in enumerate(sweep.widths):
        block = [Text(f"{width if at == middle else '':>5} ") for at in range(row_lines)]
        for place in range(row * across, (row + 1) * across):
            score, detail, style = _cell(sweep, place, dark)
            pointer = ("▌" if place == cursor else " ", Style.parse("blue"))
            texts = {middle: (score, "bold"), middle + 1: (detail, "none")}
            for at, line in enumerate(block):
                text, look = texts.get(at, ("", "none"))
                line.append(*pointer)
                line.append(text.center(size - 1)[: size - 1], style + Style.parse(look))
        lines += block
    return lines


def _cell(sweep: Sweep, place: int, dark: bool) -> tuple[str, str, Style]:
    if place >= len(sweep.cells):
        return "·", "", Style(dim=True)
    cell, points = sweep.cells[place], list(map(sweep.points, sweep.cells))
    spread = max(max(points) - min(points), LEAST_SPREAD)
    strength = 1 - (max(points) - points[place]) / spread
    score = measured(cell.scores, sweep.measure)
    if sweep.is_complete and cell is sweep.choice:
        score = f"★ {score}  "
    detail = f"×{cell.scores.length_ratio:.2f}  {short_time(cell.seconds)}"
    return score, detail, tint(round(0.05 + 0.95 * strength**2, 2), dark)


def legend(sweep: Sweep) -> str:
    return f"{sweep.measure}, with the length ratio and the time to decode"


def cell_text(cell: SweepCell) -> Text:
    settings = (
        f"Width {cell.width}, length penalty {cell.length_penalty:g}, {short_time(cell.seconds)}\n"
    )
    return Text.assemble(settings, scores_line(cell.scores))


def advice(sweep: Sweep) -> Text:
    choice, settings = sweep.choice, sweep.settings
    now = (settings.width, settings.length_penalty)
    current = next(cell for cell in sweep.cells if (cell.width, cell.length_penalty) == now)
    flags = f"--width {choice.width} --length-penalty {choice.length_penalty:g}"
    text = Text.assemble("Use ", (flags, "bold green"), f": {sweep.measure} {_cost(sweep, choice)}")
    if choice is not current:
        was = f"width {current.width} and penalty {current.length_penalty:g}"
        text.append(f", against {_cost(sweep, current)} at {was}")
    text.append(".")
    if choice.width > 1 and choice.length_penalty == sweep.penalties[-1]:
        text.append(" A higher penalty may do better still.")
    return text


def _cost(sweep: Sweep, cell: SweepCell) -> str:
    return f"{measured(cell.scores, sweep.measure)} in {short_time(cell.seconds)}"


def sweep_page(sweep: Sweep, cells: int, dark: bool) -> Iterator[Text]:
    yield Text.assemble("\n", ("Sweep", "bold"), (f"  {legend(sweep)}", "dim"))
    yield from heat_map(sweep, cells, dark)
    if sweep.is_complete:
        yield advice(sweep)


def cell_json(cell: SweepCell) -> dict[str, Any]:
    grid = {"width": cell.width, "length_penalty": cell.length_penalty}
    return grid | asdict(cell.scores) | {"seconds": cell.seconds}
