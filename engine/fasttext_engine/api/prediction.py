"""Labelling a file as fastText's `predict` does. It imports only what prediction needs."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.predictor import Predictions, Predictor
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.blocks import cut_lines
from fasttext_engine.text.encoding import UNPLAIN_SIGNS
from fasttext_engine.text.readers.records import CellRecords, Records
from fasttext_engine.text.source import Source
from fasttext_engine.text.tokens import LITERAL_EOS, has_eos

PREDICTIONS_AT_ONCE = 1 << 20


def predict_lines(
    model: PathLike,
    source: Source,
    k: int,
    threshold: float,
    *,
    with_probabilities: bool,
    chosen: str | None = None,
    on_notice: Callable[[str], None],
) -> Iterator[bytes]:
    """Yield blocks with one line of labels for each line or row, as those arrive.

    `chosen` limits the answers to some labels, whose names are separated by commas.
    """
    predictor = Predictor(load_model(model))
    if chosen is not None:
        predictor = predictor.limited_to(predictor.model.find_labels(chosen))
    most_bytes = PREDICTIONS_AT_ONCE // predictor.wanted(k)
    dictionary = predictor.model.dictionary
    labels = dictionary.table.tokens(dictionary.n_words)
    source = replace(source, model_columns=predictor.model.facts.text_columns)
    reader, warned = source.reader("text", predictor.model.settings.label), False
    for number, records in enumerate(reader):
        block, done = records.block(), 0
        if number == 0 and not predictor.model.settings.normalize:
            for notice in _look_alikes(block, records):
                on_notice(notice)
        if not warned and b"<" in block and has_eos(block):
            on_notice(LITERAL_EOS)
            warned = True
        # fastText labels a blank line, and so do we. A table's row with no text gets none.
        empty = np.array(records.without_text if isinstance(records, CellRecords) else [], int)
        for part in cut_lines(block, most_bytes):
            found = predictor.for_work(len(part)).predict([part], k, threshold)
            is_in_part = (done <= empty) & (empty < done + len(found.ids))
            found.ids[empty[is_in_part] - done] = -1
            done += len(found.ids)
            yield _format(found, labels, with_probabilities)
    for notice in reader.all_notices():
        on_notice(notice)


def _look_alikes(block: bytes, records: Records) -> Iterator[str]:
    """Name the first sign that looks like a plain one but makes another word."""
    for pattern, what in UNPLAIN_SIGNS.items():
        if match := re.search(pattern, block):
            place = records.place(block.count(b"\n", 0, match.start())).capitalized
            yield f"{place} has {what}, so its words differ from the plainly typed ones."


def _format(found: Predictions, labels: list[bytes], with_probabilities: bool) -> bytes:
    ids, k = found.ids.ravel().tolist(), found.ids.shape[1]
    cells = list(map([*labels, b""].__getitem__, ids))  # id -1, for no label, gives b""
    if with_probabilities:
        from fasttext_engine.fasttext.formats.vec_format import format_rows

        numbers = format_rows(found.probabilities.reshape(-1, 1), 6)
        cells = [cell and cell + b" " + number for cell, number in zip(cells, numbers, strict=True)]
    if k > 1:
        cells = [b" ".join(cells[at : at + k]).rstrip(b" ") for at in range(0, len(cells), k)]
    return b"\n".join([*cells, b""])
