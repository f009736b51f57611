"""Source and target pairs, for seq2seq."""

import itertools

from fasttext_engine.errors import InputError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.readers.columns import Chooser, Columns
from fasttext_engine.text.readers.row_lines import row_texts
from fasttext_engine.text.readers.tables import (
    TABLE_SUFFIX,
    TableLayout,
    guess_table,
    is_quoted,
    refuse_columns,
    sample_lines,
)
from fasttext_engine.text.source import Source, raw_blocks

PLAIN = Columns(("1", "2"), (0,), 1, ("source", "target"))


def read_pairs(source: Source | PathLike) -> list[tuple[str, str]]:
    """Return the pairs in a table, or in a file with a source, a tab and a target on each line."""
    source = Source.of(source)
    data = b"".join(raw_blocks(source))
    lines = sample_lines(data)
    table = pair_table(lines, source)
    columns = source.choose(table, Chooser.pairs) if table else PLAIN
    table = table or TableLayout("\t", PLAIN.names, quoted=is_quoted(lines, "\t"))
    assert columns.label is not None
    pairs = []
    rows = list(itertools.chain.from_iterable(table.rows([data], source.name)))
    sides = row_texts(rows, columns.text), row_texts(rows, (columns.label,))
    for (number, cells), *pair in zip(rows, *sides, strict=True):
        left, right = (side.replace("\r\n", " ").replace("\n", " ").strip() for side in pair)
        if left and right:
            pairs.append((left, right))
        elif left or right:
            fault = f"an empty {'target' if left else 'source'}"
            if table.delimiter == "\t" and cells[1] is None:
                fault = "no tab between a source and a target"
            raise InputError(f"Line {number} of {source.name} has {fault}.")
    if not pairs:
        raise InputError(f"{source.name} holds no pairs.")
    return pairs


def pair_table(lines: list[str], source: Source) -> TableLayout | None:
    """Return the layout, or None if each line is simply a source, a tab and a target."""
    guess = guess_table(lines, source.name, source.wanted)
    if guess is None:
        refuse_columns(source.name, source.wanted)
        return None
    table = guess.table
    if source.wanted or guess.is_certain:
        return table
    if table.delimiter == "\t":
        return table if table.header or len(table.names) > 2 else None
    named = TABLE_SUFFIX.search(source.name)
    return table if named and (guess.known_names or not guess.like_prose) else None
