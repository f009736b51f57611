"""Words written out between < and >, to cut n-grams from and to search."""

from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.text.token_table import TokenTable

PAIRS_KEPT = 16
EARLY_BYTES = 1 << 18  # in which a common part has enough words


class Spellings:
    def __init__(self, words: TokenTable) -> None:
        text, cuts = np.frombuffer(words.text, np.uint8), words.offsets
        text, cuts = text[cuts[0] : cuts[-1]], cuts - cuts[0]
        places = np.column_stack([cuts[:-1], cuts[1:], cuts[1:]]).ravel()
        marks = np.tile(np.frombuffer(b"<> ", np.uint8), words.size)
        self.text = np.insert(text, places, marks)  # "<one> <two> "
        self.starts = cuts + 3 * np.arange(len(cuts))  # of each word, and where the last ends
        # A word's n-grams end in only a few pairs of bytes, so one pass serves several of them.
        self._pair_places = lru_cache(PAIRS_KEPT)(partial(_find_pair, self.text))

    def holding(self, part: bytes, most: int | None = None) -> Ints:
        """Return the words that hold `part`, in order. As in n-grams, < and > are their ends."""
        if not part:
            return np.arange(len(self.starts) - 1)[:most]
        if b" " in part:
            return np.arange(0)
        if most is not None and len(early := self._search(part, EARLY_BYTES)) >= most:
            return early[:most]
        return self._search(part, len(self.text))[:most]

    def _search(self, part: bytes, end: int) -> Ints:
        places = self._pair_places(part[-2:], end) - max(len(part) - 2, 0)
        places = places[places >= 0]
        for offset, byte in enumerate(part[:-2]):
            places = places[self.text[places + offset] == byte]
        words = np.searchsorted(self.starts, places, "right") - 1
        return words[np.diff(words, prepend=-1) > 0]


def _find_pair(text: NDArray[np.uint8], pair: bytes, end: int) -> Ints:
    """Return where two bytes, or one, stand in the first `end` of a text."""
    text = text[:end]
    if len(pair) == 1:
        return np.flatnonzero(text == pair[0])
    return np.flatnonzero((text[:-1] == pair[0]) & (text[1:] == pair[1]))
