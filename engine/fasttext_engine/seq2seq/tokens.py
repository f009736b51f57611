"""Cutting text into words or characters, putting it back, and numbering the pieces."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from fasttext_engine.compute.arrays import Ints

SPECIALS = ("</s>", "<s>", "<unk>")  # text never yields these, since < and > are split off
END, START, UNKNOWN = range(3)
MAX_TOKENS = 1000  # on either side of a pair

JOINER = "‿"  # on the side of a token that had no space
_MARKS = re.escape("!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~¡¿«»‘’“”„…–—、。，！？：；،؟।")
_MARK = re.compile(f"[{_MARKS}]")
# A run of letters, with the apostrophe of an elision such as l'eau; or one mark.
_PIECE = re.compile(rf"([^{_MARKS}]+(?:['’](?=[^{_MARKS}]))?)|(.)")
_JOINT = re.compile(f"{JOINER} {JOINER}?| {JOINER}|^{JOINER}|{JOINER}$")


def _split_marks(word: str) -> list[str]:
    pieces = _PIECE.findall(word)
    tokens = []
    for place, (letters, mark) in enumerate(pieces):
        before = JOINER if mark and place else ""
        after = JOINER if place + 1 < len(pieces) and pieces[place + 1][0] else ""
        tokens.append(before + letters + mark + after)
    return tokens


def split(text: str, unit: str) -> list[str]:
    """Cut text into "word" or "char" tokens. Any run of white space counts as one space."""
    words = text.split()
    if unit == "char":
        return list(" ".join(words))
    if not _MARK.search(text):
        return words
    tokens = []
    for word in words:
        if word.isalnum():
            tokens.append(word)
        else:
            tokens += _split_marks(word)
    return tokens


def join(tokens: Sequence[str], unit: str) -> str:
    return "".join(tokens) if unit == "char" else _JOINT.sub("", " ".join(tokens))


class Vocabulary:
    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = tuple(tokens)
        self.ids = {token: number for number, token in enumerate(self.tokens)}

    @classmethod
    def commonest(cls, counts: Counter[str], min_count: int, limit: int) -> "Vocabulary":
        kept = [token for token, count in counts.most_common(limit) if count >= min_count]
        return cls([*SPECIALS, *kept])

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, tokens: Iterable[str]) -> Ints:
        find = self.ids.get
        return np.array([find(token, UNKNOWN) for token in tokens], np.int64)
