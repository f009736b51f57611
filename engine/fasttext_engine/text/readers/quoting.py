"""Splitting lines into cells with Python's CSV parser, and telling how a file quotes its cells."""

import importlib.util
import itertools
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fasttext_engine.text.readers.header import Cells, reach, usual_width
from fasttext_engine.text.readers.options import BACKSLASH_QUOTE, NONE, Remedy
from fasttext_engine.text.readers.table import RowBatch, RowFault

MAX_CELL_CHARS = 1 << 24
BARE_QUOTE = re.compile(r'[^"\t\n]"[^"\t\r\n]')  # no writer that quotes its cells leaves one
OTHER_QUOTING = (
    f"If quotes are plain text in this file, give --quote-char {NONE}; if those in a cell are "
    f"written {BACKSLASH_QUOTE}, give --quote-char '{BACKSLASH_QUOTE}'."
)
NO_QUOTING = Remedy("Read quotes as plain text", {"quote_char": NONE})
BROKEN_QUOTES = RowFault(
    "has a quoted cell that does not end where a cell ends.",
    OTHER_QUOTING,
    (NO_QUOTING, Remedy(f"Read {BACKSLASH_QUOTE} as a quote", {"quote_char": BACKSLASH_QUOTE})),
)
TOO_LONG = RowFault(
    f"opens a quote that is not closed within {MAX_CELL_CHARS // 10**6} million characters.",
    OTHER_QUOTING,
    (NO_QUOTING,),
)
STRAY_QUOTES = RowFault(
    "opens a quote that takes in what look like the next rows.",
    f"If they are rows, give --quote-char {NONE}; if they are one cell, give --quote-char '\"'.",
    (NO_QUOTING, Remedy("Read them as one cell", {"quote_char": '"'})),
)


def _own_csv_parser() -> Any:
    """Return a second copy of `csv`'s parser, whose limit on a cell is not the whole process's."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_CELL_CHARS)
    return module


csv = _own_csv_parser()


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    quote: str = '"'  # as in --quote-char
    is_spaced: bool = False  # spaces stand between a separator and an opening quote
    is_given: bool = False  # the user named the quote, so two of them never pair up by accident

    def parse(self, lines: list[str], first: int, is_last: bool) -> tuple[RowBatch, int]:
        """Return the whole rows and how many lines they take. `first` is the first line's number.

        Unless `is_last`, a quoted cell that is still open goes on in later lines.
        """
        quote_counts = set(map(str.count, lines, itertools.repeat(self.quote[-1])))
        if self.quote == NONE or not any(count % 2 for count in quote_counts):
            with suppress(csv.Error):  # nearly always, each line is one good row
                if len(rows := list(self._reader(lines))) == len(lines):
                    return RowBatch(range(first, first + len(rows)), rows), len(rows)
        batch, used = self._parse(lines, first, is_last, ())
        if used > len(batch.rows) and not self.is_given:
            ends = [*batch.numbers[1:], first + used]
            spans = (lines[a - first : b - first] for a, b in zip(batch.numbers, ends, strict=True))
            if strays := _stray_quotes(batch, list(spans), self.separator):
                return self._parse(lines, first, is_last, strays)
        return batch, used

    def _parse(
        self, lines: list[str], first: int, is_last: bool, strays: Collection[int]
    ) -> tuple[RowBatch, int]:
        numbers: list[int] = []
        batch, used, lines_read_again = RowBatch(numbers, []), 0, 0
        while used < len(lines):
            start, fault = used, STRAY_QUOTES
            reader = self._reader(map(lines.__getitem__, range(start, len(lines))))
            try:
                for cells in reader:
                    if first + used in strays:
                        break
                    numbers.append(first + used)
                    batch.rows.append(cells)
                    used = start + reader.line_num
                else:
                    break
            except csv.Error as error:
                is_open = "end of data" in str(error) and not is_last
                if is_open and sum(map(len, lines[used:])) <= 2 * MAX_CELL_CHARS:
                    break
                fault = TOO_LONG if is_open or "limit" in str(error) else BROKEN_QUOTES
            # The next line may be a good row, but starting again from each would be quadratic.
            span = start + reader.line_num - used
            lines_read_again += span
            for _ in range(1 if lines_read_again <= 10 * len(lines) else span):
                batch.faults[len(numbers)] = fault
                numbers.append(first + used)
                batch.rows.append([])
                used += 1
            if fault is TOO_LONG and not is_last:
                break  # millions of lines follow, and the run may stop at this one
        return batch, used

    def _reader(self, lines: Any) -> Any:
        if self.quote == NONE:
            return csv.reader(lines, delimiter=self.separator, quoting=csv.QUOTE_NONE)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote[-1],
            escapechar="\\" if self.quote == BACKSLASH_QUOTE else None,
            skipinitialspace=self.is_spaced,
            strict=True,
        )


def _stray_quotes(batch: RowBatch, spans: list[list[str]], separator: str) -> set[int]:
    """Return the numbers of the rows whose quoted cell holds lines that are rows themselves."""
    width, strays = usual_width(batch.rows), set()
    whole = [row for row in batch.rows if len(row) == width]
    columns = [set(column) - {""} for column in zip(*whole, strict=True)]
    for number, row, span in zip(batch.numbers, batch.rows, spans, strict=True):
        if len(span) == 1 or len(row) < 2:
            continue
        lines = [line.rstrip("\r\n").split(separator) for line in span if line.strip()]
        fitting = [cells for cells in lines if len(cells) == width]
        if len(fitting) <= max(len(lines) / 2, 1):
            continue
        # The cells that the quote took in are like their columns' own: labels, or ids.
        evidence = []
        for column, (cell, values) in enumerate(zip(row, columns, strict=False)):
            taken = [cells[column] for cells in fitting if cells[column] != cell]
            if cell.isdecimal() and len(values) == len(whole):
                evidence.append(sum(map(str.isdecimal, taken)) >= len(taken) * 0.9)
            elif cell and "\n" not in cell and (len(values) <= len(whole) / 2 or not taken):
                evidence.append(sum(each in values for each in taken) >= len(taken) / 2)
        if any(evidence) or (separator == "\t" and not evidence and fitting == lines):
            strays.add(number)
    return strays


def find_dialect(lines: list[str], separator: str, quote: str | None, is_last: bool) -> Dialect:
    """Return the standard's quoting, unless the lines break it and keep to another throughout."""
    text, sign = "".join(lines), re.escape(separator)
    standard = Dialect(separator, quote or '"', is_given=quote is not None)
    batch, _ = standard.parse(lines, 1, is_last)
    opening = f" {standard.quote[-1]}"
    if f"{separator}{opening}" in text and any(
        cell.startswith(opening) for row in batch.rows for cell in row[1:]
    ):
        standard = replace(standard, is_spaced=True)
        batch, _ = standard.parse(lines, 1, is_last)
    if quote is not None:
        return standard
    width = usual_width(batch.rows)
    is_bare = separator == "\t" and BARE_QUOTE.search(text) is not None
    if not (is_bare or batch.faults or any(reach(row) > width for row in batch.rows)):
        return standard
    quoted_cells = len(re.findall(rf'(?:^|{sign})"[^"]*"(?:$|\r|{sign})', text, re.M))
    is_possible = {
        BACKSLASH_QUOTE: re.search(rf'(?:^|{sign})"[^"]*\\"', text, re.M),
        NONE: is_bare or (batch.faults and quoted_cells <= len(batch.faults)),
        "'": re.search(rf"(?:^|{sign})'", text, re.M),
    }
    for other in filter(is_possible.get, is_possible):
        batch, _ = (dialect := replace(standard, quote=other)).parse(lines, 1, is_last)
        if not batch.faults and _is_regular(batch.rows, width):
            return dialect
    return replace(standard, quote=NONE) if is_bare else standard


def _is_regular(rows: list[Cells], width: int) -> bool:
    below_titles = list(itertools.dropwhile(lambda row: len(row) < width, rows))
    return bool(below_titles) and all(len(row) == width or not reach(row) for row in below_titles)
