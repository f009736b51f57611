"""Opening what a beam searches: a seq2seq .ftx, `hf:NAME` or `hf:FOLDER`, and a file of sources."""

import os
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fasttext_engine.errors import InputError, MissingExtraError
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.readers.records import LineRecords
from fasttext_engine.text.source import Source

if TYPE_CHECKING:
    from fasttext_engine.search.scorer import Scorer

HF_PREFIX = "hf:"


def open_scorer(
    model: PathLike,
    *,
    source_language: str | None = None,
    target_language: str | None = None,
    chat: bool = False,
) -> "Scorer":
    """The languages are for a multilingual `hf:` model, and `chat` for an instruction-tuned one."""
    name = os.fspath(model)
    if not name.startswith(HF_PREFIX):
        if source_language or target_language or chat:
            raise InputError("Languages and chat templates apply only to an hf: model.")
        from fasttext_engine.seq2seq.model import load

        return load(name).scorer()
    name = hf_name(name, "hf:google-t5/t5-small")
    from fasttext_engine.hf.loading import load_scorer

    return load_scorer(
        name,
        source_language=source_language,
        target_language=target_language,
        chat=chat,
    )


def hf_name(model: str, example: str) -> str:
    """Return what follows `hf:`, once it is sure that such a model can be loaded."""
    if not model.startswith(HF_PREFIX):
        raise InputError(f"Put hf: before the model's name, as in hf:{model}.")
    if model == HF_PREFIX:
        raise InputError(f"Name a model or a folder after hf:, as in {example}.")
    if not (find_spec("transformers") and find_spec("torch")):
        raise MissingExtraError("hf")
    return model.removeprefix(HF_PREFIX)


def read_sources(
    source: Source | PathLike, on_notice: Callable[[str], None] = lambda notice: None
) -> Iterator[list[str]]:
    """Yield a source for each line or row, as they arrive. Of a pair, that is its first side."""
    source = Source.of(source)
    reader, are_pairs = source.reader("sources"), None
    for records in reader:
        if not isinstance(records, LineRecords):
            yield records.texts
            continue
        lines = records.lines
        if are_pairs is None and (filled := [line for line in lines if line.strip()]):
            are_pairs = sum("\t" in line.lstrip() for line in filled) > len(filled) / 2
            if are_pairs and source.on_note:
                source.on_note(f"{records.file}: source from column 1")
        yield [line.partition("\t")[0] for line in lines] if are_pairs else lines
    for notice in reader.all_notices():
        on_notice(notice)
