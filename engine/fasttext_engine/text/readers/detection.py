"""Deciding what format a file has, from its name and its head."""

import os
import re

from fasttext_engine.errors import InputError
from fasttext_engine.storage.kinds import MODEL
from fasttext_engine.storage.urls import is_url
from fasttext_engine.text.labels import starts_with_label
from fasttext_engine.text.readers import delimited, json_records
from fasttext_engine.text.readers.delimited import CsvLayout, DelimitedTable
from fasttext_engine.text.readers.options import (
    COMPRESSION_SUFFIX,
    LINE_FORMATS,
    NeedsOption,
    Purpose,
    ReadOptions,
    Remedy,
    suffix_of,
    table_format_of,
    wrong_encoding,
)
from fasttext_engine.text.readers.streams import STDIN, Stream, name_of
from fasttext_engine.text.readers.table import InputTable

NOT_READ = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "Save the sheet as .xlsx or CSV"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".rar"), "Unpack the archive first"),
    **dict.fromkeys((".pdf", ".doc", ".docx"), "Save it as text"),
}
PARQUET_START = b"PAR1\x15"
INNER_NUL = re.compile(rb"[^\0\s]\0+[^\0\s,;|\"]")


def open_file(
    path: str, options: ReadOptions, purpose: Purpose, prefix: str
) -> InputTable | Stream:
    """Return the file as a table, or as a stream if its lines are to be read as they are."""
    kind = options.format or table_format_of(path)
    if kind in ("xlsx", "parquet"):
        return _open_binary(path, kind, options)
    stream = open_text(path, options, prefix, may_wait=purpose in ("labels", "pairs"))
    if kind in LINE_FORMATS:
        return stream
    if not stream.head.strip():
        if kind is None:
            return stream
        if not stream.is_all_head:
            raise InputError(f"{stream.name} starts with nothing but blank lines.")
        return InputTable(stream.name, "", (), iter(()))
    if options.format is None and purpose != "pairs" and _starts_with_label(stream.head, prefix):
        return stream
    objects = json_records.share_of_objects(stream.head)
    is_one_value = kind == "json" and (objects <= 0.5 or b"\n" not in stream.head.strip())
    if is_one_value and json_records.TWO_OBJECTS.match(stream.first_lines()):
        is_one_value = False  # the head was too short for them
    if is_one_value or json_records.ARRAY_START.match(stream.head):
        return json_records.read_json_array(stream)
    if kind in ("json", "jsonl") or (objects > 0.5 and options.format is None):
        return json_records.JsonLinesTable(stream)
    if layout := _layout(stream, kind, options, purpose, prefix):
        return DelimitedTable(stream, layout, options)
    if options.named_columns and not _has_labels(stream.head, prefix):
        column = options.named_columns[0]
        raise InputError(f'{stream.name} is not a table, so it has no column "{column}".')
    return stream


def open_text(path: str, options: ReadOptions, prefix: str, *, may_wait: bool = True) -> Stream:
    stream = Stream(path, options.encoding, may_wait=may_wait)
    start = stream.head[:4096]
    if re.match(MODEL.start, start, re.S):
        is_packed = os.path.isfile(path) and not MODEL.matches(path)
        what = "a compressed model. Unpack it first" if is_packed else "a model, not a data file"
        raise InputError(f"{stream.name} is {what}.")
    if options.format in LINE_FORMATS or _starts_with_label(start, prefix):
        return stream
    if options.format is None and (advice := NOT_READ.get(suffix_of(path))):
        raise InputError(f"{stream.name} is a {suffix_of(path)} file, which is not read. {advice}.")
    if options.format is None and start.startswith(PARQUET_START):  # Hive gives it no suffix
        raise NeedsOption(
            f"{stream.name} looks like Parquet. Give --format parquet.",
            f"{stream.name} looks like Parquet. How should it be read?",
            [Remedy("As Parquet", {"format": "parquet"})],
        )
    if len(INNER_NUL.findall(start)) > 2:  # as in UTF-16, and in nearly every binary format
        expected = options.encoding or "UTF-8"
        raise wrong_encoding(
            f"{stream.name} is not {expected} text: it may be UTF-16, or need --format."
        )
    return stream


def _open_binary(path: str, kind: str, options: ReadOptions) -> InputTable:
    is_pipe = path == STDIN or (os.path.exists(path) and not os.path.isfile(path))
    if is_pipe or COMPRESSION_SUFFIX.search(path):
        raise InputError(f"{name_of(path)} cannot be read as {kind}. Save it unpacked, as a file.")
    if kind == "xlsx":
        if is_url(path):
            raise InputError(f"A workbook cannot be read from a URL. Download {path} first.")
        from fasttext_engine.text.readers.excel import SheetTable

        return SheetTable(path, options)
    from fasttext_engine.text.readers.parquet import ParquetTable

    return ParquetTable(path)


def _starts_with_label(head: bytes, prefix: str) -> bool:
    return starts_with_label(head[:4096].decode(errors="replace").lstrip(), prefix)


def _has_labels(head: bytes, prefix: str) -> bool:
    """Whether most of the first lines have a word that is a label."""
    lines = [line.decode(errors="replace") for line in head.split(b"\n", 50)[:50] if line.strip()]
    label = re.compile(rf"(?<!\S){re.escape(prefix)}[^\s,;|]*(?!\S)")
    return sum(bool(label.search(line)) for line in lines) > len(lines) / 2


def _layout(
    stream: Stream, kind: str | None, options: ReadOptions, purpose: Purpose, prefix: str
) -> CsvLayout | None:
    """Return how the file is laid out, if it is a table. Prose with commas or tabs is not."""
    separators = "\t" if options.format == "tsv" else "".join(delimited.SEPARATORS)
    if (layout := delimited.find_layout(stream, options, separators)) is None:
        return None
    if layout.is_declared or _is_plainly_headed(layout):
        return layout
    grid, is_tabbed = layout.grid, layout.dialect.separator == "\t"
    is_split = grid.width > 1 and (options.named_columns or (kind and not layout.is_like_prose))
    is_other_table = kind == "csv" or is_split
    if purpose == "pairs" and (is_tabbed or not is_other_table):
        return delimited.tabbed_pairs(stream, options)
    if options.format or options.header is not None or options.quote_char:
        return layout
    if _has_labels(stream.head, prefix):
        return None
    if options.named_columns:
        return layout if grid.width > 1 or grid.known_names or kind else None
    if purpose == "sources" and is_tabbed and not grid.known_names:
        return None  # lines of pairs, of which each gets an answer
    if kind is not None:
        is_prose = layout.is_like_prose and not grid.known_names and purpose != "labels"
        return delimited.find_layout(stream, options, separators="") if is_prose else layout
    # With neither a suffix nor a plain header to go by, only labels make it a table.
    if grid.width == 1 or prefix.encode() in stream.head:
        return None
    if purpose == "labels" and grid.known_names > 1:
        return layout
    if layout.is_like_prose or not (purpose == "labels" or options.model_columns):
        return None
    return layout if any(column.could_be_labels for column in grid.profiles()) else None


def _is_plainly_headed(layout: CsvLayout) -> bool:
    """Whether plain text could not look like this by chance."""
    grid = layout.grid
    if not grid.known_names or grid.width == 1 or grid.fit < 0.9 or layout.is_like_prose:
        return False
    return len(grid.rows) >= (grid.number if grid.known_names > 1 else 11)
