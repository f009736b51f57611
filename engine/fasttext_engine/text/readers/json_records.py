"""JSON Lines, and a JSON array of objects. A nested key is a column with a dotted name."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, BinaryIO

from fasttext_engine.errors import InputError
from fasttext_engine.text.readers.options import wrong_encoding
from fasttext_engine.text.readers.streams import MAX_LINE_BYTES, Stream, table_text
from fasttext_engine.text.readers.table import (
    BATCH_ROWS,
    HEAD_ROWS,
    NOT_UTF8,
    WRONG_ENCODING,
    InputTable,
    RowBatch,
    RowFault,
    to_json,
)

MAX_KEYS = 500  # keys that vary without end are data, not columns
MAX_DEPTH = 8
ARRAY_START = re.compile(rb"\s*\[\s*\{\s*[\"}]")
TWO_OBJECTS = re.compile(rb"\s*+\{[^\n]*\}[ \t\r]*+\n\s*+\{")
LONE_CR = re.compile(rb"\r(?!\n)")
ONE_OBJECT = "one JSON object"
NOT_AN_OBJECT = RowFault("is not one whole JSON object.")
# A decimal keeps its digits: 1.10 and 1.1 are different labels.
DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)
KeyPath = tuple[str, ...]


class JsonTable(InputTable):
    """Its rows are the objects themselves."""

    def __init__(self, name: str, about: str, unit: str, batches: Iterator[RowBatch]) -> None:
        head = list(itertools.islice(batches, 1))
        found = (path for batch in head for row in batch.rows[:HEAD_ROWS] for path in _paths(row))
        paths = dict.fromkeys(found)
        parents = {path[:depth] for path in paths for depth in range(1, len(path))}
        self._paths = [path for path in paths if path not in parents][:MAX_KEYS]
        names = [".".join(path) for path in self._paths]
        super().__init__(name, about, names, itertools.chain(iter(head), batches))
        self.unit = unit

    def column(self, rows: list[dict[str, Any]], position: int) -> list[Any]:
        first, *deeper = self._paths[position]
        cells = [row.get(first) for row in rows]
        for key in deeper:
            cells = [cell.get(key) if isinstance(cell, dict) else None for cell in cells]
        return cells

    def fields(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return rows

    def key_path(self, position: int) -> KeyPath:
        return self._paths[position]


def _paths(record: dict[str, Any], above: KeyPath = ()) -> Iterator[KeyPath]:
    for key, value in record.items():
        if isinstance(value, dict) and len(above) < MAX_DEPTH:
            yield from _paths(value, (*above, key))
        else:
            yield (*above, key)


def _object(line: str) -> dict[str, Any] | None:
    line = line.strip()
    try:
        value, end = DECODER.raw_decode(line)  # `decode` spends as long again on the spaces
    except (ValueError, ArithmeticError, RecursionError):
        return None
    return value if isinstance(value, dict) and end == len(line) else None


def share_of_objects(head: bytes) -> float:
    """Return the share of the first lines that are each a JSON object."""
    lines = [line for line in head.splitlines()[:20] if line.strip()]
    count = sum(_object(line.decode(errors="replace")) is not None for line in lines)
    return count / max(len(lines), 1)


class JsonLinesTable(JsonTable):
    """Read either its `batches` or its `blocks`, which leave the parsing to the caller."""

    def __init__(self, stream: Stream) -> None:
        rest = _numbered_blocks(stream)
        head = list(itertools.islice((each for each in rest if _has_rows(each[1])), 1))
        self.blocks = itertools.chain(head, rest)
        batches = itertools.starmap(parse_lines, itertools.chain(head, rest))
        super().__init__(stream.name, "JSON Lines", "line", (each for each in batches if each.rows))


def _has_rows(block: bytes) -> bool:
    return bool(table_text(block)[0].strip())


def _numbered_blocks(stream: Stream) -> Iterator[tuple[int, bytes]]:
    """Yield each block, after the number of its first line. Only a newline ends its lines."""
    from fasttext_engine.text.blocks import count_lines  # it imports NumPy

    first = 1
    for block in stream.table_blocks():
        if b"\r" in block:
            block = LONE_CR.sub(b"\n", block)
        yield first, block
        first += count_lines(block)


def parse_lines(first: int, block: bytes) -> RowBatch:
    """A blank line is no row."""
    text, is_utf8 = table_text(block)
    lines = text.split("\n")[:-1]
    batch = RowBatch(range(first, first + len(lines)), list(map(_object, lines)))
    if is_utf8 and None not in batch.rows:
        return batch
    for at, line in enumerate(lines):
        if NOT_UTF8.search(line):
            batch.faults[at], batch.rows[at] = WRONG_ENCODING, {}
        elif batch.rows[at] is None:
            batch.faults[at], batch.rows[at] = NOT_AN_OBJECT, {}
    return batch.select([at for at, line in enumerate(lines) if line.strip()])


def read_json_array(stream: Stream) -> JsonTable:
    """Read `[{...}, ...]`, an object that holds one such list, or one object alone."""
    value = _whole_value(stream)
    if isinstance(value, dict):
        lists = [each for each in value.values() if each and _is_list_of_objects(each)]
        has_text = any(isinstance(each, str) for each in value.values())
        if isinstance(value.get("text"), str) or (has_text and not lists):
            return JsonTable(stream.name, ONE_OBJECT, "record", _array_batches([value]))
        if len(lists) == 1:
            value = lists[0]
    if not isinstance(value, list):
        raise InputError(
            f"{stream.name} is not one list of objects. Save it with an object for each row, "
            'as pandas does with orient="records".'
        )
    return JsonTable(stream.name, "a JSON array", "record", _array_batches(value))


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _whole_value(stream: Stream) -> Any:
    data = stream.whole(
        MAX_LINE_BYTES,
        f"{stream.name} is a JSON array of more than {MAX_LINE_BYTES >> 20:,} MB. "
        "Save it as JSON Lines.",
    )
    try:
        return DECODER.decode(data.decode())
    except UnicodeDecodeError as error:
        raise wrong_encoding(f"{stream.name} is not UTF-8.") from error
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(
            f"{stream.name} is not valid JSON. {error}. For plain text, give --format text."
        ) from error


def _array_batches(values: list[Any]) -> Iterator[RowBatch]:
    for start in range(0, len(values), BATCH_ROWS):
        rows = values[start : start + BATCH_ROWS]
        batch = RowBatch(range(start + 1, start + 1 + len(rows)), rows)
        for at, row in enumerate(rows):
            if not isinstance(row, dict):
                batch.faults[at], rows[at] = NOT_AN_OBJECT, {}
        yield batch


def write_json(file: BinaryIO, batches: Iterable[list[dict[str, Any]]], as_array: bool) -> None:
    if not as_array:
        for rows in batches:
            file.write("".join(f"{to_json(row)}\n" for row in rows).encode())
        return
    file.write(b"[")
    for number, row in enumerate(itertools.chain.from_iterable(batches)):
        file.write((b",\n" if number else b"\n") + to_json(row).encode())
    file.write(b"\n]\n")
