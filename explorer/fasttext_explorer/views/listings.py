"""Showing a listing in one of a view's tables, and making listings of what a view shows."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text
from textual.widget import Widget

from fasttext_explorer.exports import unwrapped
from fasttext_explorer.printouts.listing import Listing, message_listing
from fasttext_explorer.widgets.canvas import Canvas, set_title, title_of
from fasttext_explorer.widgets.marks import literal
from fasttext_explorer.widgets.table import Table

MOST_EXPORTED = 2000  # rows of one list on a page; a table has them all


def fill(table: Table, listing: Listing, cursor: int | None = 0, enter: str = "") -> None:
    """Show a listing. `enter` says where that key leads."""
    notes = listing.note, f"enter: {enter}" if enter and len(listing.items) else ""
    set_title(table, listing.title, " · ".join(filter(None, notes)))
    if cursor is not None and not table.size:  # it will scroll to its cursor once it has a size
        table.cursor, cursor = cursor, None
    table.show(
        listing.items, listing.cells, columns=listing.columns, cursor=cursor, empty=listing.empty
    )


def clear(table: Table, title: str, message: str) -> None:
    fill(table, message_listing(title, message))


def listing_of(table: Table) -> Listing:
    """Return all that a table holds, for a page. A very long one says where it stops."""
    return Listing(title_of(table), table.columns, table.items, table.cells).first(MOST_EXPORTED)


def shown_panels(holder: Widget) -> Iterator[RenderableType]:
    """Yield the panels that are on the screen, for a page."""
    for part in holder.query(".panel"):
        if not all(node.display for node in part.ancestors_with_self):
            continue
        if isinstance(part, Table):
            yield listing_of(part)
        elif isinstance(part, Canvas):
            yield from (Text(), literal(str(title_of(part)), "bold"), *map(unwrapped, part.lines()))
