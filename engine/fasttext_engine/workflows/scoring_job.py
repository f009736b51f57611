"""Labelling one file. This is all that a worker runs, here or on a cluster."""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO

import numpy as np

from fasttext_engine.errors import USER_ERRORS, InputError, describe
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.predictor import Predictions, Predictor
from fasttext_engine.storage.atomic import atomic_write
from fasttext_engine.text.readers.accounting import NO_TEXT
from fasttext_engine.text.readers.columns import Chooser, Columns
from fasttext_engine.text.readers.options import OPTION_NAMES
from fasttext_engine.text.readers.records import LineRecords, Records
from fasttext_engine.text.readers.table import to_json
from fasttext_engine.text.source import Source
from fasttext_engine.workflows.scoring_receipt import Receipt

ANSWERS_AT_ONCE = 1 << 16  # lines times k: bounds memory when every label is asked for
_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Options:
    """Everything besides the model and the input that decides what an output holds."""

    k: int = 1  # or -1 for every label
    threshold: float = 0.0
    text_column: str | None = None
    id_column: str | None = None
    # As in `ReadOptions`.
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    quote_char: str | None = None
    skip_bad_rows: bool = False

    def source(self, path: Path) -> Source:
        return Source(
            path, **{name: getattr(self, name) for name in OPTION_NAMES if hasattr(self, name)}
        )


@dataclass(frozen=True, slots=True)
class Stamped:
    """A file as it was when the run began."""

    path: Path
    size: int
    modified: int
    changed: int  # copying tools restore the time above, and cannot restore this one

    @classmethod
    def of(cls, path: Path) -> "Stamped":
        status = os.stat(path)
        return cls(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def check(self) -> None:
        now = Stamped.of(self.path)
        if (now.size, now.modified) != (self.size, self.modified):
            raise InputError(f"{self.path} changed during the run. Run it again.")


@dataclass(frozen=True, slots=True)
class ScoringJob:
    model: Stamped
    input: Stamped
    output: Path
    options: Options
    receipt: Receipt

    def require_receipt(self) -> None:
        if not self.receipt.is_in_place():
            raise InputError(f"A later run has taken over {self.output}.")

    @contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """Put the output in place only if no later run has claimed it."""
        with atomic_write(self.output, tidy=False) as file:
            yield file
            self.input.check()
            self.require_receipt()
        if not self.receipt.is_in_place():  # it was claimed between the check and the renaming
            self.output.unlink(missing_ok=True)
            self.require_receipt()


@dataclass(frozen=True, slots=True)
class ScoredFile:
    input: Path
    output: Path
    lines: int = 0
    columns: Columns | None = None  # if the input is a table
    kept: bool = False  # an earlier run had made the output
    error: str | None = None
    decision: str | None = None  # how a table was read
    notices: tuple[str, ...] = ()  # such as of rows that got no label, having no text


def predictor_for(model: Stamped) -> Predictor:
    """Load the model once in each process, however many threads ask."""
    with _loading:
        return _load(model)


@functools.lru_cache(maxsize=2)
def _load(model: Stamped) -> Predictor:
    loaded = load_model(model.path)
    model.check()
    loaded.require_classifier()
    return Predictor(loaded)


def run_job(
    job: ScoringJob, threads: int = 1, tick: Callable[[int], None] | None = None
) -> ScoredFile:
    """Write the job's output. `tick` hears of each number of bytes read, and may raise."""
    lines = 0
    try:
        predictor = predictor_for(job.model)
        model, k = predictor.model, predictor.wanted(job.options.k)
        names = [to_json(name) for name in model.label_names]
        source = replace(job.options.source(job.input.path), model_columns=model.facts.text_columns)
        reader = source.reader("text", model.settings.label)
        with job.writing() as file:
            for records in reader:
                job.require_receipt()
                block, ids = records.block(), _ids(records, source, job.options.id_column)
                if isinstance(records, LineRecords) and (blank := records.without_text):
                    reader.counts.skip(NO_TEXT, len(blank), records.place(blank[0]))
                is_empty = np.zeros(len(records), bool)
                is_empty[records.without_text] = True
                for part, starts in _parts(block, ids, max(ANSWERS_AT_ONCE // k, 1)):
                    found = predictor.predict([part], k, job.options.threshold, threads)
                    found.ids[is_empty[: len(starts)]] = -1
                    is_empty = is_empty[len(starts) :]
                    file.write(_format(found, names, starts))
                    lines += len(starts)
                if tick is not None:
                    tick(len(block))
    except USER_ERRORS as error:
        return ScoredFile(job.input.path, job.output, error=describe(error))
    return ScoredFile(
        input=job.input.path,
        output=job.output,
        lines=lines,
        columns=reader.columns,
        decision=next(iter(reader.decisions), None),
        notices=tuple(reader.all_notices()),
    )


def _ids(records: Records, source: Source, id_column: str | None) -> list[str]:
    """Return each row's `"id": ..., `, or an empty string."""
    table = records.table
    if table is None or (column := Chooser(table, source).identifier(id_column)) is None:
        return [""] * len(records)
    return [
        f'"id": {cell if type(cell) in (int, Decimal) else to_json(cell)}, '
        for cell in records.cells(column)
    ]


def _parts(block: bytes, ids: list[str], size: int) -> Iterator[tuple[bytes, list[str]]]:
    if len(ids) <= size:
        yield block, ids
        return
    lines = block.split(b"\n")[:-1]
    for start in range(0, len(ids), size):
        yield b"\n".join([*lines[start : start + size], b""]), ids[start : start + size]


def _format(found: Predictions, names: list[str], starts: list[str]) -> bytes:
    if found.ids.shape[1] == 1:  # the usual case needs no inner loop
        labels = [names[label] if label >= 0 else "" for label in found.ids[:, 0].tolist()]
        pairs = zip(labels, found.probabilities[:, 0].tolist(), strict=True)
        chances = [f"{chance:.6g}" if label else "" for label, chance in pairs]
    else:
        counts = (found.ids >= 0).sum(axis=1).tolist()
        rows = list(zip(found.ids.tolist(), found.probabilities.tolist(), counts, strict=True))
        labels = [", ".join([names[label] for label in ids[:count]]) for ids, _, count in rows]
        chances = [", ".join([f"{p:.6g}" for p in row[:count]]) for _, row, count in rows]
    lines = [
        f'{{{start}"labels": [{label}], "probabilities": [{chance}]}}\n'
        for start, label, chance in zip(starts, labels, chances, strict=True)
    ]
    return "".join(lines).encode()
