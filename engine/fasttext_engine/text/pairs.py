"""Source and target pairs, for seq2seq."""

from collections.abc import Iterator
from dataclasses import replace

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.readers.accounting import MALFORMED
from fasttext_engine.text.readers.delimited import DelimitedTable
from fasttext_engine.text.readers.options import LINE_FORMATS
from fasttext_engine.text.readers.reader import Reader
from fasttext_engine.text.readers.records import Records
from fasttext_engine.text.readers.table import RowFault, cell_text
from fasttext_engine.text.source import Source


def read_pairs(source: Source | PathLike) -> list[tuple[str, str]]:
    """Return the pairs in a table, or in a file with a source, a tab and a target on each line."""
    return read_pairs_and_notices(source)[0]


def read_pairs_and_notices(source: Source | PathLike) -> tuple[list[tuple[str, str]], list[str]]:
    source = Source.of(source)
    if source.format in LINE_FORMATS:
        source = replace(source, format="tsv", header=False, quote_char="none")
    reader = source.reader("pairs")
    pairs = [pair for records in reader for pair in _pairs(records, reader)]
    if not pairs:
        raise InputError(f"{source.name} holds no pairs.")
    return pairs, reader.all_notices()


def _pairs(records: Records, reader: Reader) -> Iterator[tuple[str, str]]:
    if records.table is None:  # it is blank
        return
    assert reader.columns is not None
    is_tabbed = isinstance(records.table, DelimitedTable) and records.table.separator == "\t"
    targets = map(cell_text, records.cells(reader.columns.labels[0]))
    for at, sides in enumerate(zip(records.texts, targets, strict=True)):
        left, right = (side.replace("\r\n", " ").replace("\n", " ").strip() for side in sides)
        if left and right:
            yield left, right
        elif left or right:
            problem = "has an empty target" if left else "has an empty source"
            if left and is_tabbed:
                problem += ", or no tab before it"
            reader.refuse(records.place(at), RowFault(f"{problem}."))
            if left:  # one with no source was counted as having no text
                reader.counts.skip(MALFORMED, 1, f"{records.place(at)} {problem}")
