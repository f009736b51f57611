"""What `--normalize` does to words: NFKC, case folding, and punctuation and symbols split off."""

import functools
import re
import unicodedata

import numpy as np

from fasttext_engine.text.corpus import TOKENS_AT_ONCE, Corpus, LineLists
from fasttext_engine.text.encoding import SEPARATORS, decode, encode
from fasttext_engine.text.reading import corpus_of
from fasttext_engine.text.token_table import starts_of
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


def normalize_corpus(corpus: Corpus, prefix: str) -> Corpus:
    """Return the same lines, normalised. Each distinct token is worked on once."""
    one_type_a_line = corpus.types.join(np.arange(corpus.types.size), b"\n").tobytes()
    pieces = corpus_of([normalize(one_type_a_line, prefix)], corpus.name)
    without_ends = np.delete(pieces.tokens, pieces.line_starts[1:] - 1)
    parts = LineLists(starts_of(pieces.lines.lengths - 1), without_ends)
    counts = np.zeros(pieces.types.size, np.int64)
    np.add.at(counts, parts.values, np.repeat(corpus.counts, parts.lengths))
    line_starts = starts_of(corpus.sum_in_lines(parts.lengths))
    tokens, size = np.empty(line_starts[-1], np.int32), 0
    for start in range(0, len(corpus.tokens), TOKENS_AT_ONCE):
        some = parts.select(corpus.tokens[start : start + TOKENS_AT_ONCE]).values
        tokens[size : size + len(some)], size = some, size + len(some)
    return Corpus(corpus.name, pieces.types, counts, tokens, line_starts)
