"""Writing a source's rows to a new table, with some cells changed or added."""

import codecs
import itertools
from collections.abc import Callable, Sequence

from fasttext_engine.errors import InputError, counted
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.readers.accounting import MALFORMED
from fasttext_engine.text.readers.reader import Reader
from fasttext_engine.text.readers.records import Records
from fasttext_engine.text.readers.table import InputTable
from fasttext_engine.text.readers.writing import Rows, write_table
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
    Return notices on the cells that are not as they were.
    """
    records = iter(reader)
    if (first := next(records, None)) is None:
        raise InputError(f"{source.name} has no rows.")
    like = first.table
    batches = map(rows_of, itertools.chain([first], records))
    bom, notices = _is_from_excel(source, like), []
    if escaped := write_table(path, batches, like, changed=changed_in(like), bom=bom):
        notices.append(
            f"{counted(escaped, 'cell')} got an apostrophe, so that no spreadsheet runs it as a "
            "formula. An .xlsx file needs none."
        )
    if malformed := reader.counts.skipped.get(MALFORMED):
        notices.append(f"The new table lacks the cells of {counted(malformed, 'malformed row')}.")
    return notices


def _is_from_excel(source: Source, like: InputTable | None) -> bool:
    """Excel garbles UTF-8 that has no byte order mark, and some other programs trip over one."""
    if source.encoding is not None or (like is not None and like.sheet is not None):
        return True
    if not source.is_file:
        return False
    with open(source.paths[0], "rb") as file:
        return file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
