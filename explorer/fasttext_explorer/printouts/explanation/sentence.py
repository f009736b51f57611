"""A text with each word tinted by its contribution."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from rich.cells import chop_cells
from rich.style import Style
from rich.text import Text

from fasttext_explorer.printouts.explanation.explained import MOST_LETTERS, Explained, Row
from fasttext_explorer.safe_text import visible
from fasttext_explorer.widgets.marks import tint

MOST_PADDED = 40  # words; more are shown close together


def tinted(
    explained: Explained, dark: bool, places: range, marked: Row = (), padded: bool = True
) -> Iterator[Text]:
    """Yield words, with what counts against the label underlined as well as red."""
    words = explained.result.words
    pad = " " if padded and len(words) <= MOST_PADDED else ""
    pieces = {at: [(pad + words[at].text + pad, words[at].contribution)] for at in places}
    for at, values in explained.letters(places).items():
        pieces[at] = list(zip(words[at].text[:MOST_LETTERS], values, strict=False))
    largest = max((abs(value) for part in pieces.values() for _, value in part), default=0) or 1
    for at, part in pieces.items():
        text = Text()
        for piece, value in part:
            look = tint(round(value / largest, 2), dark)
            text.append(
                visible(piece[:MOST_LETTERS]), look + Style(underline=value < -0.1 * largest)
            )
        text.stylize(Style(bold=at in marked, italic=not words[at].known, meta={"word": at}))
        yield text


def wrapped(pieces: Iterable[Text], width: int) -> list[Text]:
    """Lay pieces out in lines. Only one that is longer than a line is broken."""
    lines = [Text()]
    for piece in pieces:
        cuts = list(accumulate(map(len, chop_cells(piece.plain, max(width, 2)))))
        for part in piece.divide(cuts[:-1]):
            if lines[-1] and lines[-1].cell_len + part.cell_len > width:
                lines.append(Text())
            lines[-1].append_text(part)
        if lines[-1].cell_len < width:
            lines[-1].append(" ")
    return lines
