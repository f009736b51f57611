"""Showing a listing in one of a view's tables."""

from fasttext_explorer.printouts.listing import Listing
from fasttext_explorer.widgets.canvas import set_title
from fasttext_explorer.widgets.table import Column, Table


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
    fill(table, Listing(title, [Column()], (), tuple, empty=message))
