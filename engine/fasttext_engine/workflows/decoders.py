"""Opening what a beam searches: a seq2seq .ftx, `hf:NAME` or `hf:FOLDER`, and a file of sources."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fasttext_engine.errors import InputError, MissingExtraError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.labels import as_text
from fasttext_engine.text.pairs import PLAIN
from fasttext_engine.text.readers.columns import Chooser, Columns
from fasttext_engine.text.readers.row_lines import row_texts
from fasttext_engine.text.source import Source, open_table

if TYPE_CHECKING:
    from fasttext_engine.search.scorer import Scorer

HF_PREFIX = "hf:"


def open_scorer(model: PathLike) -> "Scorer":
    name = os.fspath(model)
    if not name.startswith(HF_PREFIX):
        from fasttext_engine.seq2seq.model import load

        return load(name).scorer()
    if name == HF_PREFIX:
        raise InputError("Name a model or a folder after hf:, as in hf:google-t5/t5-small.")
    if not (find_spec("transformers") and find_spec("torch")):
        raise MissingExtraError("hf")
    from fasttext_engine.hf.loading import load_scorer

    return load_scorer(name.removeprefix(HF_PREFIX))


def read_sources(source: Source | PathLike) -> Iterator[list[str]]:
    """Yield a source for each line or row, as they arrive. Of a pair, that is its first side."""
    source = Source.of(source)
    table, blocks = open_table(source, labelled=False)
    if table is not None:
        columns = source.choose(table, _source_column)
        for rows in table.rows(blocks, source.name):
            yield row_texts(rows, columns.text)
        return
    are_pairs = None
    for block in blocks:
        lines = [line.removesuffix("\r") for line in as_text(block).split("\n")[:-1]]
        if are_pairs is None and (filled := [line for line in lines if line.strip()]):
            are_pairs = sum("\t" in line.lstrip() for line in filled) > len(filled) / 2
            if are_pairs and source.on_columns:
                source.on_columns(replace(PLAIN, label=None))
        yield [line.partition("\t")[0] for line in lines] if are_pairs else lines


def _source_column(chooser: Chooser) -> Columns:
    if chooser.given_text is None:
        with contextlib.suppress(InputError):
            return replace(chooser.pairs(), label=None)
    return chooser.text_only()
