"""The rows of CSV, TSV and JSON Lines, parsed from blocks of whole lines."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from fasttext_engine.errors import InputError

MAX_CELL_CHARS = 1 << 24
Row = tuple[int, list[Any]]  # the line on which it starts, and its cells


class Number(str):
    """A JSON number as it was typed: 1.50 and 1.5 are different labels."""


JSON = json.JSONDecoder(
    parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False
)


def split_lines(text: str) -> list[str]:
    """Split at newlines only: `str.splitlines` also splits at characters that a text may hold."""
    return io.StringIO(text, newline="\n").readlines()


def decoded_lines(blocks: Iterable[bytes], name: str) -> Iterator[list[str]]:
    done = 0
    for block in blocks:
        try:
            # Files that were joined end to end have a BOM each.
            lines = split_lines(block.decode().removeprefix("\ufeff").replace("\n\ufeff", "\n"))
        except UnicodeDecodeError as error:
            number = done + block.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"Line {number} of {name} is not UTF-8; its encoding may be Windows-1252 or "
                "Latin-1. Save the file as UTF-8."
            ) from error
        done += len(lines)
        yield lines


def json_object(line: str) -> dict[str, Any] | None:
    line = line.strip()
    try:
        value, end = JSON.raw_decode(line)  # `decode` spends as long again on the spaces around it
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and end == len(line) else None


def json_rows(
    batches: Iterable[list[str]], keys: tuple[str, ...], name: str
) -> Iterator[list[Row]]:
    numbers = itertools.count(1)
    for lines in batches:
        rows = []
        for line, number in zip(lines, numbers, strict=False):
            if (record := json_object(line)) is not None:
                rows.append((number, [*map(record.get, keys)]))
            elif line.strip():
                raise InputError(f"Line {number} of {name} is not one whole JSON object.")
        yield rows


def delimited_rows(
    batches: Iterable[list[str]], delimiter: str, quoted: bool, width: int = 0
) -> Iterator[list[Row]]:
    """Yield the rows that each batch of lines completes. A quoted cell may span lines.

    `width` is the number of columns, if that is known yet.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    lines: list[str] = []
    first = 1
    for batch in itertools.chain(batches, [None]):
        lines += batch or []
        if quoted:
            rows, used = _parse(lines, first, delimiter, width, final=batch is None)
        else:
            rows = [(n, _split(line, delimiter)) for n, line in enumerate(lines, first)]
            used = len(lines)
        del lines[:used]
        first += used
        yield rows


def _parse(
    lines: list[str], first: int, delimiter: str, width: int, final: bool
) -> tuple[list[Row], int]:
    """Return the whole rows and how many lines they take.

    A line with quotes that break the rules was written without quoting, and is split as it is.
    """
    rows: list[Row] = []
    used, reach = 0, len(lines) + 1
    while used < len(lines):
        start = used
        rest = map(lines.__getitem__, range(start, min(start + reach, len(lines))))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                stop = start + reader.line_num
                if stop > used + 1 and delimiter == "\t":
                    full = (row for _, row in reversed(rows) if len(row) > 1)
                    _refuse_stray_quotes(lines[used:stop], width or len(next(full, cells)))
                rows.append((first + used, cells))
                used = stop
        except csv.Error as error:
            if "end of data" in str(error) and reach > 1:
                if not final and sum(map(len, lines[used:])) <= MAX_CELL_CHARS:
                    break  # the cell goes on in the next batch
                reach = 1  # it never ends, and looking again from each line would be quadratic
            rows.append((first + used, _split(lines[used], delimiter)))
            used += 1
    return rows, used


def _refuse_stray_quotes(lines: list[str], width: int) -> None:
    """If each line of a quoted cell has a whole row's tabs, two quotes only happen to pair up."""
    if all(line.count("\t") >= max(width - 1, 1) for line in lines if line.strip()):
        raise csv.Error("stray quotes")


def _split(line: str, delimiter: str) -> list[str]:
    return line.rstrip("\r\n").split(delimiter) if line.strip("\r\n") else []


def cell_text(cell: Any) -> str:
    """Return a cell as text. JSON may also hold null, a list of words or a truth value."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list) and all(isinstance(word, str) for word in cell):
        return " ".join(cell)
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)
