"""Small pieces of styled text for the app, printouts and pages alike. It needs only Rich.

Use named colours ("green", "red", "blue", "yellow", "magenta", "cyan", "dim"): the app's themes,
a terminal and an exported page each make them readable.
"""

import itertools
import math
from collections.abc import Iterable
from functools import lru_cache

from rich.color import Color, blend_rgb
from rich.style import Style
from rich.text import Text

from fasttext_explorer.safe_text import visible
from fasttext_explorer.widgets.palettes import PALETTES

FOR, AGAINST = "green", "red"
EIGHTHS = " ▏▎▍▌▋▊▉█"


def literal(text: str, style: str | Style = "") -> Text:
    """Return a user's text, label or file name as exactly that: no markup, no control codes."""
    return Text(visible(text), style)


def in_runs(pieces: Iterable[tuple[str, str]]) -> Text:
    """Join texts and styles with one span for each run of a style, since spans are slow to draw."""
    runs = itertools.groupby(pieces, lambda piece: piece[1])
    return Text.assemble(*(("".join(text for text, _ in run), style) for style, run in runs))


def bar(fraction: float, width: int, style: str = "blue") -> Text:
    """Return `width` cells, filled to an eighth of a cell."""
    eighths = round(min(max(fraction, 0), 1) * width * 8) if math.isfinite(fraction) else 0
    return Text(("█" * (eighths // 8) + EIGHTHS[eighths % 8]).rstrip().ljust(width), style)


def signed_bar(value: float, largest: float, left: int, right: int) -> Text:
    """Return a bar that grows left or right of an axis. `largest` fills the longer side."""
    cells = abs(value) / largest * max(left, right) if largest > 0 and math.isfinite(value) else 0
    if value >= 0:
        return Text.assemble(" " * left, bar(cells / max(right, 1), right, FOR))
    whole, rest = divmod(min(cells, left), 1)
    tip = ""
    if rest >= 0.06:
        tip = "▐" if rest >= 0.35 else "▕"
    return Text((tip + "█" * int(whole)).rjust(left) + " " * right, AGAINST)


def signed(value: float, digits: int = 2) -> Text:
    """Return a number with its sign, in the colour of that sign."""
    if round(value, digits) == 0:
        return Text(f" {0:.{digits}f}", "dim")
    return Text(f"{value:+.{digits}f}".replace("-", "−"), FOR if value > 0 else AGAINST)


@lru_cache(1024)
def tint(strength: float, dark: bool, colour: str | None = None) -> Style:
    """Return a background for a strength from -1 to 1, by default in the colour of its sign."""
    palette = {name: Color.parse(code) for name, code in PALETTES[dark].items()}
    paper = palette["paper"]
    full = palette[colour or (FOR if strength > 0 else AGAINST)]
    amount = min(abs(strength), 1) * 0.5 if math.isfinite(strength) else 0
    shade = blend_rgb(paper.get_truecolor(), full.get_truecolor(), amount)
    return Style(color=palette["ink"], bgcolor=Color.from_triplet(shade))
