"""Parquet, through pyarrow. A struct's fields are columns with dotted names."""

import weakref
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from typing import Any, BinaryIO

import numpy as np

from fasttext_engine.errors import InputError, MissingExtraError
from fasttext_engine.storage.urls import open_to_read
from fasttext_engine.text.readers.streams import BLOCK_BYTES
from fasttext_engine.text.readers.table import InputTable, RowBatch, is_missing, written_text

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError as error:
    raise MissingExtraError("parquet") from error

MAX_BATCH_ROWS = 4096
SMALL_GROUP_ROWS = 2048
MAX_BATCH_BYTES = 1 << 29
MAX_MEAN_ROW_BYTES = 1 << 25
ROW_GROUP_BYTES = 1 << 26
READ_ERRORS = (pa.ArrowException, OSError, ValueError, OverflowError)
Rows = list[dict[str, Any]]


class ParquetTable(InputTable):
    """Its rows are Arrow's record batches, so only the columns in use become Python's objects."""

    def __init__(self, path: str) -> None:
        with ExitStack() as opened:
            source = opened.enter_context(open_to_read(path, in_order=False))
            with _damage_named(path):
                file = pq.ParquetFile(source, buffer_size=BLOCK_BYTES, pre_buffer=False)
            weakref.finalize(file, opened.pop_all().close)  # its rows may never be read
        with _damage_named(path):
            self.schema = file.schema_arrow
            self._paths = list(_paths(self.schema))
        names = [name for name, _ in self._paths]
        super().__init__(path, "Parquet", names, _batches(file, path))

    def column(self, rows: Any, position: int) -> list[Any]:
        with _damage_named(self.name):
            return list(self._cells(rows, position).to_pylist())

    def text_lines(self, rows: Any, position: int) -> tuple[bytes, Any] | None:
        """Arrow does this without the GIL."""
        with _damage_named(self.name):
            cells = self._cells(rows, position)
            if cells.type not in (pa.string(), pa.large_string()):
                return None
            cells = pc.replace_substring(cells.fill_null(""), "\n", " ").cast(pa.large_string())
            empty, newline = pa.array(["", "\n"], pa.large_string())
            _, offsets, data = pc.binary_join_element_wise(cells, empty, newline).buffers()
        bounds = np.frombuffer(offsets, np.int64, len(cells) + 1)
        return data[: bounds[-1]].to_pybytes(), bounds[:-1]

    def _cells(self, rows: Any, position: int) -> Any:
        first, *deeper = self._paths[position][1]
        return pc.struct_field(rows.column(first), deeper) if deeper else rows.column(first)

    def select(self, batch: RowBatch, positions: list[int]) -> RowBatch:
        return RowBatch([batch.numbers[at] for at in positions], _taken(batch.rows, positions))

    def fields(self, rows: Any) -> Rows:
        with _damage_named(self.name):
            return list(rows.to_pylist())

    def key_path(self, position: int) -> tuple[str, ...]:
        keys, struct = [], self.schema
        for index in self._paths[position][1]:
            keys.append(struct.field(index).name)
            struct = struct.field(index).type
        return tuple(keys)


def _taken(rows: Any, positions: Iterable[int]) -> Any:
    """Arrow's `take` lacks some types, such as the string views that Polars writes."""
    try:
        return rows.take(pa.array(positions, pa.int64()))
    except pa.ArrowNotImplementedError:
        return pa.concat_batches([rows[:0], *(rows[at : at + 1] for at in positions)])


def _paths(struct: Any) -> Iterator[tuple[str, list[int]]]:
    for position, field in enumerate(struct):
        if pa.types.is_struct(field.type):
            for name, path in _paths(field.type):
                yield f"{field.name}.{name}", [position, *path]
        else:
            yield field.name, [position]


@contextmanager
def _damage_named(path: str, errors: tuple[type[Exception], ...] = READ_ERRORS) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise _too_large(path) from error
    except errors as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(f"{path} is damaged or is not a Parquet file ({cause}).") from error


def _too_large(path: str) -> InputError:
    limit = MAX_MEAN_ROW_BYTES >> 20
    return InputError(f"{path} has rows of more than {limit} MB once unpacked. Split its texts.")


def _batches(file: Any, path: str) -> Iterator[RowBatch]:
    first = 1
    with _damage_named(path), file:
        for group in range(file.num_row_groups):
            about = file.metadata.row_group(group)
            row_bytes = max(about.total_byte_size // max(about.num_rows, 1), 1)
            if row_bytes > MAX_MEAN_ROW_BYTES:
                raise _too_large(path)
            # One long text in a dictionary may stand for every row.
            safe_rows = MAX_BATCH_BYTES // max(_dictionary_bytes(file, group), 1)
            size = max(min(4 * BLOCK_BYTES // row_bytes, safe_rows, MAX_BATCH_ROWS), 1)
            for rows in file.iter_batches(size, [group], use_threads=False):
                if _unpacked_bytes(rows) > MAX_MEAN_ROW_BYTES * len(rows):
                    raise _too_large(path)
                yield RowBatch(range(first, first + len(rows)), rows)
                first += len(rows)


def _dictionary_bytes(file: Any, group: int) -> int:
    """Return about how large a row group's largest dictionary may be, unpacked."""
    about = file.metadata.row_group(group)
    if about.num_rows <= SMALL_GROUP_ROWS:  # the check below would unpack most of it a second time
        return int(about.total_byte_size)
    # Reading a row checks the columns' metadata. Asking for damaged metadata would abort.
    next(file.iter_batches(1, [group], use_threads=False), None)
    sizes = [0]
    for column in map(about.column, range(about.num_columns)):
        if column.has_dictionary_page:
            packed = column.data_page_offset - column.dictionary_page_offset
            share = packed / max(column.total_compressed_size, 1)
            sizes.append(int(share * column.total_uncompressed_size))
    return max(sizes)


def _unpacked_bytes(rows: Any) -> int:
    size = rows.nbytes
    for column in rows.columns:  # pandas' categories stay packed in a dictionary
        if pa.types.is_dictionary(column.type) and "string" in str(column.type.value_type):
            size += pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return int(size)


def write_parquet(
    file: BinaryIO,
    names: list[str],
    batches: Callable[[], Iterable[Rows]],
    like: InputTable | None,
    changed: Container[str] = (),
) -> None:
    """Unchanged columns of `like` keep their types. One with no common type becomes text."""
    kept = {each.name: each.type for each in like.schema} if isinstance(like, ParquetTable) else {}
    kept = {name: kind for name, kind in kept.items() if name not in changed}
    types = {name: kept.get(name) or _common_type(batches, name) for name in names}
    schema = pa.schema([(name, kind or pa.string()) for name, kind in types.items()])
    arrays = (
        [_array(rows, name, types[name], name in kept) for name in names] for rows in batches()
    )
    _write_groups(file, schema, arrays)


def write_scored(
    file: BinaryIO, like: ParquetTable, column: str, chosen: Iterable[tuple[Any, Any, Any]]
) -> None:
    """`chosen` gives a batch's rows, the positions of those to write, and their scores."""
    schema = like.schema.append(pa.field(column, pa.float32()))
    # Hugging Face's datasets would take the columns from its note here, and refuse the new one.
    notes = {key: note for key, note in (schema.metadata or {}).items() if key != b"huggingface"}
    arrays = ([*_taken(rows, positions).columns, scores] for rows, positions, scores in chosen)
    with _damage_named(like.name, (pa.ArrowException,)):
        _write_groups(file, schema.with_metadata(notes), arrays)


def _write_groups(file: BinaryIO, schema: Any, batches: Iterable[list[Any]]) -> None:
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        group, size = [], 0
        for columns in batches:
            group.append(pa.Table.from_arrays(columns, schema=schema))
            if (size := size + group[-1].nbytes) > ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))


def _common_type(batches: Callable[[], Iterable[Rows]], name: str) -> Any:
    schema = pa.schema([])
    try:
        for rows in batches():
            found = pa.array([_plain(row.get(name)) for row in rows]).type
            schema = pa.unify_schemas(
                [schema, pa.schema([(name, found)])], promote_options="permissive"
            )
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None
    kind = schema.field(name).type if len(schema) else None
    if kind == pa.null():  # a column with no value, which other files of a set may have as text
        return None
    return None if "struct<>" in str(kind) else kind  # Parquet cannot store an empty object


def _array(rows: Rows, name: str, kind: Any, is_kept: bool) -> Any:
    values = [row.get(name) for row in rows]
    if kind is None:
        return pa.array([None if is_missing(each) else _text(each) for each in values], pa.string())
    return pa.array(values if is_kept else list(map(_plain, values)), kind)


def _text(value: Any) -> str:
    return written_text(value).encode(errors="replace").decode()


def _plain(value: Any) -> Any:
    """JSON's numbers were read as decimals, and are doubles to every other program."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, Decimal):
        return float(value)
    return None if is_missing(value) else value
