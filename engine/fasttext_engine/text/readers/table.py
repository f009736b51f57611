"""What every table format gives: named columns, and rows in batches."""

import functools
import itertools
import math
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

from fasttext_engine.text.labels import MISSING, as_text
from fasttext_engine.text.readers.options import ENCODING_ADVICE, ENCODING_REMEDIES, Remedy
from fasttext_engine.text.readers.profiles import ColumnProfile

HEAD_ROWS = 2000
BATCH_ROWS = 4096  # for formats that are not read in blocks of bytes
NOT_UTF8 = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class RowFault:
    problem: str  # completes "Line 3 of the file ..."
    advice: str = ""
    remedies: tuple[Remedy, ...] = ()


WRONG_ENCODING = RowFault("is not UTF-8.", ENCODING_ADVICE, ENCODING_REMEDIES)


@dataclass(slots=True)
class RowBatch:
    """Some rows, in the form that their format finds cheapest. Their table can take them apart."""

    numbers: Sequence[int]  # of each row in its file, from 1
    rows: Any
    faults: dict[int, RowFault] = field(default_factory=dict)  # by position; such rows are empty
    headers: list[int] = field(default_factory=list)  # numbers of repeated headers, left out

    def select(self, positions: list[int]) -> "RowBatch":
        """Return some of the rows, which must be a list."""
        faults = {new: self.faults[at] for new, at in enumerate(positions) if at in self.faults}
        numbers = [self.numbers[at] for at in positions]
        return RowBatch(numbers, [self.rows[at] for at in positions], faults)


class InputTable:
    """A table whose rows are lists of cells. A column with no name is called by its number."""

    unit = "row"  # what `RowBatch.numbers` count
    sheet: str | None = None  # its title, in a workbook

    def __init__(
        self, name: str, about: str, names: Sequence[str], batches: Iterator[RowBatch]
    ) -> None:
        self.name, self.about, self.names = name, about, tuple(names)
        self.header: Sequence[Any] | None = self.names  # as it was written, if there is one
        self._rest = batches

    @functools.cached_property
    def _head(self) -> list[RowBatch]:
        return list(itertools.islice(self._rest, 1))

    def batches(self) -> Iterator[RowBatch]:
        """Yield every row. It can be done only once."""
        return itertools.chain(self._head, self._rest)

    def column(self, rows: Any, position: int) -> list[Any]:
        return list(map(operator.itemgetter(position), rows))

    def text_lines(self, rows: Any, position: int) -> tuple[bytes, Any] | None:
        """Return a column as lines, and where each starts, if that is quicker than `column`."""
        return None

    def select(self, batch: RowBatch, positions: list[int]) -> RowBatch:
        return batch.select(positions)

    def fields(self, rows: Any) -> list[dict[str, Any]]:
        """Return the rows whole, for writing back."""
        names = column_names(self.names, max(map(len, rows), default=0))
        return [dict(zip(names, row, strict=False)) for row in rows]

    def key_path(self, position: int) -> tuple[str, ...]:
        """Return the keys that lead to a column in a row of `fields`."""
        return (self.names[position],)

    @functools.cached_property
    def profiles(self) -> list[ColumnProfile]:
        """What the first rows say about each column. Plainly named columns never need it."""
        rows = self._head[0].rows[:HEAD_ROWS] if self._head else None
        return [
            ColumnProfile.of([] if rows is None else map(cell_text, self.column(rows, position)))
            for position in range(len(self.names))
        ]


def column_names(header: Iterable[str], width: int = 0) -> list[str]:
    """Return a distinct name for each column: its own, or else its number from 1."""
    own = [name.strip() for name in header]
    own += [""] * (width - len(own))
    taken: dict[str, None] = {}
    for number, name in enumerate(own, 1):
        name = name if name and name not in taken else str(number)
        while name in taken:
            name += "'"
        taken[name] = None
    return list(taken)


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str | bytes | list | dict):
        return False
    return cell is None or str(cell) in MISSING


def cell_text(cell: Any) -> str:
    """Return a cell as text. It may also be null, a number, a date or a list of words."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list) and all(isinstance(word, str) for word in cell):
        return " ".join(cell)
    if isinstance(cell, list | dict):
        return to_json(cell)
    return "" if is_missing(cell) else as_text(cell)


def written_text(cell: Any) -> str:
    """Return a cell as text to write back, in which a list of words stays a list."""
    return to_json(cell) if isinstance(cell, list) else cell_text(cell)


def to_json(value: Any) -> str:
    """Return valid JSON, with null for NaN and a string for what JSON has no type for."""
    return _json(value).encode(errors="backslashreplace").decode()  # a stray byte becomes an escape


def _json(value: Any) -> str:
    """`json.dumps` cannot write a decimal's own digits, and 1.10 and 1.1 are different labels."""
    if isinstance(value, str):
        return encode_basestring(value)
    if isinstance(value, dict):
        items = [f"{encode_basestring(as_text(key))}: {_json(each)}" for key, each in value.items()]
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_json, value))}]"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float | Decimal):
        return str(value) if math.isfinite(value) else "null"
    return "null" if is_missing(value) else encode_basestring(as_text(value))
