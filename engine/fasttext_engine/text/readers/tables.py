"""Telling a table from plain text by its first lines, and finding its separator and header."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fasttext_engine.errors import InputError
from fasttext_engine.text.labels import starts_with_label
from fasttext_engine.text.readers.profiles import (
    DIGIT,
    KNOWN_NAMES,
    ColumnProfile,
    looks_like_name,
    name_key,
)
from fasttext_engine.text.readers.records import (
    MAX_CELL_CHARS,
    Row,
    cell_text,
    decoded_lines,
    delimited_rows,
    json_object,
    json_rows,
    split_lines,
)

DELIMITERS = "\t;,|"  # the less likely a sign is in prose, the more it counts as evidence
SAMPLE_BYTES = 1 << 18
SAMPLE_LINES = 2000
MAX_TITLE_ROWS = 20
SURE_ROWS = 20  # enough to know what a column is like
RARELY_NEW = 0.01
TABLE_SUFFIX = re.compile(r"\.(csv|tsv|tab|jsonl|ndjson|json)(?:\.gz)?$", re.I)
BARE_QUOTE = re.compile(r'[^"\t\n]"[^"\t\r\n]')  # no writer that quotes its cells leaves one


@dataclass(frozen=True)
class TableLayout:
    """How a table is laid out. Columns with no name are called by their number, from 1."""

    delimiter: str | None  # None for JSON Lines
    names: tuple[str, ...]
    header: list[str] | None = None  # its cells as written
    first_line: int = 1  # of the rows
    quoted: bool = True
    profiles: tuple[ColumnProfile, ...] = field(default=(), repr=False)

    def rows(self, blocks: Iterable[bytes], name: str) -> Iterator[list[Row]]:
        """Yield the rows of each block, with one cell for each column. Blank lines are no rows."""
        lines = decoded_lines(blocks, name)
        if self.delimiter is None:
            yield from json_rows(lines, self.names, name)
            return
        width = len(self.names)
        # Files that were joined end to end repeat their header.
        no_rows: tuple[list[str] | None, ...] = ([], self.header, [""] if width > 1 else [])
        for rows in delimited_rows(lines, self.delimiter, self.quoted, width):
            yield [
                row if len(row[1]) == width else self._fitted(row, name)
                for row in rows
                if row[0] >= self.first_line and row[1] not in no_rows
            ]

    def _fitted(self, row: Row, name: str) -> Row:
        (number, cells), width = row, len(self.names)
        if width == 1:
            return number, [f"{self.delimiter} ".join(cells)]
        if "".join(cells[width:]).strip():
            sign = "a tab" if self.delimiter == "\t" else f"'{self.delimiter}'"
            raise InputError(
                f"Line {number} of {name} has {len(cells)} columns, not {width}. "
                f"Put double quotes around a text that holds {sign}, and double any inside it."
            )
        return number, (cells + [None] * width)[:width]


@dataclass(frozen=True)
class Guess:
    """One way to read the first lines as a table, with the evidence for it."""

    table: TableLayout
    known_names: int = 0
    fit: float = 1.0  # the share of rows that have one cell for each column
    like_prose: bool = False  # a space follows the separator

    @property
    def is_certain(self) -> bool:
        """Whether plain text could not look like this by chance."""
        if self.table.delimiter is None:
            return True
        rows = max(profile.filled for profile in self.table.profiles)
        titles = self.table.first_line - 2
        has_header = self.known_names > 0 and rows >= (titles if self.known_names > 1 else 10)
        return has_header and self.fit >= 0.9 and len(self.table.names) > 1 and not self.like_prose


def sample_lines(head: bytes) -> list[str]:
    end = head.find(b"\n", SAMPLE_BYTES) + 1 or len(head)
    return split_lines(head[: min(end, MAX_CELL_CHARS)].decode(errors="replace"))[:SAMPLE_LINES]


def find_table(
    lines: list[str], name: str, wanted: tuple[str, ...], prefix: str, labelled: bool
) -> TableLayout | None:
    """Return the layout, or None for text that is to be read as it is."""
    guess = guess_table(lines, name, wanted)
    if guess is not None and guess.is_certain:
        return guess.table
    words = (line[:1000].split() + line[-200:].split() for line in lines[:50])
    has_label = [any(starts_with_label(f"{word} ", prefix) for word in line) for line in words]
    if sum(has_label) > len(has_label) / 2 or not any(map(str.strip, lines)):
        return None
    if guess is None:
        refuse_columns(name, wanted)
        return None
    if wanted or (TABLE_SUFFIX.search(name) and (labelled or guess.table.header)):
        return guess.table
    if guess.like_prose:
        return None
    if TABLE_SUFFIX.search(name):
        return guess.table
    # With neither a name nor a header to go by, only a column of labels makes it a table.
    if labelled and not any(prefix in line for line in lines) and len(guess.table.names) > 1:
        has_labels = any(profile.could_be_labels for profile in guess.table.profiles)
        return guess.table if has_labels or guess.known_names > 1 else None
    return None


def guess_table(lines: list[str], name: str, wanted: Iterable[str] = ()) -> Guess | None:
    """Return the best reading of `lines` as a table. `wanted` are columns that the user named."""
    if guess := _guess_json(lines, name):
        return guess
    known = KNOWN_NAMES | {name_key(column) for column in wanted if not column.isdecimal()}
    guesses = [guess for sign in DELIMITERS if (guess := _guess_delimited(lines, sign, known))]
    best = max(guesses, key=lambda guess: (guess.known_names, guess.fit), default=None)
    if best is None or not best.known_names:
        rows = _sample_rows(lines, ",", quoted=True)
        if rows and len(rows[0][1]) == 1 and name_key(rows[0][1][0]) in known:
            return Guess(_table(",", True, rows, 1, has_header=True), known_names=1)
    return best


def refuse_columns(name: str, wanted: tuple[str, ...]) -> None:
    if wanted:
        raise InputError(f'{name} is not a table, so it has no column "{wanted[0]}".')


def is_quoted(lines: list[str], delimiter: str) -> bool:
    return delimiter != "\t" or not any(map(BARE_QUOTE.search, lines))


def _guess_json(lines: list[str], name: str) -> Guess | None:
    filled = [line for line in lines if line.strip()]
    suffix = TABLE_SUFFIX.search(name)
    named_json = bool(filled) and suffix is not None and "json" in suffix[1].lower()
    records = list(itertools.takewhile(lambda record: record, map(json_object, filled)))
    if named_json and not records:
        raise InputError(f"{name} is not JSON Lines. Save it with one JSON object on each line.")
    if not records or (len(records) < min(len(filled), 5) and not named_json):
        return None
    # Keys that vary without end are data, not columns.
    names = tuple(dict.fromkeys(key for record in records if record for key in record))[:500]
    profiles = [
        ColumnProfile.of(cell_text(row.get(key)) for row in records if row) for key in names
    ]
    return Guess(TableLayout(None, names, profiles=tuple(profiles)))


def _sample_rows(lines: list[str], delimiter: str, quoted: bool) -> list[Row]:
    # The rest follows an open quote, which is most likely a cell that the sample cuts short.
    whole, rest = delimited_rows([lines], delimiter, quoted)
    rows = whole if len(whole) > 1 else whole + rest
    return [row for row in rows if _filled(row[1])]


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _reach(cells: list[str]) -> int:
    """Return the number of cells, not counting empty ones at the end."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in reversed(rows))  # in a tie, titles lose
    usual = max(widths, key=widths.__getitem__, default=0)
    return max((_reach(cells) for _, cells in rows if len(cells) == usual), default=0)


def _guess_delimited(lines: list[str], delimiter: str, known: set[str]) -> Guess | None:
    if not any(delimiter in line for line in lines):
        return None
    quoted = is_quoted(lines, delimiter)
    rows = _sample_rows(lines, delimiter, quoted)
    start, known_names = _named_header(rows, known)
    width = len(rows[start][1]) if known_names else _usual_width(rows)
    fits = [len(cells) >= width >= _reach(cells) for _, cells in rows]
    if not known_names:
        full = (n for n, (_, cells) in enumerate(rows) if fits[n] and _filled(cells) > 1)
        start = next(full, len(rows))
        if start >= min(len(rows), MAX_TITLE_ROWS) or start > len(rows) / 2:
            return None
    fit = sum(fits[start:]) / len(fits[start:])
    if fit < 0.9 and not known_names:
        return None
    table = _table(delimiter, quoted, rows[start:], width, has_header=True)
    if not (known_names or _differs_from_its_columns(rows[start:], table.profiles)):
        table = _table(delimiter, quoted, rows[fits.index(True) :], width, has_header=False)
    first_lines = [lines[number - 1] for number, _ in rows[start:][: 1 if known_names else 50]]
    spaced = sum(f"{delimiter} " in line for line in first_lines)
    bare = sum(bool(re.search(rf"{re.escape(delimiter)}\S", line)) for line in first_lines)
    return Guess(table, known_names, fit, like_prose=delimiter != "\t" and spaced > bare)


def _named_header(rows: list[Row], known: set[str]) -> tuple[int, int]:
    """Return the position of the row that names columns, and how many of its names are known."""
    for position, (_, cells) in enumerate(rows[:MAX_TITLE_ROWS]):
        named = [column for column, cell in enumerate(cells) if name_key(cell[:100]) in known]
        if not named or _filled(cells) < 2:
            continue
        # A label may be called "question", but then it comes again further down.
        others = [row for _, row in rows if row != cells and len(row) == len(cells)]
        named = [column for column in named if all(row[column] != cells[column] for row in others)]
        below_titles = all(_filled(above) < _filled(cells) for _, above in rows[:position])
        if len(named) > 1 or (named and below_titles and all(map(looks_like_name, cells))):
            return position, len(named)
    return 0, 0


def _differs_from_its_columns(rows: list[Row], profiles: tuple[ColumnProfile, ...]) -> bool:
    """Whether the first row is a header, although none of its names is a usual one."""
    first = rows[0][1][: len(profiles)]
    if any(_stands_out(cell, column, rows, profiles[column]) for column, cell in enumerate(first)):
        return True
    if not all(map(looks_like_name, first)):
        return False
    for column, (cell, profile) in enumerate(zip(first, profiles, strict=True)):
        if cell.strip() and profile.filled and (profile.could_be_labels or not profile.lettered):
            return not _recurs(cell, column, rows)
    single_words = all(cell.strip().isidentifier() for cell in first)
    return single_words and all(p.filled >= 10 and p.spaced > 0.9 for p in profiles)


def _stands_out(cell: str, column: int, rows: list[Row], below: ColumnProfile) -> bool:
    """Whether a row of data would hardly have this cell. A header such as "No." or "#" does."""
    if not cell.strip() or _recurs(cell, column, rows):
        return False
    if below.numbered == 1 and below.filled >= (SURE_ROWS if below.lettered else 2):
        return DIGIT.search(cell) is None
    # The share of values that occur once is the chance that the next is new (Good and Turing).
    return below.filled >= SURE_ROWS and below.lone < RARELY_NEW


def _recurs(cell: str, column: int, rows: list[Row]) -> bool:
    """Whether the first row's cell comes again, other than in the headers of joined files."""
    again = [cells for _, cells in rows[1:] if cells[column : column + 1] == [cell]]
    return len(again) > len(rows) / SURE_ROWS or any(cells != rows[0][1] for cells in again)


def _table(
    delimiter: str, quoted: bool, rows: list[Row], width: int, has_header: bool
) -> TableLayout:
    number, first = rows[0]
    names: list[str] = []
    for column in range(width):
        name = first[column].strip() if has_header else ""
        names.append(name if name and name not in names else str(column + 1))
    header = first if has_header else None
    body = [cells for _, cells in rows if len(cells) >= width and cells != header]
    profiles = tuple(ColumnProfile.of(cells[column] for cells in body) for column in range(width))
    return TableLayout(delimiter, tuple(names), header, number + has_header, quoted, profiles)
