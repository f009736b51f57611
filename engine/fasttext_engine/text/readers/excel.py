"""Excel workbooks, through openpyxl."""

import datetime
import io
import itertools
import math
import re
import warnings
import zipfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.writer.excel import ExcelWriter

from fasttext_engine.errors import InputError
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.readers.header import (
    TableHead,
    find_grid,
    has_header,
    without_repeated_header,
)
from fasttext_engine.text.readers.options import NeedsOption, ReadOptions, Remedy
from fasttext_engine.text.readers.profiles import name_key
from fasttext_engine.text.readers.table import (
    BATCH_ROWS,
    InputTable,
    RowBatch,
    cell_text,
    column_names,
    written_text,
)

# Excel's own limits.
MAX_ROWS = 1 << 20
MAX_COLUMNS = 1 << 14
MAX_CELL_CHARS = 32_767
MAX_DIGITS = 15
# Ours, which keep a small file from taking minutes or gigabytes.
MAX_UNPACKED_BYTES = 1 << 31
MAX_PACKING_RATIO = 100  # Apache POI's; real sheets reach about 20
ALWAYS_UNPACKED_BYTES = 1 << 21
MAX_CELLS = 100_000_000  # rows times columns
MAX_USED_COLUMNS = 4096
SHEET_HEAD_ROWS = 500
# A workbook stores a control character, such as a carriage return, as _x000D_.
ESCAPED = re.compile(r"_x(00[01][0-9A-Fa-f]|FFF[EF])_")
UNSTORABLE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
# The zip comment of a workbook that we wrote starts so. A spreadsheet drops it when it saves.
OUR_MARK = "fasttext-explore wrote the columns: "


class SheetTable(InputTable):
    """The sheet of a workbook that holds the data."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        with open(path, "rb") as file, _damage_named(path):
            _refuse_bomb(file, path)
            file.seek(0)
            self._content = file.read()
            with warnings.catch_warnings(action="ignore"):  # about styles that it cannot keep
                book = openpyxl.load_workbook(
                    io.BytesIO(self._content), read_only=True, data_only=True, keep_links=False
                )
        sheet, grid = _choose_sheet(book, path, options)
        header = grid.rows[0] if has_header(grid, options, path) else None
        first_number = grid.number + 1 if header else grid.data_number
        about = f'Excel sheet "{sheet.title}", {grid.describe(header is not None, "row")}'
        batches = _batches(_rows(sheet, path), first_number, grid.width)
        if header is not None:
            batches = (without_repeated_header(batch, header, path, "row") for batch in batches)
        super().__init__(path, about, column_names(header or (), grid.width), batches)
        self.header, self.sheet = header, sheet.title
        self.header_number = grid.number if header else None
        self.member: str = sheet._worksheet_path  # the sheet's name in the zip

    def members(self) -> dict[str, bytes]:
        """Return every file in the workbook's zip, unpacked."""
        with _damage_named(self.name), zipfile.ZipFile(io.BytesIO(self._content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}


@contextmanager
def _damage_named(path: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        cause = (str(error).splitlines() or [type(error).__name__])[0][:100]
        raise InputError(
            f"{path} is damaged, has a password or is not an .xlsx workbook ({cause})."
        ) from error


def _refuse_bomb(file: BinaryIO, path: str) -> None:
    """`zipfile` never unpacks more of a member than the size that it declares."""
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
    packed = file.seek(0, io.SEEK_END)
    if size > min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed)):
        raise InputError(
            f"{path} unpacks to {size >> 20:,} MB, which is more than {MAX_PACKING_RATIO} times "
            f"its size or than {MAX_UNPACKED_BYTES >> 30} GB. Save the sheet as CSV."
        )


def _choose_sheet(book: Any, path: str, options: ReadOptions) -> tuple[Any, TableHead]:
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if options.sheet is not None:
        sheets = [
            each for each in book.worksheets if name_key(each.title) == name_key(options.sheet)
        ]
        sheets = sheets or [s for n, s in enumerate(book.worksheets, 1) if str(n) == options.sheet]
        if not sheets:
            titles = _titles(book.worksheets)
            raise InputError(f'{path} has no sheet "{options.sheet}". It has: {titles}.')
    grids = {sheet: grid for sheet in sheets if (grid := _grid(sheet, path, options))}
    if not grids:
        raise InputError(f"{path} is empty.")
    # A sheet of notes has one column, or few rows and none of the usual names.
    most = max(len(grid.rows) for grid in grids.values())
    tables = [
        sheet
        for sheet, grid in grids.items()
        if grid.known_names or (grid.width > 1 and len(grid.rows) > min(most / 5, 20))
    ] or list(grids)
    if len(tables) > 1:
        raise NeedsOption(
            f"{path} has several sheets. Give --sheet with one of: {_titles(tables)}.",
            f"Which sheet of {path} holds the data?",
            [Remedy(sheet.title, {"sheet": sheet.title}) for sheet in tables],
        )
    return tables[0], grids[tables[0]]


def _titles(sheets: list[Any]) -> str:
    return ", ".join(f'"{sheet.title}"' for sheet in sheets[:30])


def _grid(sheet: Any, path: str, options: ReadOptions) -> TableHead | None:
    with closing(_rows(sheet, path)) as rows:
        head = list(itertools.islice(rows, SHEET_HEAD_ROWS))
    width = max((len(cells) for _, cells in head), default=0)
    texts = [[*map(cell_text, cells), *[""] * (width - len(cells))] for _, cells in head]
    return find_grid(RowBatch([number for number, _ in head], texts), options)


def _rows(sheet: Any, path: str) -> Generator[tuple[int, list[Any]], None, None]:
    """Yield the number and the cells of each row that is not empty."""
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    cells_read = width = 0
    with _damage_named(path):
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            cells_read += len(row)  # empty cells may be stored too, for their style
            cells = [] if row.count(None) == len(row) else list(row)
            while cells and cells[-1] is None:
                cells.pop()
            width = max(width, len(cells))
            too_many = max(cells_read, number * width) > MAX_CELLS
            if too_many or number > MAX_ROWS or len(row) > MAX_COLUMNS or width > MAX_USED_COLUMNS:
                raise InputError(
                    f"{path} has a sheet of more than {MAX_ROWS:,} rows, {MAX_USED_COLUMNS:,} "
                    f"columns or {MAX_CELLS:,} cells. Delete any stray cells, or save it as CSV."
                )
            if cells:
                yield number, [_unescaped(c) if isinstance(c, str) else c for c in cells]


def _unescaped(text: str) -> str:
    return ESCAPED.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text


def _batches(rows: Iterator[tuple[int, list[Any]]], first: int, width: int) -> Iterator[RowBatch]:
    """Empty rows between others are kept, so that answers stay beside their rows."""
    batch: list[list[Any]] = []
    for number, cells in rows:
        if number < first:
            continue
        for row in itertools.chain(itertools.repeat([], number - first - len(batch)), [cells]):
            batch.append(row + [None] * (width - len(row)))
            if len(batch) == BATCH_ROWS:
                yield RowBatch(range(first, first + len(batch)), batch)
                first, batch = first + len(batch), []
    if batch:
        yield RowBatch(range(first, first + len(batch)), batch)


def write_workbook(
    file: BinaryIO,
    header: Sequence[Any] | None,
    batches: Iterable[list[list[Any]]],
    title: str | None,
    changed: Sequence[str] = (),
) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(title)
    rows = itertools.chain([header] if header else [], itertools.chain.from_iterable(batches))
    with closing(sheet):
        for number, row in enumerate(rows, 1):
            if number > MAX_ROWS or len(row) > MAX_COLUMNS:
                raise InputError(
                    f"A sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. "
                    "Save as CSV or Parquet."
                )
            sheet.append([_cell(sheet, value, number) for value in row])
    with new_archive(file, changed) as archive:
        ExcelWriter(book, archive).save()


def new_archive(file: BinaryIO, changed: Sequence[str]) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED)
    archive.comment = encode(OUR_MARK + ",".join(changed))[:1000]
    return archive


def columns_we_wrote(path: str) -> list[str]:
    """Return none if another program wrote the workbook, or has saved it since."""
    try:
        with zipfile.ZipFile(path) as archive:
            comment = decode(archive.comment)
    except zipfile.BadZipFile:
        return []
    return comment.removeprefix(OUR_MARK).split(",") if comment.startswith(OUR_MARK) else []


def _cell(sheet: Any, value: Any, number: int) -> Any:
    value = stored_value(value, number)
    if not isinstance(value, str):
        return value
    cell = WriteOnlyCell(sheet, value)
    cell.data_type = "s"  # never a formula
    return cell


def stored_value(value: Any, number: int) -> Any:
    """Return what Excel holds exactly as it is, and anything else as text. `number` is its row."""
    if isinstance(value, datetime.date | datetime.time) and not getattr(value, "tzinfo", None):
        return value if cell_text(value) else None  # pandas' missing time is a date too
    if isinstance(value, datetime.timedelta):
        return value
    if isinstance(value, int) and abs(value) < 10**MAX_DIGITS:
        return value
    if isinstance(value, float | Decimal) and math.isfinite(value):
        return value
    text = written_text(value)
    text = UNSTORABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    if len(text) > MAX_CELL_CHARS:
        raise InputError(
            f"Row {number:,} has a cell of {len(text):,} characters, and Excel holds "
            f"{MAX_CELL_CHARS:,}. Save as CSV or Parquet."
        )
    return text.encode(errors="replace").decode() or None
