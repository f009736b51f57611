"""A random sample of a corpus's documents, in bounded memory.

Each row draws a random priority, and the sample is the rows with the lowest. So only the few rows
that enter it are parsed.
"""

import heapq
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fasttext_engine.analysis.filter_preview import CorpusSample, SampledDocument
from fasttext_engine.errors import InputError
from fasttext_engine.fasttext.model import FastTextModel
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.labels import display_label
from fasttext_engine.text.readers.accounting import RowPlace
from fasttext_engine.text.readers.options import ReadOptions
from fasttext_engine.text.readers.records import Records
from fasttext_engine.text.readers.shards import Part, Shard
from fasttext_engine.text.readers.streams import BLOCK_BYTES
from fasttext_engine.workflows.scoring_inputs import corpus_files
from fasttext_engine.workflows.scoring_job import Stamped

MOST_DOCUMENTS = 5000
MOST_CHARACTERS = 12_000_000  # in all
MOST_FILES = 200
MOST_VALUE_CHARS = 100
SITE = re.compile(r"https?://(?:[^/?#@]*@)?(?:www\.)?([^/?#:]+)")


class _Reservoir:
    def __init__(self) -> None:
        self.bar = 1.0  # the priority that a row must be below
        self._heap: list[tuple[float, int, SampledDocument]] = []  # the highest priority on top
        self._characters, self._order = 0, itertools.count()

    def add(self, priority: float, document: SampledDocument) -> None:
        if priority < self.bar:
            heapq.heappush(self._heap, (-priority, next(self._order), document))
            self._characters += len(document.text)
        while self._is_overfull():
            negated, _, dropped = heapq.heappop(self._heap)
            self.bar, self._characters = -negated, self._characters - len(dropped.text)

    def _is_overfull(self) -> bool:
        count = len(self._heap)
        return count > MOST_DOCUMENTS or (count > 1 and self._characters > MOST_CHARACTERS)

    def documents(self) -> tuple[SampledDocument, ...]:
        """In the order in which they were read."""
        return tuple(entry[2] for entry in sorted(self._heap, key=lambda entry: entry[1]))


def draw_sample(
    model: FastTextModel,
    inputs: Iterable[PathLike],
    options: ReadOptions,
    most_bytes: int,
    monitor: Monitor,
    output: Path | None = None,
) -> CorpusSample:
    """Read about `most_bytes` of text at most: the same share of each file, from its start."""
    names, chance = corpus_files(inputs, output), np.random.default_rng(0)
    paths = list(names)
    chosen = [Stamped.of(paths[at]) for at in sorted(chance.permutation(len(paths))[:MOST_FILES])]
    total = max(sum(file.size_hint for file in chosen), 1)
    reservoir, read, done, is_whole = _Reservoir(), 0, 0, True
    for file in chosen:
        shard = Shard(str(file.path), options, model.settings.label)
        most_parts = math.ceil(most_bytes * file.size_hint / total / BLOCK_BYTES)
        for number, part in enumerate(shard.parts()):
            if total > most_bytes and number == max(most_parts, 1):
                is_whole = False
                break
            priorities = chance.random(len(part))
            positions = np.flatnonzero(priorities < reservoir.bar).tolist()
            for at, document in _documents(shard, part, positions, names[file.path]):
                reservoir.add(priorities[at], document)
            read, done = read + len(part), done + BLOCK_BYTES
            monitor.report(Progress("sampling", min(done / min(total, most_bytes), 1)))
    if not (documents := reservoir.documents()):
        raise InputError("No document has a text.")
    return CorpusSample(documents, read, len(chosen), len(paths), is_whole)


def _documents(
    shard: Shard, part: Part, positions: list[int], file: str
) -> Iterator[tuple[int, SampledDocument]]:
    if not positions:
        return
    records = part.records(positions)
    columns, empty = _other_columns(shard, records), set(records.without_text)
    for at, position in enumerate(positions):
        if at not in empty:
            fields = dict(_field(name, cells[at]) for name, cells in columns.items())
            fields = {name: value for name, value in fields.items() if value} | {"file": file}
            place = RowPlace(file, records.unit, records.numbers[at])  # a URL may hold a secret
            yield position, SampledDocument(records.texts[at], place, fields)


def _other_columns(shard: Shard, records: Records) -> dict[str, list[Any]]:
    if shard.columns is None:
        names = ([display_label(each, shard.prefix) for each in row] for row in records.labels)
        return {"label": list(map(", ".join, names))}
    columns, text = shard.columns.names, shard.columns.text
    return {name: records.cells(at) for at, name in enumerate(columns) if at not in text}


def _field(name: str, cell: Any) -> tuple[str, str]:
    """A web address stands for its site. What cannot name a group gives an empty value."""
    value = str(cell) if isinstance(cell, str | int) else ""
    if site := SITE.match(value):
        return f"site of {name}", site[1][:MOST_VALUE_CHARS].lower()
    return name, value if len(value) <= MOST_VALUE_CHARS else ""
