"""Reading files of any format as records, and accounting for every row."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.text.encoding import decode, encode
from fasttext_engine.text.labels import label_tokens
from fasttext_engine.text.readers import accounting
from fasttext_engine.text.readers.accounting import RowCounts, RowPlace
from fasttext_engine.text.readers.columns import Chooser, Columns
from fasttext_engine.text.readers.detection import open_file, open_text
from fasttext_engine.text.readers.folders import DataFile, is_document
from fasttext_engine.text.readers.label_cells import cell_labels
from fasttext_engine.text.readers.options import NeedsOption, Purpose, ReadOptions, Remedy
from fasttext_engine.text.readers.profiles import NO, YES
from fasttext_engine.text.readers.records import CellRecords, Labels, LineRecords, Records
from fasttext_engine.text.readers.streams import MAX_ROW_BYTES, Stream
from fasttext_engine.text.readers.table import InputTable, RowBatch, RowFault, cell_text

INNER_CR = re.compile(rb"\r[ \t]*+\S")


class Reader:
    """Iterate over it once. Its attributes then say how the data was read."""

    def __init__(
        self,
        inputs: Iterable[DataFile | InputTable | Stream],
        options: ReadOptions,
        purpose: Purpose,
        prefix: str,
        on_decision: Callable[[str], None] | None = None,
    ) -> None:
        self.options, self.purpose, self.prefix = options, purpose, prefix
        self.counts = RowCounts()
        self.columns: Columns | None = None  # of the latest table
        self.decisions: dict[str, str] = {}  # each way of reading, with its first file
        self.notices: list[str] = []
        self._inputs, self._on_decision = inputs, on_decision

    def __iter__(self) -> Iterator[Records]:
        for each in self._inputs:
            if isinstance(each, InputTable):
                yield from self._table(each, None)
            elif isinstance(each, Stream):
                yield from self._lines(each, None)
            else:
                yield from self._file(each)

    def all_notices(self) -> list[str]:
        return [*self.notices, *filter(None, [self.counts.summary()])]

    def _file(self, file: DataFile) -> Iterator[Records]:
        if is_document(file) and self.options.format is None:
            return self._document(open_text(file.path, self.options, self.prefix), file)
        purpose = "text" if file.label is not None and self.purpose == "labels" else self.purpose
        opened = open_file(file.path, self.options, purpose, self.prefix)
        if isinstance(opened, InputTable):
            return self._table(opened, file.label)
        is_plain = self.options.format is None and encode(self.prefix) not in opened.head
        if file.folder is not None and is_plain and self.purpose in ("labels", "text"):
            return self._document(opened, file)
        return self._lines(opened, file.label)

    def _decide(self, name: str, decision: str) -> None:
        if decision not in self.decisions:
            self.decisions[decision] = name
            if self._on_decision is not None:
                self._on_decision(f"{name}: {decision}")

    def _class_labels(self, label: str | None, count: int) -> list[Labels] | None:
        if label is None or self.purpose != "labels":
            return None
        return [tuple(label_tokens(label, self.prefix))] * count

    def _lines(self, stream: Stream, label: str | None) -> Iterator[Records]:
        from fasttext_engine.text.blocks import count_lines  # it imports NumPy

        if label is not None:
            self._decide(stream.name, "one text on each line")
        first = 1
        for block in stream.blocks():
            if b"\r" in block and INNER_CR.search(block):
                block = self._split_at_cr(block, RowPlace(stream.name, "line", first))
            numbers = range(first, first + count_lines(block))
            first = numbers.stop
            records = LineRecords(stream.name, numbers, self.prefix, block)
            if label is None:
                self.counts.read += len(numbers)
                yield records
            elif filled := [at for at, text in enumerate(records.texts) if text.strip()]:
                texts = [records.texts[at] for at in filled]
                yield self._texts(stream.name, "line", [numbers[at] for at in filled], texts, label)

    def _split_at_cr(self, block: bytes, start: RowPlace) -> bytes:
        """A label after a carriage return starts a line, as in a file from an old Mac."""
        block = block.replace(b"\r" + encode(self.prefix), b"\n" + encode(self.prefix))
        if not self.notices and (inner := INNER_CR.search(block)):
            place = replace(start, number=start.number + block.count(b"\n", 0, inner.start()))
            self.notices.append(
                f"{place.capitalized} has a carriage return inside it, which is read as a space, "
                "as in fastText."
            )
        return block

    def _document(self, stream: Stream, file: DataFile) -> Iterator[Records]:
        self._decide(str(file.folder), "one text in each file")
        data = stream.whole(
            MAX_ROW_BYTES,
            f"{stream.name} is one text of more than {MAX_ROW_BYTES >> 20} MB. "
            "For a text on each line, give --format text.",
        )
        yield self._texts(stream.name, "", [1], [decode(bytes(data)).strip()], file.label)

    def _texts(
        self, name: str, unit: str, numbers: list[int], texts: list[str], label: str | None
    ) -> Records:
        def fields() -> list[dict[str, Any]]:
            known = {"file": name} if label is None else {"file": name, "label": label}
            return [{**known, "text": text} for text in texts]

        labels = self._class_labels(label, len(texts))
        records = CellRecords(name, unit, numbers, self.prefix, texts, labels, fields)
        return self._counted(records, {})

    def _table(self, table: InputTable, label: str | None) -> Iterator[Records]:
        if (columns := self.choose_columns(table, label)) is not None:
            for batch in table.batches():
                if len(records := self.records_of(table, batch, columns, label)):
                    yield records

    def choose_columns(self, table: InputTable, label: str | None = None) -> Columns | None:
        """Return None if the table is empty."""
        if not table.names:  # JSON with no key in its head
            for batch in table.batches():
                self._refuse_faults(table, batch)
                raise InputError(f"The first records of {table.name} are empty.")
            return None
        options = self.options
        if self.columns is not None and not options.model_columns:
            options = replace(options, model_columns=self.columns.text_names)
        chooser = Chooser(table, options)
        is_labelled_by_place = label is not None and self.purpose == "labels"
        self.columns = chooser.columns("text" if is_labelled_by_place else self.purpose)
        self._decide(table.name, f"{table.about}; {self.columns}")
        return self.columns

    def records_of(
        self, table: InputTable, batch: RowBatch, columns: Columns, label: str | None = None
    ) -> Records:
        labels = self._class_labels(label, len(batch.numbers))
        if columns.labels and self.purpose == "labels":
            labels = self._labels(table, batch, columns)
        self._refuse_faults(table, batch)
        texts = _joined(table, batch, columns.text)
        for at in batch.faults:
            texts[at] = ""
        fields = functools.partial(table.fields, batch.rows)
        records = CellRecords(
            table.name, table.unit, batch.numbers, self.prefix, texts, labels, fields
        )
        records.table, records.cells = table, functools.partial(table.column, batch.rows)
        if batch.headers:
            self.counts.read += len(batch.headers)
            place = RowPlace(table.name, table.unit, batch.headers[0])
            self.counts.skip(accounting.REPEATED_HEADER, len(batch.headers), place)
        return self._counted(records, batch.faults)

    def _labels(self, table: InputTable, batch: RowBatch, columns: Columns) -> list[Labels]:
        prefix, separator = self.prefix, self.options.label_separator
        if len(columns.labels) == 1:
            cells = table.column(batch.rows, columns.labels[0])
            if not set(map(type, cells)) <= {str}:
                return [cell_labels(cell, prefix, separator) for cell in cells]
            known = {cell: cell_labels(cell, prefix, separator) for cell in set(cells)}
            return list(map(known.__getitem__, cells))
        labels: list[Labels] = [()] * len(batch.numbers)
        for column, name in zip(columns.labels, columns.label_names, strict=True):
            tokens = tuple(label_tokens(name, prefix))
            for at, cell in enumerate(table.column(batch.rows, column)):
                if (value := cell_text(cell).strip().lower()) in YES:
                    labels[at] += tokens
                elif value not in NO:
                    batch.faults[at] = RowFault(
                        f'has "{value[:30]}" in the column "{table.names[column]}".',
                        "When --label-column names several columns, each must hold 0 or 1.",
                    )
        return labels

    def _refuse_faults(self, table: InputTable, batch: RowBatch) -> None:
        if batch.faults:
            at = min(batch.faults)
            self.refuse(RowPlace(table.name, table.unit, batch.numbers[at]), batch.faults[at])

    def refuse(self, place: RowPlace, fault: RowFault) -> None:
        """Stop at a malformed row, unless such rows are to be skipped."""
        if self.options.skip_bad_rows:
            return
        problem = f"{place.capitalized} {fault.problem}"
        advice = f"{fault.advice} To skip such rows, give --skip-bad-rows.".lstrip()
        skipping = Remedy("Skip such rows, and count them", {"skip_bad_rows": True})
        remedies = [*fault.remedies, skipping]
        raise NeedsOption(f"{problem} {advice}", f"{problem} What should be done?", remedies)

    def _counted(self, records: CellRecords, faults: dict[int, RowFault]) -> Records:
        self.counts.read += len(records)
        if faults:
            example = f"{records.place(min(faults))} {faults[min(faults)].problem[:-1]}"
            self.counts.skip(accounting.MALFORMED, len(faults), example)
        if empty := [at for at in records.without_text if at not in faults]:
            self.counts.skip(accounting.NO_TEXT, len(empty), records.place(empty[0]))
        return records


def _joined(table: InputTable, batch: RowBatch, positions: tuple[int, ...]) -> list[str]:
    """Return the cells of some columns as one text for each row."""
    parts = []
    for position in positions:
        cells = table.column(batch.rows, position)
        parts.append(cells if set(map(type, cells)) <= {str} else list(map(cell_text, cells)))
    return parts[0] if len(parts) == 1 else list(map(" ".join, zip(*parts, strict=True)))
