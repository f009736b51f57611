"""Copying a workbook with some cells of one sheet changed, and everything else as it was.

This edits the sheet's XML. Saving through openpyxl would drop charts, and the values that formulas
last gave, without which no program but a spreadsheet can read those cells.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

from openpyxl.utils import column_index_from_string, get_column_letter

from fasttext_engine.text.readers.excel import MAX_COLUMNS, SheetTable, new_archive, stored_value

RowChanges = tuple[int, dict[str, Any]]  # a row's number, and its new cells by their columns' names

# Some programs write a namespace prefix before each tag, as in <x:row>.
ROW = re.compile(
    rb'(?P<tag><(?P<prefix>(?:\w+:)?)row\s[^>]*?\br="(?P<number>\d+)"[^>]*(?<!/)>)'
    rb"(?P<cells>.*?)(?=</(?P=prefix)row>)",
    re.S,
)
CELL_START = rb'<(?:\w+:)?c\s[^>]*?\br="(?P<column>[A-Z]{1,3})\d+"'
CELL = re.compile(CELL_START + rb"[^>]*?(?:/>|>.*?</(?:\w+:)?c>)", re.S)
FILLED_CELL = re.compile(CELL_START + rb"[^>]*(?<!/)>\s*<(?!/)")
FORMULA_CELL = re.compile(CELL_START + rb"[^>]*(?<!/)>\s*<(?:\w+:)?f\b")
STYLE = re.compile(rb'[^>]*?(\ss="\d+")')
# What those patterns cannot follow: UTF-16, comments, and rows or cells that give no address.
UNUSUAL_XML = re.compile(rb'\0|<!|<(?:\w+:)?(?:row|c)(?=[\s/>])(?![^>]*\sr="[A-Z]{0,3}\d+")')
# Both are optional, and would be wrong once a column is added.
DIMENSION = re.compile(rb"<(?:\w+:)?dimension\s[^>]*/>")
SPANS = re.compile(rb'\sspans="[^"]*"')
CALCULATION = re.compile(rb"<(?:\w+:)?calcPr\b(?![^>]*fullCalcOnLoad)")


class WorkbookCopy:
    def __init__(self, table: SheetTable, changed: Sequence[str]) -> None:
        """Those of the `changed` columns that the table lacks go after the last one in use."""
        self._table, self._changed = table, changed
        self._members = table.members()
        self._xml = self._members[table.member]
        self._added = [name for name in changed if name not in table.names]
        last = max(len(table.names), *_columns_with(FILLED_CELL, self._xml), 0)
        self._columns = {name: number for number, name in enumerate(table.names, 1)}
        self._columns |= {name: number for number, name in enumerate(self._added, last + 1)}

    def obstacle(self) -> str | None:
        """Return why the workbook cannot be copied, if it cannot."""
        if b"spreadsheetml.sheet.main" not in self._members["[Content_Types].xml"]:
            return "an .xlsx file cannot hold its macros"
        if UNUSUAL_XML.search(self._xml):
            return "its sheet is stored in an unusual way"
        if self._added and self._table.header_number is None:
            return "its sheet has no header to name the new columns in"
        if max(self._columns.values()) > MAX_COLUMNS:
            return "its sheet has no room for the new columns"
        with_formulas = _columns_with(FORMULA_CELL, self._xml)
        for name in self._changed:
            if self._columns[name] in with_formulas:  # other cells may share a replaced formula
                return f'its column "{name}" holds formulas'
        return None

    def write(self, file: BinaryIO, changes: Iterable[RowChanges]) -> None:
        """`changes` are to rows that are not empty, in the sheet's order."""
        edited = {self._table.member: self._edited_sheet(changes)}
        if book := self._members.get("xl/workbook.xml"):  # formulas may depend on the new cells
            edited["xl/workbook.xml"] = CALCULATION.sub(rb'\g<0> fullCalcOnLoad="1"', book)
        with new_archive(file, self._changed) as archive:
            for name, content in (self._members | edited).items():
                archive.writestr(name, content)

    def _edited_sheet(self, changes: Iterable[RowChanges]) -> bytes:
        if self._added and self._table.header_number is not None:
            header = self._table.header_number, {name: name for name in self._added}
            changes = itertools.chain([header], changes)
        rows, edited, done = ROW.finditer(self._xml), bytearray(), 0
        for number, values in changes:
            row = next(row for row in rows if int(row["number"]) == number)
            edited += self._xml[done : row.start()] + self._edited_row(row, number, values)
            done = row.end()
        edited += self._xml[done:]
        return DIMENSION.sub(b"", edited, count=1)

    def _edited_row(self, row: re.Match[bytes], number: int, values: dict[str, Any]) -> bytes:
        cells = {_column_number(cell["column"]): cell[0] for cell in CELL.finditer(row["cells"])}
        for name, value in values.items():
            column = self._columns[name]
            style = STYLE.match(cells.get(column, b""))
            attributes = f'r="{get_column_letter(column)}{number}"'
            if style:
                attributes += style[1].decode()
            cell = _cell_xml(row["prefix"].decode(), attributes, stored_value(value, number))
            cells[column] = cell.encode()
        return SPANS.sub(b"", row["tag"]) + b"".join(cells[column] for column in sorted(cells))


def _column_number(letters: bytes) -> int:
    return int(column_index_from_string(letters.decode()))


def _columns_with(cell: re.Pattern[bytes], xml: bytes) -> set[int]:
    return set(map(_column_number, {found["column"] for found in cell.finditer(xml)}))


def _cell_xml(prefix: str, attributes: str, value: Any) -> str:
    if value is None:
        return f"<{prefix}c {attributes}/>"
    if isinstance(value, str):
        text = f'<{prefix}t xml:space="preserve">{escape(value)}</{prefix}t>'
        kind, content = "inlineStr", f"<{prefix}is>{text}</{prefix}is>"
    elif isinstance(value, bool):
        kind, content = "b", f"<{prefix}v>{int(value)}</{prefix}v>"
    else:
        kind, content = "n", f"<{prefix}v>{value}</{prefix}v>"
    return f'<{prefix}c {attributes} t="{kind}">{content}</{prefix}c>'
