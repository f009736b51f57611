"""Words written out between < and >, to cut n-grams from and to search."""

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.text.table import TokenTable

EARLY_BYTES = 1 << 18  # in which a common part has enough words


class Spellings:
    def __init__(self, words: TokenTable) -> None:
        text, cuts = np.frombuffer(words.text, np.uint8), words.offsets
        text, cuts = text[cuts[0] : cuts[-1]], cuts - cuts[0]
        places = np.column_stack([cuts[:-1], cuts[1:], cuts[1:]]).ravel()
        marks = np.tile(np.frombuffer(b"<> ", np.uint8), words.size)
        self.text = np.insert(text, places, marks)  # "<one> <two> "
        self.starts = cuts + 3 * np.arange(len(cuts))  # of each word, and where the last ends

    def holding(self, part: bytes, most: int | None = None) -> Ints:
        """Return the words that hold `part`, in order. As in n-grams, < and > are their ends."""
        if not part or b" " in part:
            return np.arange((len(self.starts) - 1) * (not part))[:most]
        if most is not None and len(early := self._search(part, EARLY_BYTES)) >= most:
            return early[:most]
        return self._search(part, len(self.text))[:most]

    def _search(self, part: bytes, end: int) -> Ints:
        # Comparing the whole text with two bytes leaves few places at which to try the others.
        text, last = self.text[:end], len(part) - 1
        fits = text[last:] == part[last]
        if last:
            fits &= text[last - 1 : -1] == part[last - 1]
        places = np.flatnonzero(fits)
        for offset in range(last - 1):
            places = places[text[places + offset] == part[offset]]
        words = np.searchsorted(self.starts, places, "right") - 1
        return words[np.diff(words, prepend=-1) > 0]
