"""Files of scores, and where to cut them to keep a top share, in constant memory.

A file has a float32 for each row of its input, which is NaN if the row has no text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fasttext_engine.analysis.filter_preview import spelled, top_count
from fasttext_engine.compute.arrays import Floats
from fasttext_engine.storage.urls import open_to_read

SCORE = np.dtype("<f4")
CHUNK_BYTES = 1 << 22
DIGIT_BITS = 16


@dataclass(frozen=True, slots=True)
class Tally:
    """One file's rows, beside a threshold."""

    read: int
    scored: int
    above: int
    tied: int


def _chunks(paths: Sequence[Path]) -> Iterator[Floats]:
    for path in paths:
        with open_to_read(path) as file:
            while data := file.read(CHUNK_BYTES):
                yield np.frombuffer(data, SCORE)


def tally(path: Path, threshold: float) -> Tally:
    read = scored = above = tied = 0
    for scores in _chunks([path]):
        read += len(scores)
        scored += int(np.count_nonzero(scores >= 0))
        above += int(np.count_nonzero(scores > np.float32(threshold)))
        tied += int(np.count_nonzero(scores == np.float32(threshold)))
    return Tally(read, scored, above, tied)


def top_threshold(paths: Sequence[Path], share: float) -> float | None:
    """Return the lowest score in the top share, or None if nothing was scored.

    This is radix selection: floats that are not negative are in the order of their bits.
    """
    wanted, found = None, 0
    for shift in (DIGIT_BITS, 0):
        counts = np.zeros(1 << DIGIT_BITS, np.int64)
        for scores in _chunks(paths):
            bits = scores[scores >= 0].view("<u4").astype(np.int64) >> shift
            digits = bits[bits >> DIGIT_BITS == found] & (len(counts) - 1)
            counts += np.bincount(digits, minlength=len(counts))
        wanted = wanted or top_count(int(counts.sum()), share)
        if not wanted:
            return None
        at_least = np.cumsum(counts[::-1])[::-1]
        digit = int(np.flatnonzero(at_least >= wanted)[-1])
        wanted -= int(at_least[digit] - counts[digit])
        found = found << DIGIT_BITS | digit
    return spelled(np.uint32(found).view(np.float32))


def share_out_ties(tallies: Sequence[Tally], share: float) -> list[int]:
    """Return how many ties each file keeps. The earliest are kept, until the share is full."""
    room = top_count(sum(each.scored for each in tallies), share)
    room -= sum(each.above for each in tallies)
    kept = []
    for each in tallies:
        kept.append(min(each.tied, room))
        room -= kept[-1]
    return kept
