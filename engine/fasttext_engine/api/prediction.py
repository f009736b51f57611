"""Labelling a file as fastText's `predict` does. It imports only what prediction needs."""

from collections.abc import Callable, Iterator

from fasttext_engine.fasttext.formats.files import load_model
from fasttext_engine.fasttext.predictor import Predictions, Predictor
from fasttext_engine.storage.atomic import PathLike
from fasttext_engine.text.blocks import cut_lines
from fasttext_engine.text.source import Source, read_blocks
from fasttext_engine.text.tokens import EOS_BYTES, LITERAL_EOS

PREDICTIONS_AT_ONCE = 1 << 20


def predict_lines(
    model: PathLike,
    source: Source,
    k: int,
    threshold: float,
    *,
    with_probabilities: bool,
    on_notice: Callable[[str], None],
) -> Iterator[bytes]:
    """Yield blocks with one line of labels for each line or row, as those arrive."""
    predictor = Predictor(load_model(model))
    most_bytes = PREDICTIONS_AT_ONCE // predictor.wanted(k)
    dictionary = predictor.model.dictionary
    labels = dictionary.table.tokens(dictionary.n_words)
    warned = False
    for block in read_blocks(source, prefix=predictor.model.settings.label, labelled=False):
        if not warned and EOS_BYTES in block:
            on_notice(LITERAL_EOS)
            warned = True
        for part in cut_lines(block, most_bytes):
            yield _format(predictor.predict([part], k, threshold), labels, with_probabilities)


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
