"""Writing rows back, with every field, in the table format that a file's name says."""

import codecs
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import PathLike, atomic_write
from fasttext_engine.text.readers.delimited import DelimitedTable, write_delimited
from fasttext_engine.text.readers.json_records import JsonTable, write_json
from fasttext_engine.text.readers.options import COMPRESSION_SUFFIX, table_format_of
from fasttext_engine.text.readers.streams import packed
from fasttext_engine.text.readers.table import InputTable

Rows = list[dict[str, Any]]


def written_format(path: PathLike) -> str:
    """Return the table format that a name says, or refuse the name."""
    name = str(path)
    kind, packing = table_format_of(name), COMPRESSION_SUFFIX.search(name)
    if kind is None or (packing and kind in ("xlsx", "parquet")) or name.lower().endswith(".xlsm"):
        raise InputError(f"{name} must end in .csv, .tsv, .jsonl, .json, .xlsx or .parquet.")
    return kind


def write_table(
    path: PathLike,
    batches: Iterable[Rows],
    like: InputTable | None = None,
    *,
    changed: Sequence[str] = (),
    bom: bool = False,
) -> int:
    """Write batches of `Records.fields()`, whole or not at all, and in bounded memory.

    `like` is the table that they came from. Its header, separator and types are kept, but for the
    types of the `changed` columns. Those of them that it lacks come last. `bom` is for CSV and TSV.
    Return how many cells were escaped, so as not to be formulas.
    """
    kind = written_format(path)
    with atomic_write(path) as stored, packed(stored, str(path)) as file:
        if kind in ("json", "jsonl"):
            write_json(file, batches, as_array=kind == "json")
            return 0
        if bom and kind in ("csv", "tsv"):
            file.write(codecs.BOM_UTF8)
        with tempfile.TemporaryFile() as spool:
            return _write_columns(file, kind, _Spooled(batches, spool, like, changed), like)


class _Spooled:
    """Rows set aside on disk: the columns must be known first, and any row may bring a new one."""

    def __init__(
        self, batches: Iterable[Rows], spool: Any, like: InputTable | None, changed: Sequence[str]
    ) -> None:
        self._spool, self._count, self.changed = spool, 0, changed
        found: dict[str, Any] = {}
        for rows in batches:
            for row in rows:
                found.update(row)
            pickle.dump(rows, spool)
            self._count += 1
        own = [like.key_path(at)[0] for at in range(len(like.names))] if like else []
        added = [name for name in changed if name not in own]
        self.names = [name for name in found or dict.fromkeys(own) if name not in added] + added

    def batches(self) -> Iterator[Rows]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._count))


def _write_columns(file: BinaryIO, kind: str, rows: _Spooled, like: InputTable | None) -> int:
    names = rows.names
    if kind == "parquet":
        from fasttext_engine.text.readers.parquet import write_parquet

        write_parquet(file, names, rows.batches, like, rows.changed)
        return 0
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

        write_workbook(file, header, cells, like.sheet if like else None, rows.changed)
        return 0
    if kind == "csv" and isinstance(like, DelimitedTable) and like.separator != "\t":
        return write_delimited(file, header, cells, like.separator, like.decimal_mark)
    return write_delimited(file, header, cells, "\t" if kind == "tsv" else ",", ".")
