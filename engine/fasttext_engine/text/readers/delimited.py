"""CSV and TSV."""

import csv
import functools
import io
import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from fasttext_engine.errors import InputError
from fasttext_engine.text.encoding import encode
from fasttext_engine.text.formulas import MAY_BE_ESCAPE, escape_cell, unescape_cell
from fasttext_engine.text.readers.header import (
    Cells,
    TableHead,
    find_grid,
    has_header,
    reach,
    without_repeated_header,
)
from fasttext_engine.text.readers.options import BACKSLASH_QUOTE, NONE, ReadOptions
from fasttext_engine.text.readers.quoting import MAX_CELL_CHARS, Dialect, find_dialect
from fasttext_engine.text.readers.streams import Stream, split_lines
from fasttext_engine.text.readers.table import (
    HEAD_ROWS,
    NOT_UTF8,
    WRONG_ENCODING,
    InputTable,
    RowBatch,
    RowFault,
    column_names,
    written_text,
)

# The less likely a sign is in prose, the more it counts as evidence.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
MAX_PADDED_CELLS = 50_000_000
ONE_COLUMN = "\x1f"  # as a separator that texts do not hold
EXCEL_HINT = re.compile(r'"?sep=([^\w\r\n"])"?\s*', re.I)
FRACTION = re.compile(r"-?\d+([.,])\d+")
QUOTINGS = {NONE: " with no quoting", BACKSLASH_QUOTE: f" with {BACKSLASH_QUOTE} for a quote"}


@dataclass(frozen=True)
class CsvLayout:
    """One way to read the head of a file as a table."""

    dialect: Dialect
    grid: TableHead
    is_like_prose: bool  # a space follows the separator
    is_declared: bool = False  # by a first line such as `sep=;`

    @property
    def is_plausible(self) -> bool:
        return self.grid.width > 1 and (self.grid.known_names > 0 or self.grid.fit >= 0.9)


def find_layout(stream: Stream, options: ReadOptions, separators: str) -> CsvLayout | None:
    """Return the reading with most known names, or else the best fit. None if nothing is filled."""
    lines = split_lines(stream.head.decode(errors="replace"))
    is_all = stream.is_all_head and len(lines) <= HEAD_ROWS
    lines = lines[:HEAD_ROWS]
    if hint := EXCEL_HINT.fullmatch(lines[0]) if lines else None:
        layout = _layout(["\n", *lines[1:]], hint[1], options, is_all)
        return layout and replace(layout, is_declared=True)
    start = "".join(lines[:50])
    layouts = [_layout(lines, sign, options, is_all) for sign in separators if sign in start]
    plausible = [layout for layout in layouts if layout and layout.is_plausible]
    best = max(plausible, key=lambda each: (each.grid.known_names, each.grid.fit), default=None)
    if best and best.grid.known_names:
        return best
    single = _layout(lines, ONE_COLUMN, options, is_all)
    return single if best is None or (single and single.grid.known_names) else best


def tabbed_pairs(stream: Stream, options: ReadOptions) -> CsvLayout | None:
    """Return the layout of a source, a tab and a target on each line, whatever the lines hold."""
    lines = split_lines(stream.head.decode(errors="replace"))[:HEAD_ROWS]
    layout = _layout(lines, "\t", options, stream.is_all_head and len(lines) < HEAD_ROWS)
    if layout is None:
        return None
    return replace(
        layout, grid=replace(layout.grid, data_number=1, width=max(layout.grid.width, 2))
    )


def _layout(
    lines: list[str], separator: str, options: ReadOptions, is_all: bool
) -> CsvLayout | None:
    dialect = find_dialect(lines, separator, options.quote_char, is_all)
    head, _ = dialect.parse(lines, 1, is_all)
    if (grid := find_grid(head, options)) is None:
        return None
    first = lines[grid.number - 1 :][: 1 if grid.known_names else 50]
    spaced = sum(f"{separator} " in line for line in first)
    bare = sum(bool(re.search(rf"{re.escape(separator)}\S", line)) for line in first)
    return CsvLayout(dialect, grid, is_like_prose=separator != "\t" and spaced > bare)


class DelimitedTable(InputTable):
    """Its rows hold the cells as the file has them, with any apostrophe before a formula."""

    unit = "line"

    def __init__(self, stream: Stream, layout: CsvLayout, options: ReadOptions) -> None:
        grid, self.dialect = layout.grid, layout.dialect
        has_names = has_header(grid, options, stream.name)
        self.written_header = grid.rows[0] if has_names else None
        header = list(map(unescape_cell, grid.rows[0])) if has_names else None
        self._has_escapes, self._first_rows = False, grid.rows
        width = max(grid.width, len(header or ()))
        # Until a quote occurs, every way of quoting reads the file alike.
        self._is_quoting_open = self.dialect == Dialect(self.separator) and b'"' not in stream.head
        about = _describe(self.dialect, grid, header is not None)
        first_number = grid.number + 1 if header else grid.data_number
        if layout.is_declared:
            first_number = max(first_number, 2)
        batches = self._batches(stream, first_number)
        super().__init__(stream.name, about, column_names(header or (), width), batches)
        self.header = header

    @property
    def separator(self) -> str:
        return self.dialect.separator

    @functools.cached_property
    def decimal_mark(self) -> str:
        """Excel uses semicolons in countries with a decimal comma, where it misreads 0.875."""
        if self.separator != ";":
            return "."
        fractions = (FRACTION.fullmatch(cell) for row in self._first_rows for cell in row)
        return "." if {found[1] for found in fractions if found} == {"."} else ","

    def column(self, rows: list[Cells], position: int) -> list[Any]:
        cells = super().column(rows, position)
        return list(map(unescape_cell, cells)) if self._has_escapes else cells

    def fields(self, rows: list[Cells]) -> list[dict[str, Any]]:
        if self._has_escapes:
            rows = [list(map(unescape_cell, row)) for row in rows]
        return super().fields(rows)

    def _batches(self, stream: Stream, first_number: int) -> Iterator[RowBatch]:
        for batch in self._parsed(stream):
            if batch.numbers and batch.numbers[0] < first_number:
                batch = _only(batch, [number >= first_number for number in batch.numbers])
            if set(map(len, batch.rows)) != {len(self.names)} or len(self.names) == 1:
                batch = self._fitted(batch)
            if self.written_header is not None:
                batch = without_repeated_header(batch, self.written_header, self.name, self.unit)
            if batch.rows or batch.headers:
                yield batch

    def _parsed(self, stream: Stream) -> Iterator[RowBatch]:
        lines: list[str] = []  # those of a row that has not ended yet
        first, unparsed_chars, is_all_utf8, is_cut_short = 1, 0, True, False
        for text, is_utf8 in stream.texts():
            is_cell_open = is_cut_short and self.dialect.quote[-1] not in text
            lines += split_lines(text)
            is_all_utf8 &= is_utf8
            self._has_escapes = self._has_escapes or MAY_BE_ESCAPE.search(text) is not None
            unparsed_chars = unparsed_chars + len(text) if is_cell_open else 0
            if is_cell_open and unparsed_chars < MAX_CELL_CHARS:
                continue
            if self._is_quoting_open and '"' in text:
                self.dialect = find_dialect(lines, self.separator, None, is_last=False)
                self._is_quoting_open = False
            batch, used = self.dialect.parse(lines, first, is_last=False)
            yield batch if is_all_utf8 else _without_stray_bytes(batch)
            lines, first = lines[used:], first + used
            is_all_utf8 |= not lines
            is_cut_short = bool(lines) and not batch.faults
        batch, _ = self.dialect.parse(lines, first, is_last=True)
        yield batch if is_all_utf8 else _without_stray_bytes(batch)

    def _fitted(self, batch: RowBatch) -> RowBatch:
        """Give each row one cell for each column. A blank line is no row."""
        width, is_row = len(self.names), [True] * len(batch.rows)
        if width * len(batch.rows) > MAX_PADDED_CELLS:
            raise InputError(f"{self.name} has {width:,} columns, and its rows have far fewer.")
        for at, row in enumerate(batch.rows):
            if len(row) == width and (width > 1 or not row[0].isspace()):
                continue
            if at not in batch.faults:
                is_row[at] = len(row) > 1 or reach(row) > 0
                if fault := self._misfit(row):
                    batch.faults[at], row = fault, []
            batch.rows[at] = (row + [""] * width)[:width]
        return batch if all(is_row) else _only(batch, is_row)

    def _misfit(self, row: Cells) -> RowFault | None:
        width, own = len(self.names), SEPARATORS.get(self.separator, "separators")
        if reach(row) > width:
            return RowFault(
                f"has {len(row)} cells, not {width}.",
                f"Put double quotes around a text that holds {own}, and double any inside it. "
                "For other quotes, give --quote-char.",
            )
        for sign, name in SEPARATORS.items():
            if len(row) == 1 and sign != self.separator:
                is_prose = sign != "\t" and not re.search(rf"{re.escape(sign)}\S", row[0])
                if row[0].count(sign) >= width - 1 > 0 and not is_prose:
                    return RowFault(
                        f"is separated by {name}, and the rows above by {own}.",
                        "Give the two parts as two files.",
                    )
        return None


def _only(batch: RowBatch, is_kept: list[bool]) -> RowBatch:
    return batch.select([at for at, keep in enumerate(is_kept) if keep])


def _without_stray_bytes(batch: RowBatch) -> RowBatch:
    for at, row in enumerate(batch.rows):
        if any(map(NOT_UTF8.search, row)):
            batch.faults[at], batch.rows[at] = WRONG_ENCODING, []
    return batch


def _describe(dialect: Dialect, grid: TableHead, has_names: bool) -> str:
    separated = f"CSV separated by {SEPARATORS.get(dialect.separator, dialect.separator)}"
    kind = {"\t": "TSV", ",": "CSV", ONE_COLUMN: "CSV"}.get(dialect.separator, separated)
    if dialect.quote != '"':
        kind += QUOTINGS.get(dialect.quote, f" with {dialect.quote} for quotes")
    return f"{kind}, {grid.describe(has_names, 'line')}"


def write_delimited(
    file: BinaryIO,
    header: Sequence[Any] | None,
    batches: Iterable[list[list[Any]]],
    separator: str,
    decimal_mark: str,
) -> int:
    """Return how many cells were escaped."""
    if header is not None:
        batches = itertools.chain([[list(header)]], batches)

    def as_text(cell: Any) -> str:
        text = written_text(cell)
        return text.replace(".", decimal_mark) if isinstance(cell, float) else text

    escaped = 0
    for rows in batches:
        texts = [[cell if type(cell) is str else as_text(cell) for cell in row] for row in rows]
        cells = [list(map(escape_cell, row)) for row in texts]
        for old, new in zip(texts, cells, strict=True):
            if old != new:
                escaped += sum(map(operator.ne, old, new))
        write_cells(file, cells, Dialect(separator))
    return escaped


def write_cells(file: BinaryIO, rows: Iterable[Cells], dialect: Dialect) -> None:
    """Quote the cells in the standard way, unless the dialect has no quoting."""
    text, is_one_column = io.StringIO(), dialect.separator == ONE_COLUMN
    if dialect.quote == NONE and not is_one_column:
        text.writelines(f"{dialect.separator.join(row)}\n" for row in rows)
    else:
        csv.writer(text, delimiter="," if is_one_column else dialect.separator).writerows(rows)
    file.write(encode(text.getvalue()))
