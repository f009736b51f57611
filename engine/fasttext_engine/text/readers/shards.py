"""One file of a corpus, in parts that are cheap to read and that any thread can then parse."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import Flags, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.labels import text_line
from fasttext_engine.text.readers import json_scan
from fasttext_engine.text.readers.accounting import NO_TEXT, RowCounts, RowPlace
from fasttext_engine.text.readers.columns import Columns, quoted_name
from fasttext_engine.text.readers.detection import open_file
from fasttext_engine.text.readers.json_records import DECODER, JsonLinesTable, parse_lines
from fasttext_engine.text.readers.json_scan import GIVE_UP, NEWLINE, OPEN_OBJECT
from fasttext_engine.text.readers.options import ReadOptions
from fasttext_engine.text.readers.profiles import TEXT_NAMES, name_key
from fasttext_engine.text.readers.reader import Reader
from fasttext_engine.text.readers.records import LineRecords, Records
from fasttext_engine.text.readers.streams import BOM
from fasttext_engine.text.readers.table import InputTable, RowBatch

# The first bytes of every kind of space in UTF-8.
SPACE_STARTS = bytes(range(33)) + b"\xc2\xe1\xe2\xe3"


@dataclass(frozen=True, slots=True)
class Texts:
    block: bytes  # a line for each row, as models read it
    is_empty: Flags  # for each row; a malformed one that was skipped is empty too
    counts: RowCounts


class Shard:
    """It is read as `Reader` reads it. Whoever takes its parts' texts adds up their `counts`."""

    def __init__(self, path: str, options: ReadOptions, prefix: str) -> None:
        opened = open_file(path, options, "text", prefix)
        self.name, self.prefix = opened.name, prefix
        self.reader = Reader([opened], options, "text", prefix)
        self.table = opened if isinstance(opened, InputTable) else None
        self.columns = None if self.table is None else self.reader.choose_columns(self.table)
        self.counts = RowCounts()
        if isinstance(opened, JsonLinesTable) and self.columns and options.text_column is None:
            _refuse_codes(opened, self.columns, options)

    def parts(self) -> Iterator["Part"]:
        if self.table is None:
            return (LinesPart(records) for records in self.reader if type(records) is LineRecords)
        if self.columns is None:
            return iter(())
        if isinstance(self.table, JsonLinesTable):
            return (JsonLinesPart(self, *numbered) for numbered in self.table.blocks)
        return (TablePart(self, batch) for batch in self.table.batches())

    @property
    def decision(self) -> str | None:
        """How a table is read."""
        return next(iter(self.reader.decisions), None)

    def notices(self) -> tuple[str, ...]:
        return (*self.reader.notices, *filter(None, [self.counts.summary(self.name)]))


def _refuse_codes(table: InputTable, columns: Columns, options: ReadOptions) -> None:
    """The first records may all lack the text. An id or an address must not be scored instead."""
    name = columns.text_names[0]
    if name_key(name.rpartition(".")[2]) in TEXT_NAMES[0] or name in options.model_columns:
        return
    profile = table.profiles[columns.text[0]]
    if profile.filled and not profile.could_be_text:
        raise InputError(
            f"The first records of {table.name} have no field that looks like a text. "
            f"To score {quoted_name(name)}, name it with --text-column."
        )


class Part(ABC):
    """Consecutive rows of a shard."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def texts(self) -> Texts: ...

    @abstractmethod
    def records(self, positions: list[int]) -> Records:
        """Return some of the rows, parsed."""

    def cells(self, column: int) -> list[Any]:
        raise NotImplementedError("Only a table has columns.")


def _line_bounds(block: bytes) -> Ints:
    """Return where each line starts, and where the last one stops."""
    return np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8) == NEWLINE) + 1)


def _slices(block: bytes, starts: Ints, stops: Ints) -> list[bytes]:
    return [block[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]


def _flags(size: int, positions: list[int]) -> Flags:
    flags = np.zeros(size, bool)
    flags[positions] = True
    return flags


def _counted(block: bytes, empty: list[int], place: RowPlace, numbers: Sequence[int]) -> Texts:
    counts = RowCounts(len(numbers))
    if empty:
        counts.skip(NO_TEXT, len(empty), replace(place, number=int(numbers[empty[0]])))
    return Texts(block, _flags(len(numbers), empty), counts)


class LinesPart(Part):
    """Lines of plain text, or of fastText's format."""

    def __init__(self, records: LineRecords) -> None:
        self._records = records

    def __len__(self) -> int:
        return len(self._records)

    def texts(self) -> Texts:
        records = self._records
        return _counted(records.block(), records.without_text, records.place(0), records.numbers)

    def lines(self, positions: Any) -> list[bytes]:
        bounds = _line_bounds(self._records.block())
        return _slices(self._records.block(), bounds[:-1][positions], bounds[1:][positions])

    def records(self, positions: list[int]) -> Records:
        whole, block = self._records, b"".join(self.lines(positions))
        return LineRecords(whole.file, [whole.numbers[at] for at in positions], whole.prefix, block)


class TablePart(Part):
    def __init__(self, shard: Shard, batch: RowBatch) -> None:
        assert shard.table is not None and shard.columns is not None
        self._shard, self._table, self._columns = shard, shard.table, shard.columns
        self.batch = batch

    def __len__(self) -> int:
        return len(self.batch.numbers)

    def texts(self) -> Texts:
        if len(self._columns.text) == 1:
            lines = self._table.text_lines(self.batch.rows, self._columns.text[0])
            if lines is not None:
                return _found_texts(self._shard, *lines, self.batch.numbers)
        records, counts = self._parsed(self.batch)
        return Texts(records.block(), _flags(len(records), records.without_text), counts)

    def cells(self, column: int) -> list[Any]:
        return self._table.column(self.batch.rows, column)

    def records(self, positions: list[int]) -> Records:
        return self._parsed(self._table.select(self.batch, positions))[0]

    def _parsed(self, batch: RowBatch) -> tuple[Records, RowCounts]:
        reader = Reader([], self._shard.reader.options, "text", self._shard.prefix)
        return reader.records_of(self._table, batch, self._columns), reader.counts


def _found_texts(shard: Shard, block: bytes, starts: Ints, numbers: Sequence[int]) -> Texts:
    """Find the empty texts. Only lines that start like a space or a label are decoded."""
    assert shard.table is not None
    could_be_empty = _flags(256, list(SPACE_STARTS + encode(shard.prefix)[:1]))
    doubted = np.flatnonzero(could_be_empty[np.frombuffer(block, np.uint8)[starts]])
    lines = _slices(block, starts[doubted], np.append(starts, len(block))[doubted + 1])
    empty = [
        at
        for at, line in zip(doubted.tolist(), lines, strict=True)
        if not text_line(decode(line), shard.prefix).strip()
    ]
    return _counted(block, empty, RowPlace(shard.name, shard.table.unit, 0), numbers)


class JsonLinesPart(Part):
    """Its rows stay bytes. Kernels take values from them, and `json` does where those give up."""

    def __init__(self, shard: Shard, first_number: int, block: bytes) -> None:
        self._shard, self._first_number, self._block = shard, first_number, block

    @functools.cached_property
    def _rows(self) -> tuple[Ints, Ints, Any]:
        """The start, stop and number of each line that is not blank."""
        bounds = _line_bounds(self._block)
        is_row = np.frombuffer(self._block, np.uint8)[bounds[:-1]] == OPEN_OBJECT
        for at in np.flatnonzero(~is_row).tolist():
            line = self._block[bounds[at] : bounds[at + 1]]
            is_row[at] = bool(decode(line.removeprefix(BOM)).strip())
        return bounds[:-1][is_row], bounds[1:][is_row], np.flatnonzero(is_row) + self._first_number

    @functools.cached_property
    def _parsed(self) -> TablePart:
        return TablePart(self._shard, parse_lines(self._first_number, self._block))

    def __len__(self) -> int:
        return len(self._rows[0])

    def lines(self, positions: Any) -> list[bytes]:
        starts, stops, _ = self._rows
        lines = _slices(self._block, starts[positions], stops[positions])
        return [line.removeprefix(BOM) for line in lines]

    def texts(self) -> Texts:
        assert self._shard.columns is not None
        first, *others = self._shard.columns.text
        if not others and (spans := self._spans(first)) is not None:
            out, starts = np.empty(len(self._block), np.uint8), np.empty(len(spans), np.int64)
            if (size := json_scan.write_texts(self._block, spans, out, starts)) != GIVE_UP:
                return _found_texts(self._shard, out[:size].tobytes(), starts, self._rows[2])
        return self._parsed.texts()

    def cells(self, column: int) -> list[Any]:
        if (spans := self._spans(column)) is None:
            return self._parsed.cells(column)
        values = [value or b"null" for value in _slices(self._block, *spans.T)]
        return list(DECODER.decode(f"[{b','.join(values).decode()}]"))

    def records(self, positions: list[int]) -> Records:
        batch = parse_lines(1, b"".join(self.lines(positions)))
        batch.numbers = self._rows[2][positions].tolist()
        return TablePart(self._shard, batch).records(list(range(len(positions))))

    def _spans(self, column: int) -> Ints | None:
        assert self._shard.table is not None
        keys = [encode(key) for key in self._shard.table.key_path(column)]
        key_starts = np.array([0, *itertools.accumulate(map(len, keys))], np.int64)
        spans = np.empty((len(self), 2), np.int64)
        is_plain = json_scan.find_values(
            self._block, self._rows[0], b"".join(keys), key_starts, spans
        )
        return spans if is_plain else None
