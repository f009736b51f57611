"""Giving a table back with a classifier's answers in columns of their own."""

import itertools
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.predictor import Predictor
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.runs.settings import require_threshold
from fasttext_engine.storage.atomic import PathLike, check_writable
from fasttext_engine.text.blocks import cut_lines
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.readers.detection import open_file
from fasttext_engine.text.readers.options import ReadOptions
from fasttext_engine.text.readers.records import Records
from fasttext_engine.text.readers.table import InputTable
from fasttext_engine.text.readers.writing import Rows, written_format
from fasttext_engine.text.rewriting import rewrite_table
from fasttext_engine.text.source import Source

COLUMNS = ("predicted_label", "confidence", "second_label")
DIGITS = 6  # as `predict-prob` prints
ANSWERS_AT_ONCE = 1 << 20


@dataclass(frozen=True, slots=True)
class PredictedTable:
    path: str
    rows: int
    answered: int  # the others have no text, or no label that reaches the threshold
    columns: tuple[str, ...]  # that were added
    notices: tuple[str, ...]


def predict_table(
    predictor: Predictor,
    source: Source,
    path: PathLike,
    k: int,
    threshold: float,
    monitor: Monitor,
    *,
    overwrite: bool,
) -> PredictedTable:
    """Write every row of `source`, whole, with its answers. It streams, in bounded memory."""
    require_threshold(threshold)
    answerer = _Answerer(predictor, k, threshold, monitor, source.size_hint())
    written_format(path)
    check_writable(path, *(file.path for file in source.files()))
    if not overwrite:
        _refuse_other_file(os.fspath(path))
    model = predictor.model
    source = replace(source, model_columns=model.facts.text_columns)
    reader = source.reader("text", model.settings.label)
    changed = rewrite_table(path, source, reader, answerer.rows_of, answerer.name_columns)
    notices = [*reader.all_notices(), *changed]
    if answerer.columns != COLUMNS:
        notices.append(
            f"{source.name} has columns with the usual names already, so the answers are in "
            f"{', '.join(answerer.columns)}."
        )
    return PredictedTable(
        path=os.fspath(path),
        rows=answerer.rows,
        answered=answerer.answered,
        columns=answerer.columns,
        notices=tuple(notices),
    )


def _refuse_other_file(path: str) -> None:
    """Only an empty file or an earlier table of predictions may be replaced unasked."""
    if os.path.isfile(path) and os.path.getsize(path) > 0:
        names = [re.sub(r"_\d+$", "", name) for name in _last_written_columns(path)]
        if tuple(names) != COLUMNS:
            raise InputError(
                f"{path} exists and is not a table of predictions, or has been edited. "
                "Choose another name."
            )


def _last_written_columns(path: str) -> Sequence[str]:
    """Return the columns that are the answers, if we wrote the file and nothing was added to it."""
    if written_format(path) == "xlsx":
        from fasttext_engine.text.readers.excel import columns_we_wrote

        return columns_we_wrote(path)
    with suppress(InputError):
        table = open_file(path, ReadOptions(header=True), "text", PREFIX)
        if isinstance(table, InputTable) and (batch := next(table.batches(), None)):
            first_rows = table.fields(batch.rows[:1])  # in JSON, later rows may have other keys
            return [name for row in first_rows for name in row][-len(COLUMNS) :]
    return ()


class _Answerer:
    def __init__(
        self, predictor: Predictor, k: int, threshold: float, monitor: Monitor, size: int
    ) -> None:
        self._predictor, self._threshold, self._monitor = predictor, threshold, monitor
        self._k, self._is_single = predictor.wanted(k), k == 1
        self._names = list(map(str, predictor.model.label_names))
        self._size, self._bytes_done = size, 0
        self.columns: tuple[str, ...] = COLUMNS
        self.rows = self.answered = 0

    def name_columns(self, table: InputTable | None) -> Sequence[str]:
        """Choose names that none of the table's own columns has."""
        taken = {name.partition(".")[0].casefold() for name in table.names} if table else set()
        for number in itertools.count(2):
            if taken.isdisjoint(self.columns):
                break
            self.columns = tuple(f"{name}_{number}" for name in COLUMNS)
        return self.columns

    def rows_of(self, records: Records) -> Rows:
        block = records.block()
        answers: list[tuple[Any, Any, str | None]] = []
        for part in cut_lines(block, ANSWERS_AT_ONCE // (self._k + 1)):
            found = self._predictor.predict([part], self._k + 1)
            # fastText adds 1e-5 to each probability.
            chances = found.probabilities.astype(float).clip(max=1)
            answers += map(self._answer, found.ids.tolist(), chances.tolist())
        for at in records.without_text:
            answers[at] = self._answer([], [])
        rows = records.fields()
        for at, (row, answer) in enumerate(zip(rows, answers, strict=True)):
            if taken := row.keys() & self.columns:
                raise InputError(
                    f'{records.place(at).capitalized} has its own "{min(taken)}", which the '
                    "answer would replace. Rename it."
                )
            row.update(zip(self.columns, answer, strict=True))
            self.answered += bool(answer[0])
        self.rows, self._bytes_done = self.rows + len(rows), self._bytes_done + len(block)
        done = min(self._bytes_done / self._size, 1.0) if self._size else 0.0
        self._monitor.report(Progress("predicting", done))
        return rows

    def _answer(self, ids: list[int], chances: list[float]) -> tuple[Any, Any, str | None]:
        """Return a row's three cells. With a `k` other than 1, the first two are lists."""
        names = [self._names[label] for label in ids if label >= 0]
        kept = sum(chance >= self._threshold for chance in chances[: min(self._k, len(names))])
        if self._is_single:
            label = names[0] if kept else None
            confidence = round(chances[0], DIGITS) if names else None
            return label, confidence, names[1] if len(names) > 1 else None
        confidences = [round(chance, DIGITS) for chance in chances[:kept]]
        return names[:kept], confidences, names[kept] if len(names) > kept else None
