"""Writing rows back, with every field, in the table format that a file's name says."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import PathLike, atomic_write
from fasttext_engine.text.readers.delimited import DelimitedTable, write_delimited
from fasttext_engine.text.readers.json_records import JsonTable, write_json
from fasttext_engine.text.readers.options import COMPRESSION_SUFFIX, table_format_of
from fasttext_engine.text.readers.table import InputTable

Rows = list[dict[str, Any]]


def write_table(path: PathLike, batches: Iterable[Rows], like: InputTable | None = None) -> None:
    """Write batches of `Records.fields()`, whole or not at all, and in bounded memory.

    `like` is the table that they came from. Its header, separator and types are kept.
    """
    name = str(path)
    kind, packing = table_format_of(name), COMPRESSION_SUFFIX.search(name)
    if kind is None or (packing and kind in ("xlsx", "parquet")) or name.lower().endswith(".xlsm"):
        raise InputError(f"{name} must end in .csv, .tsv, .jsonl, .json, .xlsx or .parquet.")
    with ExitStack() as stack:
        file = stack.enter_context(atomic_write(path))
        if packing:
            from xopen import xopen

            file = stack.enter_context(xopen(file, "wb", threads=0, format=packing[1].lower()))
        if kind in ("json", "jsonl"):
            write_json(file, batches, as_array=kind == "json")
        else:
            spool = stack.enter_context(tempfile.TemporaryFile())
            _write_columns(file, kind, _Spooled(batches, spool, like), like)


class _Spooled:
    """Rows set aside on disk: the columns must be known first, and any row may bring a new one."""

    def __init__(self, batches: Iterable[Rows], spool: Any, like: InputTable | None) -> None:
        self._spool, self._count = spool, 0
        names: dict[str, Any] = {}
        for rows in batches:
            for row in rows:
                names.update(row)
            pickle.dump(rows, spool)
            self._count += 1
        self.names = list(names or (like.names if like else ()))

    def batches(self) -> Iterator[Rows]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._count))


def _write_columns(file: BinaryIO, kind: str, rows: _Spooled, like: InputTable | None) -> None:
    names = rows.names
    if kind == "parquet":
        from fasttext_engine.text.readers.parquet import write_parquet

        return write_parquet(file, names, rows.batches, like)
    header: list[Any] | None = names
    if like is not None and not isinstance(like, JsonTable):
        if like.header is not None:  # as it was written, with its empty and repeated names
            written = dict(zip(like.names, like.header, strict=False))
            header = [written.get(name, name) for name in names]
        elif names == list(like.names):
            header = None
    cells = ([list(map(row.get, names)) for row in batch] for batch in rows.batches())
    if kind == "xlsx":
        from fasttext_engine.text.readers.excel import write_workbook

        return write_workbook(file, header, cells)
    separator = like.separator if isinstance(like, DelimitedTable) else ","
    if kind == "tsv" or separator == "\t":
        separator = "\t" if kind == "tsv" else ","
    return write_delimited(file, header, cells, separator)
