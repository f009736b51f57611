"""Labelling one file. This is all that a worker runs, here or on a cluster."""

import functools
import json
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fasttext_engine.errors import USER_ERRORS, InputError, describe
from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.predictor import Predictions, Predictor
from fasttext_engine.storage.atomic import atomic_write
from fasttext_engine.text.encoding import encode_lines
from fasttext_engine.text.readers.columns import Chooser, Columns
from fasttext_engine.text.readers.records import Number, cell_text
from fasttext_engine.text.readers.row_lines import row_lines
from fasttext_engine.text.source import Source, open_table

ANSWERS_AT_ONCE = 1 << 16  # lines times k: bounds memory when every label is asked for
_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Options:
    """Everything besides the model and the input that decides what an output holds."""

    k: int = 1  # or -1 for every label
    threshold: float = 0.0
    text_column: str | None = None
    id_column: str | None = None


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


@dataclass(frozen=True, slots=True)
class ScoredFile:
    input: Path
    output: Path
    lines: int = 0
    columns: Columns | None = None  # if the input is a table
    kept: bool = False  # an earlier run had made the output
    error: str | None = None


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
    chosen: list[Columns] = []
    source = Source(job.input.path, job.options.text_column, on_columns=chosen.append)
    lines = 0
    try:
        predictor = predictor_for(job.model)
        k = predictor.wanted(job.options.k)
        names = [_json_text(name) for name in predictor.model.label_names]
        blocks = _blocks_and_ids(source, job.options.id_column, predictor.model.settings.label)
        with atomic_write(job.output, tidy=False) as file:
            for block, ids in blocks:
                for part, starts in _parts(block, ids, max(ANSWERS_AT_ONCE // k, 1)):
                    found = predictor.predict([part], k, job.options.threshold, threads)
                    file.write(_format(found, names, starts))
                    lines += len(starts)
                if tick is not None:
                    tick(len(block))
            job.input.check()
    except USER_ERRORS as error:
        return ScoredFile(job.input.path, job.output, error=describe(error))
    return ScoredFile(job.input.path, job.output, lines, columns=chosen[0] if chosen else None)


def _blocks_and_ids(
    source: Source, id_column: str | None, prefix: str
) -> Iterator[tuple[bytes, list[str]]]:
    """Yield blocks of lines, with each line's `"id": ..., ` or an empty string."""
    table, blocks = open_table(source, prefix=prefix, labelled=False)
    if table is None:
        yield from ((block, [""] * block.count(b"\n")) for block in blocks)
        return
    columns = source.choose(table, Chooser.text_only)
    column = source.chooser(table).identifier(id_column)
    for rows in table.rows(blocks, source.name):
        ids = ["" if column is None else f'"id": {_json_text(row[column])}, ' for _, row in rows]
        yield encode_lines(row_lines(rows, columns, prefix)), ids


def _json_text(cell: Any) -> str:
    if isinstance(cell, Number):
        return cell
    text = json.dumps(None if cell is None else cell_text(cell), ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()  # a stray byte becomes a JSON escape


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
