"""The distinct rows of a corpus, and corpora in which some of them have other labels.

Lines with the same text and the same labels are copies, and the first stands for them all.
N = lines.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.text.corpus import Corpus
from fasttext_engine.text.encoding import encode_lines
from fasttext_engine.text.origin import LoadedCorpus
from fasttext_engine.text.readers.records import Labels
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.workflows.audit import label_keys
from fasttext_engine.workflows.held_out import key_finder
from fasttext_engine.workflows.labelling.journal import RowKey, row_key

RESERVED_ONE_IN = 3
Changes = Mapping[int, Labels]  # by first line


class Tally(NamedTuple):
    """Counts of the distinct rows that have labels."""

    labelled: int
    with_copies: int
    reserved: int
    with_several: int  # labels


class DistinctRows:
    def __init__(self, corpus: LoadedCorpus, prefix: str) -> None:
        self.corpus, self.prefix = corpus, prefix
        lines = np.arange(len(corpus))
        self.text_keys = corpus.text_keys(prefix)  # (N,)
        keys = self.text_keys ^ label_keys(corpus, prefix, lines)
        _, firsts, row_of, copies = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        self.first_of, self.copies = firsts[row_of], copies[row_of]  # (N,)
        self.label_counts = corpus.sum_in_lines(corpus.is_label(prefix))  # (N,)
        firsts = firsts[corpus.lines.lengths[firsts] > self.label_counts[firsts] + 1]  # have words
        self._by_text = firsts[np.argsort(self.text_keys[firsts])]
        self._sorted_keys = self.text_keys[self._by_text]
        # Which rows are reserved for scoring depends on their words alone, so it is the same
        # after saving and reopening. The same hash gives the rows a random order.
        self.hashes = key_finder(corpus, prefix)(lines)  # (N,)
        self.is_reserved = self.hashes % np.uint64(RESERVED_ONE_IN) == 0
        self.shuffled = firsts[np.argsort(self.hashes[firsts], kind="stable")]
        is_open = self.label_counts[self.shuffled] == 0
        # The unlabelled rows, in that order, by whether they are reserved.
        self.unlabelled = {
            reserved: self.shuffled[is_open & (self.is_reserved[self.shuffled] == reserved)]
            for reserved in (False, True)
        }
        self.total = int(self.copies[firsts].sum())
        self._file_tally = self._tally(firsts, self.label_counts[firsts])
        sizes = np.diff(corpus.types.offsets) + 1
        lengths = corpus.sum_in_lines(sizes * ~corpus.is_label(prefix))
        self.long_text_bytes = int(np.percentile(lengths, 99)) if len(corpus) else 0

    def _tally(self, lines: Ints, label_counts: Ints) -> Ints:
        labelled = lines[label_counts > 0]
        sums = self.copies[labelled].sum(), self.is_reserved[labelled].sum()
        return np.array([len(labelled), *sums, (label_counts > 1).sum()])

    def tally(self, changes: Changes) -> Tally:
        """Its time depends only on the number of changes."""
        lines = np.array(list(changes), np.int64)
        new = self._tally(lines, np.array(list(map(len, changes.values()))))
        old = self._tally(lines, self.label_counts[lines])
        return Tally(*(self._file_tally + new - old).tolist())

    def text(self, line: int) -> str:
        return self.corpus.text(line, self.prefix)

    def labels(self, line: int) -> Labels:
        return self.corpus.labels(line, self.prefix)

    def with_text(self, text_key: int) -> list[int]:
        key = np.uint64(text_key % 2**64)
        start, stop = (np.searchsorted(self._sorted_keys, key, side) for side in ("left", "right"))
        return sorted(self._by_text[start:stop].tolist())

    def find(self, key: RowKey) -> int | None:
        lines = self.with_text(key[0])
        return next((line for line in lines if row_key(key[0], self.labels(line)) == key), None)

    def select(self, lines: Ints, changes: Changes) -> Corpus:
        """Return a corpus of some lines, in their order, with only their own words as types."""
        return corpus_of(self._blocks(lines, changes), self.corpus.name)

    def relabelled(self, changes: Changes, notice: str) -> LoadedCorpus:
        """Return the corpus that reading the file would give, if it had the changes."""
        lines = self.select(np.arange(len(self.corpus)), changes)
        corpus = LoadedCorpus.of(lines, self.corpus.origin).with_notices(notice)
        return corpus.skipping_only(corpus.unlabelled_lines(self.prefix))

    def _blocks(self, lines: Ints, changes: Changes) -> Iterator[bytes]:
        firsts, start = self.first_of[lines], 0
        parts: list[bytes] = []
        for at in np.flatnonzero(np.isin(firsts, list(changes))).tolist():
            if at > start:
                parts += self.corpus.blocks(lines[start:at])
            line = int(firsts[at])
            parts.append(encode_lines([" ".join([*changes[line], self.text(line)])]))
            start = at + 1
        if parts:
            yield b"".join(parts)
        yield from self.corpus.blocks(lines[start:])
