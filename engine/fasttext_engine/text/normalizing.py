"""What `--normalize` does to words: NFKC, case folding, and punctuation and symbols split off."""

import functools
import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.text.corpus import TOKENS_AT_ONCE, Corpus, LineLists
from fasttext_engine.text.encoding import SEPARATORS, decode, encode
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.token_table import TokenTable, starts_of
from fasttext_engine.text.tokens import EOS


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
        repeated = np.repeat(token_counts, self.of_token.lengths)
        return np.bincount(self.of_token.values, repeated, self.table.size).astype(np.int64)


def split_into_pieces(tokens: TokenTable, prefix: str) -> Pieces:
    one_token_a_line = tokens.join(np.arange(tokens.size), b"\n").tobytes()
    lines = corpus_of([normalize(one_token_a_line, prefix)], "")
    without_ends = np.delete(lines.tokens, lines.line_starts[1:] - 1)
    return Pieces(lines.types, LineLists(starts_of(lines.lines.lengths - 1), without_ends))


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
    tokens, size = np.empty(line_starts[-1], np.int32), 0
    for start in range(0, len(corpus.tokens), TOKENS_AT_ONCE):
        some = parts.select(corpus.tokens[start : start + TOKENS_AT_ONCE]).values
        tokens[size : size + len(some)], size = some, size + len(some)
    return Corpus(corpus.name, pieces.table, counts, tokens, line_starts)
