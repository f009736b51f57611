"""Writing a source's rows to a new table, with some cells changed or added."""

import codecs
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from fasttext_engine.errors import InputError, counted
from fasttext_engine.storage.atomic import PathLike, atomic_write
from fasttext_engine.text.readers.accounting import MALFORMED
from fasttext_engine.text.readers.reader import Reader
from fasttext_engine.text.readers.records import Records
from fasttext_engine.text.readers.table import InputTable
from fasttext_engine.text.readers.writing import Rows, write_table, written_format
from fasttext_engine.text.source import Source


def rewrite_table(
    path: PathLike,
    source: Source,
    reader: Reader,
    rows_of: Callable[[Records], Rows],
    changed_in: Callable[[InputTable | None], Sequence[str]],
) -> list[str]:
    """Write the rows that `rows_of` makes of the source's records, laid out as its first table is.

    `changed_in` is given that table, before any row is made, and names the columns that differ.
    A workbook that is saved as one is copied whole. Return notices on what is not as it was.
    """
    records = iter(reader)
    if (first := next(records, None)) is None:
        raise InputError(f"{source.name} has no rows.")
    like, records = first.table, itertools.chain([first], records)
    changed, notices = changed_in(like), []
    is_one_sheet = like is not None and like.sheet is not None and len(source.files()) == 1
    if is_one_sheet and written_format(path) == "xlsx":
        from fasttext_engine.text.readers.excel import SheetTable
        from fasttext_engine.text.readers.workbook_copy import WorkbookCopy

        assert isinstance(like, SheetTable)
        copy = WorkbookCopy(like, changed)
        if (obstacle := copy.obstacle()) is None:
            with atomic_write(path) as file:
                copy.write(file, _changed_cells(records, rows_of, changed))
            return []
        notices.append(
            f"The new workbook has only the values of one sheet of {like.name}, because {obstacle}."
        )
    bom = _is_from_excel(source, like)
    if escaped := write_table(path, map(rows_of, records), like, changed=changed, bom=bom):
        notices.append(
            f"{counted(escaped, 'cell')} got an apostrophe, so that no spreadsheet runs it as a "
            "formula. An .xlsx file needs none."
        )
    if malformed := reader.counts.skipped.get(MALFORMED):
        notices.append(f"The new table lacks the cells of {counted(malformed, 'malformed row')}.")
    return notices


def _changed_cells(
    batches: Iterable[Records], rows_of: Callable[[Records], Rows], changed: Sequence[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the number and the new cells of each row that has a text and differs."""
    for records in batches:
        without_text = set(records.without_text)
        for at, (old, new) in enumerate(zip(records.fields(), rows_of(records), strict=True)):
            cells = {name: new.get(name) for name in changed if new.get(name) != old.get(name)}
            if cells and at not in without_text:
                yield records.numbers[at], cells


def _is_from_excel(source: Source, like: InputTable | None) -> bool:
    """Excel garbles UTF-8 that has no byte order mark, and some other programs trip over one."""
    if source.encoding is not None or (like is not None and like.sheet is not None):
        return True
    if not source.is_file:
        return False
    with open(source.paths[0], "rb") as file:
        return file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
