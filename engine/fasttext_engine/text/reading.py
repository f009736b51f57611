"""One compiled pass from a file's bytes to a `Corpus`."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import kernel
from fasttext_engine.errors import InputError
from fasttext_engine.runs.monitor import Monitor, Progress
from fasttext_engine.storage.large_arrays import GrowingArray, on_disk_if_large
from fasttext_engine.text.corpus import EOS_ID, Corpus
from fasttext_engine.text.labels import PREFIX
from fasttext_engine.text.lists import lines_from, require_list
from fasttext_engine.text.origin import LoadedCorpus, Origin
from fasttext_engine.text.readers.accounting import RowCounts
from fasttext_engine.text.readers.options import NONE
from fasttext_engine.text.readers.records import CellRecords
from fasttext_engine.text.source import Source, examples_block
from fasttext_engine.text.token_table import ID_BITS, TokenTable, empty_slots, fill_slots, find
from fasttext_engine.text.tokens import (
    EOS_BYTES,
    NEWLINE,
    next_token,
    recent_place,
    recent_tokens,
    short_token,
)

SCRATCH_TOKENS = 1 << 16
MANY_TYPES = 1 << 20  # past this, the table grows in smaller steps
MOST_LINES = 2_000_000_000  # both are numbered in 31 bits
MOST_TYPES = 1_000_000_000


def read_corpus(
    source: Any, *, prefix: str = PREFIX, labelled: bool = True, monitor: Monitor | None = None
) -> LoadedCorpus:
    """Read a `Source`, a path or a DataFrame. Labels stay as typed: see `label_checks`."""
    source = Source.of(source)
    reader = source.reader("labels" if labelled else "text", prefix)
    origin = Origin(reader.counts, is_fasttext_format=True)
    origin.are_labels_as_typed = source.label_separator == NONE

    def blocks() -> Iterator[bytes]:
        for records in reader:
            left_out: list[int] = []
            if isinstance(records, CellRecords):
                origin.is_fasttext_format, left_out = False, records.without_text
            origin.add(records.file, records.unit, records.numbers, left_out)
            if block := examples_block(records):
                yield block

    corpus = corpus_of(blocks(), source.name, monitor, source.size_hint())
    origin.columns, origin.notices = reader.columns, tuple(reader.notices)
    origin.decisions = tuple(reader.decisions)
    return _accounted(corpus, origin, prefix if labelled else None)


def corpus_of_lists(
    texts: Any, labels: Any, prefix: str, separator: str | None, labelled: bool = True
) -> LoadedCorpus:
    if separator not in (None, NONE) and labels is not None:
        require_list(labels, "labels")
        labels = [each.split(separator) if isinstance(each, str) else each for each in labels]
    corpus = corpus_of(lines_from(texts, labels, prefix), "The list of texts")
    origin = Origin(RowCounts(len(corpus)), are_labels_as_typed=separator == NONE)
    origin.add("the list", "index", range(len(corpus)), left_out=())
    return _accounted(corpus, origin, prefix if labelled else None)


def _accounted(corpus: Corpus, origin: Origin, prefix: str | None) -> LoadedCorpus:
    """Count the lines that lack a label, unless `prefix` is None. A blank line is no row."""
    loaded = LoadedCorpus.of(corpus, origin)
    origin.counts.read -= int((corpus.lines.lengths <= 1).sum())
    return loaded if prefix is None else loaded.skipping_only(loaded.unlabelled_lines(prefix))


def corpus_of(
    blocks: Iterable[bytes], name: str, monitor: Monitor | None = None, size: int = 0
) -> Corpus:
    """Tokenise blocks of whole lines."""
    builder, done = _Builder(), 0
    for block in blocks:
        builder.add(block if block.endswith(b"\n") else block + b"\n")
        if builder.sizes[0] > MOST_TYPES or len(builder.line_starts) - 1 > MOST_LINES:
            limits = f"{MOST_LINES:,} lines or {MOST_TYPES:,} distinct words"
            raise InputError(f"{name} has more than {limits}. Use a sample of it.")
        done += len(block)
        if monitor is not None:
            monitor.report(Progress("reading", min(done / size, 1.0) if size else 0.0))
    return builder.finish(name)


class _Builder:
    def __init__(self) -> None:
        self.sizes = np.zeros(3, np.int64)  # distinct tokens; tokens and lines in the scratch
        self.table = TokenTable(
            np.zeros(0, np.uint8),  # type: ignore[arg-type]  # bytes that can be written to
            np.zeros(1, np.int64),
            np.zeros(0, np.uint32),
            empty_slots(0),
        )
        self.counts: Ints = np.zeros(0, np.int64)
        self.scratch = np.empty(SCRATCH_TOKENS, np.int32), np.empty(SCRATCH_TOKENS, np.int64)
        self.recent = recent_tokens()
        self._start_lines()
        self.add(EOS_BYTES + b"\n")  # so that it has id 0
        self._start_lines()
        self.counts[EOS_ID] = 0

    def _start_lines(self) -> None:
        self.tokens, self.line_starts = GrowingArray(np.int32), GrowingArray(np.int64)
        self.line_starts.extend(np.zeros(1))

    def add(self, block: bytes) -> None:
        position = 0
        tokens, line_ends = self.scratch
        while position < len(block):
            self._make_room(len(block) - position)
            position = _scan(
                block, position, self.table, self.counts, tokens, line_ends, self.recent, self.sizes
            )
            self.line_starts.extend(line_ends[: self.sizes[2]] + len(self.tokens))
            self.tokens.extend(tokens[: self.sizes[1]])

    def _make_room(self, unread: int) -> None:
        text, offsets, hashes, slots = self.table
        distinct = int(self.sizes[0])
        if offsets[distinct] + unread > len(text):
            text = _grown(text, 2 * (offsets[distinct] + unread))  # type: ignore[arg-type,assignment]
        if distinct == len(hashes):
            room = max((4 if distinct < MANY_TYPES else 2) * distinct, 1 << 14)
            offsets, hashes = _grown(offsets, room + 1), _grown(hashes, room)  # type: ignore[assignment]
            self.counts, slots = _grown(self.counts, room), empty_slots(room - 1)
            fill_slots(hashes[:distinct], slots)
        self.table = TokenTable(text, offsets, hashes, slots)

    def finish(self, name: str) -> Corpus:
        text, offsets, hashes, slots = self.table
        size = self.sizes[0]
        arrays = map(on_disk_if_large, (offsets[: size + 1], hashes[:size], slots))
        types = TokenTable(bytes(text[: offsets[size]]), *arrays)
        lines = self.tokens.finish(), self.line_starts.finish()
        return Corpus(name, types, on_disk_if_large(self.counts[:size]), *lines)


def _grown(values: Ints, length: int) -> Ints:
    grown = np.zeros(length, values.dtype)
    grown[: len(values)] = values
    return grown


@kernel
def _scan(
    block: bytes,
    position: int,
    table: TokenTable,
    counts: Ints,
    tokens: Ints,
    line_ends: Ints,
    recent: Ints,
    sizes: Ints,
) -> int:
    """Tokenise until the block ends or an array is full, and return the position reached."""
    distinct, n_tokens, n_lines = sizes[0], 0, 0
    while position < len(block) and n_tokens < len(tokens) and distinct < len(counts):
        size, step, low, high = short_token(block, position)
        at = recent_place(low, high)
        if size and recent[at, 0] == low and recent[at, 1] == high:
            tokens[n_tokens], n_tokens, position = recent[at, 2], n_tokens + 1, position + step
            continue
        start, position, token_hash = next_token(block, position)
        if start == position:
            token_id, position = EOS_ID, position + 1
            line_ends[n_lines] = n_tokens + 1
            n_lines += 1
        else:
            token_id, slot = find(table, block, start, position, token_hash)
            if token_id < 0:
                token_id, distinct, end = distinct, distinct + 1, table.offsets[distinct]
                while start < position:
                    table.text[end] = block[start]  # type: ignore[index]
                    start, end = start + 1, end + 1
                table.offsets[distinct], table.hashes[token_id] = end, token_hash
                table.slots[slot] = token_hash << ID_BITS | token_id
            position += block[position] != NEWLINE
            if size:
                recent[at, 0], recent[at, 1], recent[at, 2] = low, high, token_id
        tokens[n_tokens] = token_id
        n_tokens += 1
    for token_id in tokens[:n_tokens]:
        counts[token_id] += 1
    sizes[0], sizes[1], sizes[2] = distinct, n_tokens, n_lines
    return position
