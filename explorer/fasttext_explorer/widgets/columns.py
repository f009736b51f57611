"""Laying cells out in columns, for the app's tables and for printouts. It needs only Rich."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.text import Text

from fasttext_explorer.widgets.marks import literal

# A string is shown literally. A function is given its column's width, as a bar needs.
Cell = str | Text | Callable[[int], Text]
GAP = 2


@dataclass(frozen=True, slots=True)
class Column:
    title: str | Text = ""
    width: int = 0  # at least
    share: int = 0  # of the spare room; a column with no width has a share of 1
    right: bool = False
    needs: int = 0  # it is left out of a narrower table


def column_widths(columns: Sequence[Column], room: int) -> list[int]:
    """Return 0 for the columns that are left out."""
    shown = [column.needs <= room for column in columns]
    shares = [(c.share or not c.width) * on for c, on in zip(columns, shown, strict=True)]
    widths = [column.width * on for column, on in zip(columns, shown, strict=True)]
    spare = max(room - sum(widths) - GAP * (sum(shown) - 1), 0)
    return [w + spare * s // (sum(shares) or 1) for w, s in zip(widths, shares, strict=True)]


def fitted(
    columns: Sequence[Column], widths: Sequence[int], cells: Sequence[Cell]
) -> Iterator[str | Text]:
    """Yield each cell, cut to its column, after the spaces that put it in its place."""
    spaces = 0
    for column, width, cell in zip(columns, widths, cells, strict=False):
        if width:
            text = cell(width) if callable(cell) else cell
            part = literal(text[: 4 * width]) if isinstance(text, str) else text
            if (spare := width - part.cell_len) < 0:
                part, spare = part.copy(), 0
                part.truncate(width, overflow="ellipsis", pad=True)
            yield from (" " * (spaces + spare * column.right), part)
            spaces = GAP + spare * (not column.right)


def table_line(columns: Sequence[Column], widths: Sequence[int], cells: Sequence[Cell]) -> Text:
    return Text.assemble(*fitted(columns, widths, cells), no_wrap=True)


def header_cells(columns: Sequence[Column]) -> list[Cell]:
    return [literal(c.title, "dim") if isinstance(c.title, str) else c.title for c in columns]


def table_lines(columns: Sequence[Column], rows: Iterable[Sequence[Cell]], room: int) -> list[Text]:
    header = [header_cells(columns)] if any(column.title for column in columns) else []
    widths = column_widths(columns, room)
    return [table_line(columns, widths, cells) for cells in (*header, *rows)]
