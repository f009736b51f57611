"""Laying cells out in columns, for the app's tables and for printouts. It needs only Rich."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.text import Text

from fasttext_explorer.widgets.marks import literal

# A string is shown literally. A function is given its column's width, as a bar needs.
Cell = str | Text | Callable[[int], Text]
GAP = 2
NARROWEST = 6  # that a column is squeezed to
TWO_ENDS = 18  # cells; in fewer, a name is easier to tell by its start alone


@dataclass(frozen=True, slots=True)
class Column:
    """Widths are in cells. Spare room goes first to `wants`, and then out by `share`."""

    title: str | Text = ""
    width: int = 0  # the minimum
    share: int = 0  # its weight in dividing the spare room; 1 if it has no width
    right: bool = False  # aligned to the right
    needs: int = 0  # the narrowest table that shows it
    wants: int = 0  # the preferred width
    most: int = sys.maxsize  # the maximum width
    hidden: bool = False
    names: bool = False  # shorten cells in the middle, since labels often differ only at the end


def column_widths(columns: Sequence[Column], room: int) -> list[int]:
    """Return 0 for the columns that are left out."""
    shown = {at: c for at, c in enumerate(columns) if c.needs <= room and not c.hidden}
    widths = [column.width if at in shown else 0 for at, column in enumerate(columns)]
    spare = room - sum(widths) - GAP * (len(shown) - 1)
    # Only text is squeezed. A number would change its meaning.
    soft = [at for at, column in shown.items() if not column.right]
    while spare < 0 and soft:
        widest = max(soft, key=lambda at: widths[at])
        if widths[widest] <= NARROWEST:
            break
        widths[widest] -= 1
        spare += 1
    wanting = sorted((c.wants - c.width, at) for at, c in shown.items() if c.wants > c.width)
    for served, (lack, at) in enumerate(wanting):
        given = min(lack, max(spare, 0) // (len(wanting) - served))
        widths[at] += given
        spare -= given
    shares = {at: column.share or (0 if column.width else 1) for at, column in shown.items()}
    for at, share in shares.items():
        given = max(spare, 0) * share // (sum(shares.values()) or 1)
        widths[at] = min(widths[at] + given, shown[at].most)
    return widths


def fitted(
    columns: Sequence[Column], widths: Sequence[int], cells: Sequence[Cell]
) -> Iterator[str | Text]:
    """Yield each cell, cut to its column, after the spaces that put it in its place."""
    spaces = 0
    for column, width, cell in zip(columns, widths, cells, strict=False):
        if width:
            text = cell(width) if callable(cell) else cell
            if isinstance(text, str):  # it may be a whole document
                text = literal(text[: 4 * width] + text[4 * width :][-width:])
            if (spare := width - text.cell_len) < 0:
                text, spare = shortened(text, width, column.names), 0
            before, after = (spare, 0) if column.right else (0, spare)
            yield from (" " * (spaces + before), text)
            spaces = GAP + after


def shortened(text: Text, width: int, keep_end: bool = False) -> Text:
    """Return `width` cells of a longer text."""
    kept = width // 3 if keep_end and width >= TWO_ENDS else 0
    while cell_len(text.plain[len(text) - kept :]) > width // 3:
        kept -= 1
    start, end = text.divide([len(text) - kept]) if kept else (text.copy(), Text())
    start.truncate(width - end.cell_len, overflow="ellipsis", pad=True)
    return start + end


def header_cells(columns: Sequence[Column]) -> list[Cell]:
    return [literal(c.title, "dim") if isinstance(c.title, str) else c.title for c in columns]


def table_lines(columns: Sequence[Column], rows: Iterable[Sequence[Cell]], room: int) -> list[Text]:
    header = [header_cells(columns)] if any(column.title for column in columns) else []
    widths = column_widths(columns, room)
    return [
        Text.assemble(*fitted(columns, widths, cells), no_wrap=True) for cells in (*header, *rows)
    ]
