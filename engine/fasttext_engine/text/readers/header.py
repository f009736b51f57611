"""Finding where a grid of cells starts, and whether its first row names the columns."""

import operator
import re
from collections import Counter
from dataclasses import dataclass

from fasttext_engine.errors import InputError
from fasttext_engine.text.labels import spelling_key
from fasttext_engine.text.readers.options import NeedsOption, ReadOptions, Remedy
from fasttext_engine.text.readers.profiles import KNOWN_NAMES, LETTER, ColumnProfile, name_key
from fasttext_engine.text.readers.table import RowBatch

MAX_TITLE_ROWS = 20
RARELY_NEW = 0.02
ODD_NAMES = {"", "#", "№", "no.", "nr."}  # of a column of row numbers
LANGUAGE = re.compile(r"[a-z]{2,3}|[A-Z]{2,3}|[A-Za-z]{2,}(ish|ench|man|ese|ian|ean|abic|utch)")
COMPOUND_NAME = re.compile(r"\w+[ _](text|label|id)", re.I)
Cells = list[str]


@dataclass(frozen=True)
class TableHead:
    """The first rows of a sheet or a CSV file, from the header or the first row of data on."""

    rows: list[Cells]
    number: int  # of the first of them
    data_number: int  # of the first row of data if there is no header: only titles are above it
    width: int
    known_names: int  # of columns, in the first row

    @property
    def fit(self) -> float:
        """The share of the rows that have one cell for each column."""
        return sum(len(row) >= self.width >= reach(row) for row in self.rows) / len(self.rows)

    def profiles(self) -> list[ColumnProfile]:
        """Of the rows below the first, without the headers of files that were joined."""
        body = [row for row in self.rows if len(row) >= self.width and row != self.rows[0]]
        return [ColumnProfile.of(row[column] for row in body) for column in range(self.width)]

    def describe(self, has_names: bool, unit: str) -> str:
        if has_names:
            return f"header on {unit} {self.number}"
        if self.data_number > 1:
            return f"no header, data from {unit} {self.data_number}"
        return "no header"


def reach(cells: Cells) -> int:
    """Return the number of cells, not counting empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def usual_width(rows: list[Cells]) -> int:
    widths = Counter(len(row) for row in reversed(rows) if row)  # in a tie, titles lose
    return max(widths, key=widths.__getitem__, default=0)


def find_grid(head: RowBatch, options: ReadOptions) -> TableHead | None:
    """Skip any titles. Return None if no cell is filled."""
    filled = [at for at, row in enumerate(head.rows) if reach(row)]
    if not filled:
        return None
    rows = [head.rows[at] for at in filled]
    start, known_names, width = 0, 0, usual_width(rows)
    if options.header is not False:
        start, known_names = _named_row(rows, [head.numbers[at] for at in filled], options)
    if known_names:
        width = len(rows[start])
    elif options.header is not False and sum(_filled(row) > 1 for row in rows) > len(rows) / 2:
        is_full = [len(row) >= width and _filled(row) > 1 for row in rows[:MAX_TITLE_ROWS]]
        start = is_full.index(True) if any(is_full) else 0
    # With no header, a row with a cell left empty is data. A title is one that stops short.
    titles = next((at for at in range(start) if len(rows[at]) >= width), start)
    data_number = head.numbers[filled[titles - 1]] + 1 if titles else 1
    return TableHead(rows[start:], head.numbers[filled[start]], data_number, width, known_names)


def _filled(cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _named_row(rows: list[Cells], numbers: list[int], options: ReadOptions) -> tuple[int, int]:
    """Return the position of a row with usual names of columns, and how many it has."""
    asked = [*options.named_columns, *options.model_columns]
    known = KNOWN_NAMES | {name_key(name) for name in asked if not name.isdecimal()}
    is_one_column = sum(_filled(row) > 1 for row in rows) <= len(rows) // 10
    found = []
    for at, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if not (names := sum(name_key(cell[:100]) in known for cell in row)):
            continue
        if is_one_column and names == 1:
            if at == 0 or (at <= 2 and numbers[at] > numbers[at - 1] + 1):  # a title, then a gap
                found.append(at)
            continue
        # A label may be called "question", but then it comes again. So do those of rows above.
        full = [above for above in rows[:at] if _filled(above) >= _filled(row)]
        if any(_recurs(above, rows[at + 1 :]) for above in full):
            break
        if names > 1:
            return at, names
        if _filled(row) > 1 and not full and not _recurs(row, rows[at + 1 :]):
            found.append(at)
    return next(((at, 1) for at in found if all(map(_looks_like_name, rows[at]))), (0, 0))


def _recurs(row: Cells, others: list[Cells]) -> bool:
    """Whether one of the row's cells is found again in its column, as a label would be."""
    others = [other for other in others if len(other) == len(row) and other != row]
    return any(
        spelling_key(cell) in map(spelling_key, {other[column][:100] for other in others})
        for column, cell in enumerate(row[:50])
        if cell.strip()
    )


def _looks_like_name(cell: str) -> bool:
    cell = cell.strip()
    short = len(cell) <= 40 and len(cell.split()) <= 4 and not cell.endswith((".", "?", "!"))
    return name_key(cell) in ODD_NAMES or (short and LETTER.search(cell) is not None)


def has_header(grid: TableHead, options: ReadOptions, name: str) -> bool:
    if options.header is not None:
        return options.header
    if (found := bool(grid.known_names) or _is_unlike_its_columns(grid)) is not None:
        return found
    shown = " | ".join(" ".join(cell.split()) for cell in grid.rows[0])[:80]
    raise NeedsOption(
        f"Cannot tell whether the first row of {name} ({shown}) names the columns. "
        "Give --header or --no-header.",
        f"What is the first row of {name} ({shown})?",
        [Remedy("The names of the columns", {"header": True}), Remedy("Data", {"header": False})],
    )


def _is_unlike_its_columns(grid: TableHead) -> bool | None:
    """Whether a first row with no usual name is a header, or None if it may well be either."""
    first, below = [cell.strip() for cell in grid.rows[0]], grid.rows[1:]
    if len(first) > 1 and list(filter(None, first)) == list(map(str, range(_filled(first)))):
        return True  # as pandas names columns
    if _recurs(grid.rows[0], below) or below.count(grid.rows[0]) > len(below) / 20 or not below:
        return False
    columns = [pair for pair in zip(first, grid.profiles(), strict=False) if pair[0]]
    if any(p.coded == 1 and p.filled > 1 and not re.search(r"\d", cell) for cell, p in columns):
        return True  # a word above numbers
    # The share of values that occur once is the chance that the next is new (Good and Turing).
    new_labels = [cell for cell, p in columns if p.could_be_labels and p.lone < RARELY_NEW]
    if not all(map(_looks_like_name, first)):
        if not new_labels or not any(cell.endswith("?") for cell in first):
            return False
        return any(cell.endswith("?") for cell in new_labels) or None  # a survey's questions
    is_languages = len(first) > 1 and all(map(LANGUAGE.fullmatch, first))
    if new_labels or is_languages or any(map(COMPOUND_NAME.fullmatch, first)):
        return True
    words = max(len(cell.split()) for cell in first)
    as_short = sum(all(len(cell[:100].split()) <= words for cell in row) for row in below)
    if chances := [p.lone for _, p in columns if p.could_be_labels]:
        return True if min(chances) * (as_short + 1) / len(below) < RARELY_NEW / 4 else None
    return None if as_short < len(below) / 5 and words <= 2 and len(below) >= 5 else False


def without_repeated_header(batch: RowBatch, header: Cells, name: str, unit: str) -> RowBatch:
    """Leave out the headers of files that were joined end to end."""
    keys = [name_key(cell) for cell in header]
    names = set(filter(None, keys))
    if len(names) < 2:  # "text" may well be a text
        return batch
    spellings = {each for cell in header for each in (cell, cell.lower(), cell.title())}
    if spellings.isdisjoint(map(operator.itemgetter(0), batch.rows)):
        return batch
    suspects = [at for at, row in enumerate(batch.rows) if row[0] in spellings]
    dropped = set()
    for at in suspects:
        found = [name_key(str(cell or "")[:100]) for cell in batch.rows[at][: len(keys)]]
        if found == keys:
            dropped.add(at)
        elif set(filter(None, found)) == names:
            raise InputError(
                f"{unit.title()} {batch.numbers[at]:,} of {name} repeats the header in another "
                "order, so the columns below it are swapped. Give the two parts as two files."
            )
    if not dropped:
        return batch
    kept = batch.select([at for at in range(len(batch.rows)) if at not in dropped])
    kept.headers = [batch.numbers[at] for at in sorted(dropped)]
    return kept
