"""Writing some of a shard's rows in its own format, unchanged but for a column of scores."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, BinaryIO

from fasttext_engine.compute.arrays import Floats, Ints
from fasttext_engine.errors import InputError
from fasttext_engine.text.encoding import encode
from fasttext_engine.text.readers.delimited import DelimitedTable, write_cells
from fasttext_engine.text.readers.json_records import (
    DECODER,
    ONE_OBJECT,
    JsonLinesTable,
    JsonTable,
    write_json,
)
from fasttext_engine.text.readers.shards import Shard
from fasttext_engine.text.readers.table import InputTable, to_json


@dataclass(frozen=True, slots=True)
class KeptRows:
    part: Any  # the kind of `Part` that the shard gives
    positions: Ints
    scores: Floats  # of the rows at those positions

    @property
    def spelled_scores(self) -> list[str]:
        """With the fewest digits that give back the same float32."""
        return list(self.scores.astype(str).tolist())


def require_new_column(shard: Shard, column: str) -> None:
    table = shard.table
    if table and any(table.key_path(at)[0] == column for at in range(len(table.names))):
        raise _taken(table, column)


def _taken(table: InputTable, column: str) -> InputError:
    return InputError(
        f'{table.name} already has a field "{column}". Name the new one with --score-column.'
    )


def write_kept(file: BinaryIO, shard: Shard, column: str, kept: Iterable[KeptRows]) -> None:
    """Lines of plain text have no place for a score, and get none."""
    table = shard.table
    if table is None:
        for rows in kept:
            file.write(b"".join(rows.part.lines(rows.positions)))
    elif isinstance(table, JsonLinesTable):
        for rows in kept:
            file.write(_json_lines(table, column, rows))
    elif isinstance(table, JsonTable):
        objects = (_objects(table, column, rows) for rows in kept)
        write_json(file, objects, as_array=table.about != ONE_OBJECT)
    elif isinstance(table, DelimitedTable):
        if table.written_header is not None:
            write_cells(file, [_header(table, table.written_header, column)], table.dialect)
        for cells in _cells(table, kept):
            mark = table.decimal_mark
            texts = ([*row[:-1], str(row[-1]).replace(".", mark)] for row in cells)
            write_cells(file, texts, table.dialect)
    elif table.sheet is not None:
        from fasttext_engine.text.readers.excel import write_workbook

        header = None if table.header is None else _header(table, table.header, column)
        write_workbook(file, header, _cells(table, kept), table.sheet)
    elif table.about:  # an empty file has no format
        from fasttext_engine.text.readers.parquet import ParquetTable, write_scored

        assert isinstance(table, ParquetTable)
        chosen = ((rows.part.batch.rows, rows.positions, rows.scores) for rows in kept)
        write_scored(file, table, column, chosen)


def _json_lines(table: InputTable, column: str, rows: KeptRows) -> bytes:
    """The score goes before the last brace, so each record keeps its own bytes."""
    key, pieces = encode(to_json(column)), []
    spellings = {key, json.dumps(column).encode()}
    for line, score in zip(rows.part.lines(rows.positions), rows.spelled_scores, strict=True):
        if any(each in line for each in spellings) and column in _object(line):
            raise _taken(table, column)
        end = line.rindex(b"}")
        pieces += [line[:end], b", %b: %b" % (key, score.encode()), line[end:]]
    return b"".join(pieces)


def _object(line: bytes) -> Any:
    return DECODER.decode(line.decode().strip())


def _scored(rows: KeptRows) -> Iterator[tuple[Any, Decimal]]:
    for at, score in zip(rows.positions.tolist(), rows.spelled_scores, strict=True):
        yield rows.part.batch.rows[at], Decimal(score)


def _objects(table: InputTable, column: str, rows: KeptRows) -> list[dict[str, Any]]:
    if any(column in row for row, _ in _scored(rows)):
        raise _taken(table, column)
    return [{**row, column: score} for row, score in _scored(rows)]


def _header(table: InputTable, names: Sequence[Any], column: str) -> list[Any]:
    return [*names, *[""] * (len(table.names) - len(names)), column]


def _cells(table: InputTable, kept: Iterable[KeptRows]) -> Iterator[list[list[Any]]]:
    """A sheet's row may be wider than its header, and the score keeps to its own column."""
    width = len(table.names)
    for rows in kept:
        yield [[*row[:width], score, *row[width:]] for row, score in _scored(rows)]
