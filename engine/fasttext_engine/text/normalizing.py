"""What `--normalize` does to words: NFKC, case folding, and punctuation and symbols split off."""

import functools
import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.storage.large_arrays import GrowingArray, on_disk_if_large
from fasttext_engine.text.corpus import TOKENS_AT_ONCE, Corpus, LineLists
from fasttext_engine.text.encoding import SEPARATORS, decode, encode
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.token_table import TokenTable, starts_of
from fasttext_engine.text.tokens import EOS

TYPES_AT_ONCE = 1 << 17


class _Spacing(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        category = unicodedata.category(char)
        self[code] = f" {char} " if category[0] in "PS" else " " if category[0] == "Z" else char
        return self[code]


_SPACING = _Spacing()


@functools.cache
def _whole_tokens(prefix: str) -> re.Pattern[str]:
    """Match the tokens that stay as they are: labels and the end of a line."""
    inside = f"[^{re.escape(SEPARATORS.decode())}]"
    return re.compile(f"(?<!{inside})({re.escape(prefix)}{inside}*|{EOS}(?!{inside}))")


def normalize(block: bytes, prefix: str) -> bytes:
    """Normalise the words of some lines. Labels and line ends stay."""
    whole = _whole_tokens(prefix)
    parts = whole.split(decode(block))
    for i in range(0, len(parts), 2):
        words = unicodedata.normalize("NFKC", parts[i]).casefold().translate(_SPACING)
        parts[i] = whole.sub("", words) if prefix in words else words  # no word becomes a label
    return encode("".join(parts))


@dataclass(frozen=True, slots=True)
class Pieces:
    """What normalising makes of some tokens: `Broken,` has the pieces `broken` and `,`."""

    table: TokenTable
    of_token: LineLists

    def counts(self, token_counts: Ints) -> Ints:
        counts, starts = np.zeros(self.table.size, np.int64), self.of_token.starts
        for first in range(0, len(token_counts), TYPES_AT_ONCE):
            cuts = starts[first : first + TYPES_AT_ONCE + 1]
            repeated = np.repeat(token_counts[first : first + TYPES_AT_ONCE], np.diff(cuts))
            np.add.at(counts, self.of_token.values[cuts[0] : cuts[-1]], repeated)
        return counts


def split_into_pieces(tokens: TokenTable, prefix: str) -> Pieces:
    parts = np.array_split(np.arange(tokens.size), tokens.size // TYPES_AT_ONCE + 1)
    blocks = (tokens.join(ids, b"\n").tobytes() for ids in parts if len(ids))  # a token a line
    lines = corpus_of((normalize(block, prefix) for block in blocks), "")
    without_ends = np.delete(lines.tokens, lines.line_starts[1:] - 1)
    arrays = map(on_disk_if_large, (starts_of(lines.lines.lengths - 1), without_ends))
    return Pieces(lines.types, LineLists(*arrays))


def pieces_of(corpus: Corpus, prefix: str) -> Pieces:
    """Return the pieces of a corpus's types. They are kept, since a run needs them twice."""
    if prefix not in corpus.pieces_cache:
        corpus.pieces_cache[prefix] = split_into_pieces(corpus.types, prefix)
    return corpus.pieces_cache[prefix]


def normalize_corpus(corpus: Corpus, prefix: str) -> Corpus:
    """Return the same lines, normalised. Each distinct token is worked on once."""
    pieces = pieces_of(corpus, prefix)
    parts, counts = pieces.of_token, pieces.counts(corpus.counts)
    line_starts = starts_of(corpus.sum_in_lines(parts.lengths))
    tokens = GrowingArray(np.int32)
    for start in range(0, len(corpus.tokens), TOKENS_AT_ONCE):
        tokens.extend(parts.select(corpus.tokens[start : start + TOKENS_AT_ONCE]).values)
    return Corpus(corpus.name, pieces.table, counts, tokens.finish(), line_starts)
