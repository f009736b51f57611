"""Writing a source's rows to a new file, with some of their labels changed."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import PathLike, atomic_write, check_writable
from fasttext_engine.text.encoding import encode
from fasttext_engine.text.labels import display_label
from fasttext_engine.text.readers.columns import Columns
from fasttext_engine.text.readers.options import NONE, table_format_of
from fasttext_engine.text.readers.reader import Reader
from fasttext_engine.text.readers.records import Labels, LineRecords, Records
from fasttext_engine.text.readers.streams import packed
from fasttext_engine.text.readers.table import InputTable, cell_text
from fasttext_engine.text.readers.writing import Rows
from fasttext_engine.text.rewriting import rewrite_table
from fasttext_engine.text.source import Source

NewLabels = Callable[[Records], dict[int, Labels]]  # by position, for the rows that change
NEW_COLUMN = "label"
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
YES_AND_NO = (("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("x", ""))


def write_relabelled(
    path: PathLike, source: Source, prefix: str, new_labels: NewLabels, labels: Labels
) -> tuple[Source, list[str]]:
    """Return the source that reads the new file, and notices. `labels` are all the new ones."""
    check_writable(path, *(file.path for file in source.files()))
    reader = source.reader("labels", prefix)
    head = _up_to_first_label(source.reader("labels", prefix))
    if isinstance(head, LineRecords) and table_format_of(str(path)) is None:
        with atomic_write(path) as raw, packed(raw, str(path)) as file:
            for records in reader:
                if not isinstance(records, LineRecords):
                    raise InputError(f"{records.file} is a table, so save the rows as one.")
                file.write(_relabelled_lines(records, new_labels(records)))
        return Source(path), []
    writer = _LabelWriter(reader, head, new_labels, labels)
    notices = rewrite_table(path, source, reader, writer.rows_of, writer.name_columns)
    return writer.source_of(path), notices


def _up_to_first_label(reader: Reader) -> Records | None:
    """Return the first records that have a label, or else the last."""
    records = None
    for records in reader:
        if any(records.labels) or reader.columns is None or not reader.columns.labels:
            break
    return records


def _relabelled_lines(records: LineRecords, changes: dict[int, Labels]) -> bytes:
    if not changes:
        return records.block()
    lines = records.block().split(b"\n")
    for at, labels in changes.items():
        ending = b"\r" if lines[at].endswith(b"\r") else b""
        lines[at] = encode(" ".join([*labels, records.texts[at]])) + ending
    return b"\n".join(lines)


class _LabelWriter:
    """Writes labels as the table's own are written: as names, numbers, lists or 0/1 columns."""

    def __init__(
        self, reader: Reader, labelled: Records | None, new_labels: NewLabels, labels: Labels
    ) -> None:
        self._reader, self._labelled = reader, labelled
        self._new_labels, self._labels = new_labels, labels
        self._paths: list[tuple[str, ...]] = [(NEW_COLUMN,)]  # the keys of the label columns
        self._column_labels: list[str] = []  # if there is a column for each label
        self._examples: list[Any] = []  # the label cells of a labelled row
        self._has_header: bool | None = None
        self._sheet: str | None = None

    def name_columns(self, table: InputTable | None) -> Sequence[str]:
        columns = self._reader.columns
        if table is not None and columns is not None:
            self._examples, self._sheet = _label_cells(self._labelled, columns), table.sheet
            self._paths = [table.key_path(position) for position in columns.labels]
            if not self._paths:
                self._paths = [(_unused(NEW_COLUMN, table.names),)]
            elif len(self._paths) > 1:
                self._add_columns_of_new_labels(table, columns)
            self._has_header = table.header is not None or len(self._paths) > len(columns.labels)
        return list(dict.fromkeys(path[0] for path in self._paths))

    def _add_columns_of_new_labels(self, table: InputTable, columns: Columns) -> None:
        self._column_labels = [name.strip() for name in columns.label_names]
        parent = self._paths[0][:-1]
        for name in self._names(self._labels):
            if name not in self._column_labels:
                self._column_labels.append(name)
                self._paths.append((*parent, name if parent else _unused(name, table.names)))

    def source_of(self, path: PathLike) -> Source:
        saved = Source(path, label_separator=self._reader.options.label_separator)
        if (columns := self._reader.columns) is None:
            return saved
        return replace(
            saved,
            header=self._has_header,
            sheet=self._sheet if table_format_of(str(path)) == "xlsx" else None,
            text_column=",".join(columns.text_names),
            label_column=",".join(".".join(keys) for keys in self._paths),
        )

    def rows_of(self, records: Records) -> Rows:
        rows = records.fields()
        for at, labels in self._new_labels(records).items():
            names = self._names(labels)
            cells = self._flags(names) if self._column_labels else [self._cell(names)]
            for (*parents, last), cell in zip(self._paths, cells, strict=True):
                holder = rows[at]
                for key in parents:
                    if not isinstance(holder.get(key), dict):
                        holder[key] = {}
                    holder = holder[key]
                holder[last] = cell
        return rows

    def _names(self, labels: Labels) -> list[str]:
        return [str(display_label(label, self._reader.prefix)) for label in labels]

    def _cell(self, names: list[str]) -> Any:
        example = self._examples[0] if self._examples else ""
        separator = self._reader.options.label_separator
        if isinstance(example, list):
            return [_like(name, example[0]) for name in names]
        if separator not in (None, NONE):
            return str(separator).join(names)
        is_printed_list = separator is None and cell_text(example).startswith(("['", '["'))
        return names if len(names) > 1 or is_printed_list else _like(names[0], example)

    def _flags(self, names: list[str]) -> list[Any]:
        example = next((cell for cell in self._examples if cell), 1)
        yes, no = type(example)(1), type(example)(0)
        if isinstance(example, str):
            spelled = {cell_text(cell).strip().lower() for cell in self._examples}
            yes, no = next((pair for pair in YES_AND_NO if pair[0] in spelled), YES_AND_NO[0])
        return [yes if name in names else no for name in self._column_labels]


def _label_cells(records: Records | None, columns: Columns) -> list[Any]:
    """Return those of the first labelled row, if there is one."""
    if records is None or not any(records.labels):
        return []
    at = next(at for at, labels in enumerate(records.labels) if labels)
    return [records.cells(position)[at] for position in columns.labels]


def _like(name: str, example: Any) -> Any:
    """Return a label with the type of another label's cell, where it can have that."""
    if isinstance(example, bool):
        return {"True": True, "False": False}.get(name, name)
    return int(name) if isinstance(example, int | float) and INTEGER.fullmatch(name) else name


def _unused(name: str, taken: Iterable[str]) -> str:
    folded = {each.partition(".")[0].casefold() for each in taken}
    names: Iterator[str] = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
    return next(each for each in names if each.casefold() not in folded)
