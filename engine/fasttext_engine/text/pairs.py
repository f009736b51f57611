"""Source and target pairs, for seq2seq."""

from fasttext_engine.errors import InputError
from fasttext_engine.text.source import PathLike, Source, raw_blocks


def read_pairs(source: Source | PathLike) -> list[tuple[str, str]]:
    """Return the pairs of a file with a source, a tab and a target on each line."""
    source = Source.of(source)
    pairs = []
    lines = b"".join(raw_blocks(source)).decode(errors="surrogateescape").split("\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        left, tab, right = (part.strip(" \r") for part in line.partition("\t"))
        if not (left and right):
            fault = "an empty side" if tab else "no tab between its source and its target"
            raise InputError(f"Line {number} of {source.name} has {fault}.")
        pairs.append((left, right))
    return pairs
